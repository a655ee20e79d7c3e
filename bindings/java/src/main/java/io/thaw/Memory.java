package io.thaw;

/** The native memory that thaw holds for a model, in bytes, by its own count. */
public final class Memory extends Value {
    private final long graph;
    private final long weights;
    private final long buffers;
    private final long results;

    Memory(long graph, long weights, long buffers, long results) {
        this.graph = graph;
        this.weights = weights;
        this.buffers = buffers;
        this.results = results;
    }

    /** Returns that of graphs, compiled programs and the vocabulary. */
    public long graph() {
        return graph;
    }

    /** Returns that of the weights that have been read. */
    public long weights() {
        return weights;
    }

    /** Returns the working memory of calls, which is kept for the next ones. */
    public long buffers() {
        return buffers;
    }

    /** Returns that of results not yet copied to the Java heap. */
    public long results() {
        return results;
    }

    /** Returns the sum of all uses. */
    public long total() {
        return graph + weights + buffers + results;
    }

    @Override
    Object[] fields() {
        return new Object[] {graph, weights, buffers, results};
    }

    @Override
    public String toString() {
        return format(
                "%.1f MB (graph %.1f, weights %.1f, buffers %.1f, results %.1f)",
                total() / 1e6, graph / 1e6, weights / 1e6, buffers / 1e6, results / 1e6);
    }
}
