package io.thaw;

/** What one call cost, or many together. */
public final class Stats extends Value {
    static final Stats NONE = new Stats("", "", 0, 0, 0, 0, 0, 0, 0, 0);

    private final String kernels;
    private final String precision;
    private final int threads;
    private final double compileSeconds;
    private final double loadSeconds;
    private final double tokenizeSeconds;
    private final double computeSeconds;
    private final double decodeSeconds;
    private final long texts;
    private final long tokens;

    Stats(
            String kernels,
            String precision,
            int threads,
            double compileSeconds,
            double loadSeconds,
            double tokenizeSeconds,
            double computeSeconds,
            double decodeSeconds,
            long texts,
            long tokens) {
        this.kernels = kernels;
        this.precision = precision;
        this.threads = threads;
        this.compileSeconds = compileSeconds;
        this.loadSeconds = loadSeconds;
        this.tokenizeSeconds = tokenizeSeconds;
        this.computeSeconds = computeSeconds;
        this.decodeSeconds = decodeSeconds;
        this.texts = texts;
        this.tokens = tokens;
    }

    /** Called from C. */
    private Stats(
            byte[] kernels,
            byte[] precision,
            int threads,
            double compile,
            double load,
            double tokenize,
            double compute,
            double decode,
            long texts,
            long tokens) {
        this(
                Utf8.decode(kernels),
                Utf8.decode(precision),
                threads,
                compile,
                load,
                tokenize,
                compute,
                decode,
                texts,
                tokens);
    }

    /** Returns the kernel set, such as {@code avx2}; empty before the first call. */
    public String kernels() {
        return kernels;
    }

    /** Returns {@code fp32}, {@code bf16} or {@code int8}; empty before the first call. */
    public String precision() {
        return precision;
    }

    /** Returns the threads that a call may use. */
    public int threads() {
        return threads;
    }

    /** Returns the time spent in passes and planning. */
    public double compileSeconds() {
        return compileSeconds;
    }

    /** Returns the time spent in reading and packing weights. */
    public double loadSeconds() {
        return loadSeconds;
    }

    /** Returns the time spent in tokenizing. */
    public double tokenizeSeconds() {
        return tokenizeSeconds;
    }

    /** Returns the time spent in running ops. */
    public double computeSeconds() {
        return computeSeconds;
    }

    /** Returns the time spent in turning outputs into predictions. */
    public double decodeSeconds() {
        return decodeSeconds;
    }

    /** Returns the number of texts. */
    public long texts() {
        return texts;
    }

    /** Returns the number of their tokens. */
    public long tokens() {
        return tokens;
    }

    /** Adds {@code sign} times the other's figures to these. */
    Stats plus(int sign, Stats other) {
        return new Stats(
                kernels,
                precision,
                threads,
                compileSeconds + sign * other.compileSeconds,
                loadSeconds + sign * other.loadSeconds,
                tokenizeSeconds + sign * other.tokenizeSeconds,
                computeSeconds + sign * other.computeSeconds,
                decodeSeconds + sign * other.decodeSeconds,
                texts + sign * other.texts,
                tokens + sign * other.tokens);
    }

    @Override
    Object[] fields() {
        return new Object[] {
            kernels,
            precision,
            threads,
            compileSeconds,
            loadSeconds,
            tokenizeSeconds,
            computeSeconds,
            decodeSeconds,
            texts,
            tokens
        };
    }

    @Override
    public String toString() {
        return format(
                "%d texts, %d tokens; compile %.3f s, load %.3f s, tokenize %.3f s, compute %.3f s,"
                        + " decode %.3f s; %s, %s, %d threads",
                texts,
                tokens,
                compileSeconds,
                loadSeconds,
                tokenizeSeconds,
                computeSeconds,
                decodeSeconds,
                kernels,
                precision,
                threads);
    }
}
