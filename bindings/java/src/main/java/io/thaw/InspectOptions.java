package io.thaw;

/**
 * What {@link Model#inspect(InspectOptions)} gives. Each method changes this object and returns it.
 */
public final class InspectOptions {
    // Read by C.
    private boolean checksums;
    private int batch;
    private int tokens;
    private boolean dot;

    /** Starts from the defaults. */
    public InspectOptions() {}

    /** Sets whether to read every tensor, and give its SHA-256. */
    public InspectOptions checksums(boolean checksums) {
        this.checksums = checksums;
        return this;
    }

    /** Sets the number of rows to state the memory for; 1 by default. */
    public InspectOptions batch(int batch) {
        this.batch = Codes.positive(batch, "batch");
        return this;
    }

    /** Sets the number of tokens in each of those rows; 128 by default. */
    public InspectOptions tokens(int tokens) {
        this.tokens = Codes.positive(tokens, "tokens");
        return this;
    }

    /** Sets whether to give the graph in Graphviz's language, instead of JSON. */
    public InspectOptions dot(boolean dot) {
        this.dot = dot;
        return this;
    }
}
