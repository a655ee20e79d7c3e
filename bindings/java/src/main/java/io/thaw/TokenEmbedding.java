package io.thaw;

/** One token's vector. */
public final class TokenEmbedding extends Value {
    private final String token;
    private final int start;
    private final int end;
    private final float[] vector;

    TokenEmbedding(String token, int start, int end, float[] vector) {
        this.token = token;
        this.start = start;
        this.end = end;
        this.vector = vector;
    }

    /** Returns the token, as the vocabulary spells it. */
    public String token() {
        return token;
    }

    /** Returns the index of its first char in its text; 0 for an added token. */
    public int start() {
        return start;
    }

    /** Returns the index after its last char. */
    public int end() {
        return end;
    }

    /** Returns a copy of the vector. */
    public float[] vector() {
        return vector.clone();
    }

    @Override
    Object[] fields() {
        return new Object[] {token, start, end, vector};
    }

    @Override
    public String toString() {
        return token + " " + abridge(vector);
    }
}
