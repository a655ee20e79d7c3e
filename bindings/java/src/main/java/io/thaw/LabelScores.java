package io.thaw;

import java.util.Map;

/**
 * How well a model finds one class, or one type of entity. With nothing to divide by, a score is 0.
 */
public final class LabelScores extends Value {
    private final double precision;
    private final double recall;
    private final double f1;
    private final long support;

    LabelScores(Map<?, ?> json) {
        precision = ((Number) json.get("precision")).doubleValue();
        recall = ((Number) json.get("recall")).doubleValue();
        f1 = ((Number) json.get("f1")).doubleValue();
        support = ((Number) json.get("support")).longValue();
    }

    /** Returns the share of those predicted that are right. */
    public double precision() {
        return precision;
    }

    /** Returns the share of those in the data that were found. */
    public double recall() {
        return recall;
    }

    /** Returns the harmonic mean of precision and recall. */
    public double f1() {
        return f1;
    }

    /** Returns how many the data has. */
    public long support() {
        return support;
    }

    @Override
    Object[] fields() {
        return new Object[] {precision, recall, f1, support};
    }

    @Override
    public String toString() {
        return format("precision %.4f, recall %.4f, f1 %.4f of %d", precision, recall, f1, support);
    }
}
