package io.thaw;

import java.util.Locale;

/** The type of a tensor's elements. */
public enum DType {
    /** Java's {@code float}. */
    FLOAT32(4),
    /** Java's {@code double}. */
    FLOAT64(8),
    /** IEEE half precision. */
    FLOAT16(2),
    /** The upper half of a {@code float}. */
    BFLOAT16(2),
    /** Java's {@code byte}. */
    INT8(1),
    /** Java's {@code short}. */
    INT16(2),
    /** Java's {@code int}. */
    INT32(4),
    /** Java's {@code long}. */
    INT64(8),
    /** From 0 to 255, as in an image. */
    UINT8(1),
    /** From 0 to 65,535. */
    UINT16(2),
    /** Unsigned, of 32 bits. */
    UINT32(4),
    /** Unsigned, of 64 bits. As a {@code long}, it is the same bits. */
    UINT64(8),
    /** Java's {@code boolean}. */
    BOOL(1),
    /** Strings of any bytes. */
    STRING(0);

    private static final DType[] ALL = values();

    /** The bytes in an element. */
    final int width;

    DType(int width) {
        this.width = width;
    }

    /** Null for an unknown type. */
    static DType ofCode(int code) {
        return code == 0 ? null : ALL[code - 1];
    }

    /** Null for an unknown type. */
    static DType ofLabel(String label) {
        for (DType dtype : ALL) {
            if (dtype.label().equals(label)) {
                return dtype;
            }
        }
        return null;
    }

    String label() {
        return name().toLowerCase(Locale.ROOT);
    }

    boolean isFloating() {
        return compareTo(BFLOAT16) <= 0;
    }
}
