package io.thaw;

import java.nio.ByteBuffer;

/**
 * Reads and writes an element of any numeric type. A floating type rounds; a whole type takes only
 * what it can hold exactly.
 */
final class Numbers {
    private Numbers() {}

    static double getDouble(DType dtype, ByteBuffer data, int index) {
        int at = index * dtype.width;
        switch (dtype) {
            case FLOAT32:
                return data.getFloat(at);
            case FLOAT64:
                return data.getDouble(at);
            case FLOAT16:
                return fromHalf(data.getShort(at));
            case BFLOAT16:
                return Float.intBitsToFloat(data.getShort(at) << 16);
            case UINT64:
                long bits = data.getLong(at);
                return bits >= 0 ? bits : 2.0 * (bits >>> 1 | bits & 1);
            default:
                return getLong(dtype, data, index);
        }
    }

    static long getLong(DType dtype, ByteBuffer data, int index) {
        int at = index * dtype.width;
        switch (dtype) {
            case INT8:
                return data.get(at);
            case INT16:
                return data.getShort(at);
            case INT32:
                return data.getInt(at);
            case INT64:
            case UINT64:
                return data.getLong(at);
            case UINT8:
                return Byte.toUnsignedLong(data.get(at));
            case UINT16:
                return Short.toUnsignedLong(data.getShort(at));
            case UINT32:
                return Integer.toUnsignedLong(data.getInt(at));
            case BOOL:
                return data.get(at) != 0 ? 1 : 0;
            default:
                return whole(getDouble(dtype, data, index), DType.INT64);
        }
    }

    static void setDouble(DType dtype, ByteBuffer data, int index, double value) {
        int at = index * dtype.width;
        switch (dtype) {
            case FLOAT32:
                data.putFloat(at, (float) value);
                break;
            case FLOAT64:
                data.putDouble(at, value);
                break;
            case FLOAT16:
                data.putShort(at, narrow(value, 10, 15));
                break;
            case BFLOAT16:
                data.putShort(at, narrow(value, 7, 127));
                break;
            default:
                setLong(dtype, data, index, whole(value, dtype));
        }
    }

    static void setLong(DType dtype, ByteBuffer data, int index, long value) {
        if (dtype.isFloating()) {
            setDouble(dtype, data, index, value);
            return;
        }
        if (!holds(dtype, value)) {
            throw misfit(value, dtype);
        }
        for (int i = 0; i < dtype.width; i++) {
            data.put(index * dtype.width + i, (byte) (value >> 8 * i));
        }
    }

    private static boolean holds(DType dtype, long value) {
        switch (dtype) {
            case INT8:
                return value == (byte) value;
            case INT16:
                return value == (short) value;
            case INT32:
                return value == (int) value;
            case INT64:
            case UINT64:
                return true;
            case BOOL:
                return value == 0 || value == 1;
            default:
                return value >>> 8 * dtype.width == 0;
        }
    }

    private static long whole(double value, DType wanted) {
        double least = wanted == DType.UINT64 ? 0 : -0x1p63;
        if (value != Math.rint(value) || value < least || value >= 0x1p63) {
            throw misfit(value, wanted);
        }
        return (long) value;
    }

    static IllegalArgumentException misfit(Object value, DType dtype) {
        return new IllegalArgumentException(dtype.label() + " cannot hold " + value);
    }

    private static double fromHalf(short bits) {
        int exponent = bits >> 10 & 31;
        int fraction = bits & 1023;
        double magnitude;
        if (exponent == 31) {
            magnitude = fraction == 0 ? Double.POSITIVE_INFINITY : Double.NaN;
        } else if (exponent == 0) {
            magnitude = Math.scalb((double) fraction, -24);
        } else {
            magnitude = Math.scalb(1024.0 + fraction, exponent - 25);
        }
        return bits < 0 ? -magnitude : magnitude;
    }

    /** Rounds to the nearest 16-bit float of that layout, and on a tie to the even one. */
    private static short narrow(double value, int fractionBits, int bias) {
        int infinity = 2 * bias + 1 << fractionBits;
        if (Double.isNaN(value)) {
            return (short) (infinity | 1 << fractionBits - 1);
        }
        int exponent = Math.max(Math.getExponent(value), 1 - bias);
        double steps = Math.rint(Math.scalb(Math.abs(value), fractionBits - exponent));
        double magnitude = Math.min((exponent + bias - 1 << fractionBits) + steps, infinity);
        return (short) ((Double.doubleToRawLongBits(value) < 0 ? 0x8000 : 0) | (int) magnitude);
    }
}
