package io.thaw;

/** How to save a model. Each method changes this object and returns it. */
public final class SaveOptions {
    // Read by C.
    private int format;
    private boolean replace;

    /** Starts from the defaults: a {@code .thaw} file that does not exist yet. */
    public SaveOptions() {}

    /** Sets the format. */
    public SaveOptions format(Format format) {
        this.format = format.ordinal();
        return this;
    }

    /** Sets whether to replace files that exist, which are otherwise an error. */
    public SaveOptions replace(boolean replace) {
        this.replace = replace;
        return this;
    }
}
