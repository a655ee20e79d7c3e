package io.thaw;

/** How to write TFRecords. Each method changes this object and returns it. */
public final class RecordOptions {
    // Read by C.
    private int compression;
    private boolean replace;

    /** Starts with nothing set. */
    public RecordOptions() {}

    /**
     * Sets the compression; by default gzip for a name that ends in .gz, and zlib for .zlib or .zz.
     */
    public RecordOptions compression(Compression compression) {
        this.compression = Codes.of(compression);
        return this;
    }

    /** Sets whether to replace a file that exists, which is otherwise an error. */
    public RecordOptions replace(boolean replace) {
        this.replace = replace;
        return this;
    }
}
