package io.thaw;

/** One output of one op, just computed. */
public final class TraceEvent extends Value {
    private final String name;
    private final String op;
    private final TensorSpec spec;
    private final double min;
    private final double max;
    private final boolean finite;
    private final double seconds;

    TraceEvent(
            String name,
            String op,
            TensorSpec spec,
            double min,
            double max,
            boolean finite,
            double seconds) {
        this.name = name;
        this.op = op;
        this.spec = spec;
        this.min = min;
        this.max = max;
        this.finite = finite;
        this.seconds = seconds;
    }

    /** Returns the source's name for the tensor, or an empty string. */
    public String name() {
        return name;
    }

    /** Returns the op, after thaw's passes. */
    public String op() {
        return op;
    }

    /** Returns the tensor's type and shape. */
    public TensorSpec spec() {
        return spec;
    }

    /** Returns the least finite element, or NaN if there is none. */
    public double min() {
        return min;
    }

    /** Returns the greatest finite element, or NaN if there is none. */
    public double max() {
        return max;
    }

    /** Returns false if any element is NaN or infinite. */
    public boolean finite() {
        return finite;
    }

    /** Returns the time that the op took. */
    public double seconds() {
        return seconds;
    }

    @Override
    Object[] fields() {
        return new Object[] {name, op, spec, min, max, finite, seconds};
    }

    @Override
    public String toString() {
        return format(
                "%.3f ms %s %s %.5g to %.5g %s%s",
                seconds * 1e3, op, spec, min, max, name, finite ? "" : " (not finite)");
    }
}
