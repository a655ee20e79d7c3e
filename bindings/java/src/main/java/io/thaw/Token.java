package io.thaw;

/** One piece of a text. */
public final class Token extends Value {
    private final String text;
    private final int id;
    private final int segment;
    private final int start;
    private final int end;

    Token(String text, int id, int segment, int start, int end) {
        this.text = text;
        this.id = id;
        this.segment = segment;
        this.start = start;
        this.end = end;
    }

    /** Returns the token, as the vocabulary spells it. */
    public String text() {
        return text;
    }

    /** Returns its number in the vocabulary. */
    public int id() {
        return id;
    }

    /** Returns 0 in the first text, and 1 in its pair. */
    public int segment() {
        return segment;
    }

    /** Returns the index of its first char in that segment's text; 0 for an added token. */
    public int start() {
        return start;
    }

    /** Returns the index after its last char. */
    public int end() {
        return end;
    }

    @Override
    Object[] fields() {
        return new Object[] {text, id, segment, start, end};
    }

    @Override
    public String toString() {
        return format("%s [%d, %d..%d]", text, id, start, end);
    }
}
