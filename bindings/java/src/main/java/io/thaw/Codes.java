package io.thaw;

import java.util.Objects;

/** The enums for options list their constants in C's order, where 0 leaves the choice to thaw. */
final class Codes {
    private Codes() {}

    static int of(Enum<?> constant) {
        return Objects.requireNonNull(constant).ordinal() + 1;
    }

    static int positive(int value, String what) {
        if (value < 1) {
            throw new IllegalArgumentException(what + " must be at least 1, not " + value);
        }
        return value;
    }

    static double aboveZero(double value, String what) {
        if (!(value > 0)) {
            throw new IllegalArgumentException(what + " must be above 0, not " + value);
        }
        return value;
    }

    static double zeroOrMore(double value, String what) {
        if (!(value >= 0)) {
            throw new IllegalArgumentException(what + " must be 0 or more, not " + value);
        }
        return value;
    }
}
