package io.thaw;

/** A labelled span of a text. */
public final class Entity extends Value {
    private final String label;
    private final String text;
    private final int start;
    private final int end;
    private final float score;

    Entity(String label, String text, int start, int end, float score) {
        this.label = label;
        this.text = text;
        this.start = start;
        this.end = end;
        this.score = score;
    }

    /** Returns its type, such as {@code PER}. */
    public String label() {
        return label;
    }

    /** Returns its characters, as the caller wrote them. */
    public String text() {
        return text;
    }

    /** Returns the index of its first char in the text. */
    public int start() {
        return start;
    }

    /** Returns the index after its last char. */
    public int end() {
        return end;
    }

    /** Returns the mean probability of its tokens' labels. */
    public float score() {
        return score;
    }

    @Override
    Object[] fields() {
        return new Object[] {label, text, start, end, score};
    }

    @Override
    public String toString() {
        return format("%s [%s %.4f, %d..%d]", text, label, score, start, end);
    }
}
