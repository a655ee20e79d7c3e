package io.thaw;

/** One of the library's findings, with offsets in chars. prediction.h says what each task gives. */
final class Finding extends Value {
    final String label;
    final float score;
    final int start;
    final int end;
    final float[] vector;

    Finding(String label, float score, int start, int end, float[] vector) {
        this.label = label;
        this.score = score;
        this.start = start;
        this.end = end;
        this.vector = vector;
    }

    @Override
    Object[] fields() {
        return new Object[] {label, score, start, end, vector};
    }
}
