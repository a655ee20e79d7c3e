package io.thaw;

import java.util.List;

/** A {@code [MASK]} in a text, and the tokens that fit it best. */
public final class Mask extends Value {
    private final int start;
    private final int end;
    private final List<Candidate> candidates;

    Mask(int start, int end, List<Candidate> candidates) {
        this.start = start;
        this.end = end;
        this.candidates = candidates;
    }

    /** Returns the index of its first char in the text. */
    public int start() {
        return start;
    }

    /** Returns the index after its last char. */
    public int end() {
        return end;
    }

    /** Returns the tokens, the best first. */
    public List<Candidate> candidates() {
        return candidates;
    }

    @Override
    Object[] fields() {
        return new Object[] {start, end, candidates};
    }

    @Override
    public String toString() {
        return format("%d..%d: %s", start, end, candidates);
    }
}
