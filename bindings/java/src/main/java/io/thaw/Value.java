package io.thaw;

import java.util.Arrays;
import java.util.Locale;
import java.util.StringJoiner;

/** A result that never changes, and equals any other of its class with the same fields. */
abstract class Value {
    private static final int ELEMENTS_SHOWN = 4;

    abstract Object[] fields();

    @Override
    public boolean equals(Object other) {
        return other != null
                && other.getClass() == getClass()
                && Arrays.deepEquals(fields(), ((Value) other).fields());
    }

    @Override
    public int hashCode() {
        return Arrays.deepHashCode(fields());
    }

    static String format(String pattern, Object... values) {
        return String.format(Locale.ROOT, pattern, values);
    }

    static String abridge(float[] vector) {
        StringJoiner shown = new StringJoiner(", ", "[", "]");
        for (int i = 0; i < Math.min(vector.length, ELEMENTS_SHOWN); i++) {
            shown.add(format("%.4f", vector[i]));
        }
        if (vector.length > ELEMENTS_SHOWN) {
            shown.add("... " + vector.length + " in all");
        }
        return shown.toString();
    }
}
