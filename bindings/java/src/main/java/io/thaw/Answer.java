package io.thaw;

/** The span of a context that answers a question. */
public final class Answer extends Value {
    private final String text;
    private final int start;
    private final int end;
    private final float score;

    Answer(String text, int start, int end, float score) {
        this.text = text;
        this.start = start;
        this.end = end;
        this.score = score;
    }

    /** Returns its characters, as the caller wrote them. */
    public String text() {
        return text;
    }

    /** Returns the index of its first char in the context. */
    public int start() {
        return start;
    }

    /** Returns the index after its last char. */
    public int end() {
        return end;
    }

    /** Returns its probability, summed over spans that read the same. */
    public float score() {
        return score;
    }

    @Override
    Object[] fields() {
        return new Object[] {text, start, end, score};
    }

    @Override
    public String toString() {
        return format("%s [%.4f, %d..%d]", text, score, start, end);
    }
}
