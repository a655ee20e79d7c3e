package io.thaw;

/** A token that could stand for a {@link Mask}. */
public final class Candidate extends Value {
    private final String token;
    private final float score;

    Candidate(String token, float score) {
        this.token = token;
        this.score = score;
    }

    /** Returns the token, as the vocabulary spells it. */
    public String token() {
        return token;
    }

    /** Returns its probability. */
    public float score() {
        return score;
    }

    @Override
    Object[] fields() {
        return new Object[] {token, score};
    }

    @Override
    public String toString() {
        return format("%s %.4f", token, score);
    }
}
