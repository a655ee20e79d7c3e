package io.thaw;

import java.lang.reflect.Array;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** Copies between tensors and Java's values, nested arrays and buffers. */
final class JavaArrays {
    private static final Map<Class<?>, DType> DTYPES = new HashMap<>();

    static {
        name(DType.FLOAT32, float.class, Float.class);
        name(DType.FLOAT64, double.class, Double.class);
        name(DType.INT8, byte.class, Byte.class);
        name(DType.INT16, short.class, Short.class);
        name(DType.INT32, int.class, Integer.class);
        name(DType.INT64, long.class, Long.class);
        name(DType.BOOL, boolean.class, Boolean.class);
        name(DType.STRING, String.class);
    }

    private JavaArrays() {}

    private static void name(DType dtype, Class<?>... types) {
        for (Class<?> type : types) {
            DTYPES.put(type, dtype);
        }
    }

    static Tensor toTensor(Object values) {
        if (values instanceof Buffer) {
            return toTensor(remaining((Buffer) values));
        }
        DType dtype = DTYPES.get(leaf(values.getClass()));
        if (dtype == null) {
            throw new IllegalArgumentException(
                    "a tensor is made of numbers, booleans or strings, or of arrays or buffers of"
                            + " them, not of "
                            + values.getClass().getTypeName());
        }
        long[] shape = new long[depth(values.getClass())];
        Object level = values;
        for (int axis = 0; axis < shape.length && level != null; axis++) {
            shape[axis] = Array.getLength(level);
            level = shape[axis] > 0 ? Array.get(level, 0) : null;
        }
        Tensor tensor = Tensor.zeros(dtype, shape);
        read(values, shape, 0, tensor, 0);
        return tensor;
    }

    private static Class<?> leaf(Class<?> type) {
        return type.isArray() ? leaf(type.getComponentType()) : type;
    }

    private static int depth(Class<?> type) {
        return type.isArray() ? 1 + depth(type.getComponentType()) : 0;
    }

    /** Returns the index after the last element read. */
    private static int read(Object values, long[] shape, int axis, Tensor tensor, int at) {
        if (values == null) {
            throw new NullPointerException("a tensor cannot hold null");
        }
        if (axis == shape.length) {
            readOne(values, tensor, at);
            return at + 1;
        }
        int length = Array.getLength(values);
        if (length != shape[axis]) {
            throw new IllegalArgumentException(
                    "the arrays are ragged: on axis "
                            + axis
                            + ", one is "
                            + shape[axis]
                            + " long and another "
                            + length);
        }
        if (values instanceof Object[]) {
            for (Object inner : (Object[]) values) {
                at = read(inner, shape, axis + 1, tensor, at);
            }
            return at;
        }
        readPrimitives(values, tensor, at);
        return at + length;
    }

    private static void readOne(Object value, Tensor tensor, int at) {
        if (value instanceof String) {
            tensor.adopt(at, Utf8.encode((String) value));
        } else if (value instanceof Boolean) {
            tensor.setLongAt(at, (Boolean) value ? 1 : 0);
        } else if (tensor.dtype().isFloating()) {
            tensor.setDoubleAt(at, ((Number) value).doubleValue());
        } else {
            tensor.setLongAt(at, ((Number) value).longValue());
        }
    }

    private static void readPrimitives(Object values, Tensor tensor, int at) {
        ByteBuffer rest = tensor.bufferFrom(at);
        if (values instanceof float[]) {
            rest.asFloatBuffer().put((float[]) values);
        } else if (values instanceof double[]) {
            rest.asDoubleBuffer().put((double[]) values);
        } else if (values instanceof long[]) {
            rest.asLongBuffer().put((long[]) values);
        } else if (values instanceof int[]) {
            rest.asIntBuffer().put((int[]) values);
        } else if (values instanceof short[]) {
            rest.asShortBuffer().put((short[]) values);
        } else if (values instanceof byte[]) {
            rest.put((byte[]) values);
        } else {
            for (boolean flag : (boolean[]) values) {
                rest.put((byte) (flag ? 1 : 0));
            }
        }
    }

    /** A buffer's remaining elements as an array. Its position stays. */
    private static Object remaining(Buffer buffer) {
        int count = buffer.remaining();
        if (buffer instanceof FloatBuffer) {
            return FloatBuffer.allocate(count).put(((FloatBuffer) buffer).duplicate()).array();
        } else if (buffer instanceof DoubleBuffer) {
            return DoubleBuffer.allocate(count).put(((DoubleBuffer) buffer).duplicate()).array();
        } else if (buffer instanceof LongBuffer) {
            return LongBuffer.allocate(count).put(((LongBuffer) buffer).duplicate()).array();
        } else if (buffer instanceof IntBuffer) {
            return IntBuffer.allocate(count).put(((IntBuffer) buffer).duplicate()).array();
        } else if (buffer instanceof ShortBuffer) {
            return ShortBuffer.allocate(count).put(((ShortBuffer) buffer).duplicate()).array();
        } else if (buffer instanceof ByteBuffer) {
            return ByteBuffer.allocate(count).put(((ByteBuffer) buffer).duplicate()).array();
        }
        throw new IllegalArgumentException("a tensor cannot be made of a CharBuffer");
    }

    static <T> T toArray(Tensor tensor, Class<T> type) {
        Class<?> leaf = leaf(type);
        DType dtype = leaf.isPrimitive() || leaf == String.class ? DTYPES.get(leaf) : null;
        int depth = depth(type);
        if (dtype == null || depth == 0 || (depth != 1 && depth != tensor.rank())) {
            throw new IllegalArgumentException(
                    "a tensor of shape "
                            + Arrays.toString(tensor.shape())
                            + " does not make a "
                            + type.getSimpleName());
        }
        int[] sizes =
                depth == 1
                        ? new int[] {tensor.size()}
                        : Arrays.stream(tensor.shape()).mapToInt(Math::toIntExact).toArray();
        Object array = Array.newInstance(leaf, sizes);
        write(array, tensor.as(dtype), 0);
        return type.cast(array);
    }

    /** Returns the index after the last element written. */
    private static int write(Object array, Tensor tensor, int at) {
        if (array instanceof String[]) {
            Arrays.setAll((String[]) array, i -> Utf8.decode(tensor.bytesAt(at + i)));
        } else if (array instanceof Object[]) {
            int next = at;
            for (Object inner : (Object[]) array) {
                next = write(inner, tensor, next);
            }
            return next;
        } else {
            writePrimitives(array, tensor.bufferFrom(at));
        }
        return at + Array.getLength(array);
    }

    private static void writePrimitives(Object array, ByteBuffer rest) {
        if (array instanceof float[]) {
            rest.asFloatBuffer().get((float[]) array);
        } else if (array instanceof double[]) {
            rest.asDoubleBuffer().get((double[]) array);
        } else if (array instanceof long[]) {
            rest.asLongBuffer().get((long[]) array);
        } else if (array instanceof int[]) {
            rest.asIntBuffer().get((int[]) array);
        } else if (array instanceof short[]) {
            rest.asShortBuffer().get((short[]) array);
        } else if (array instanceof byte[]) {
            rest.get((byte[]) array);
        } else {
            boolean[] flags = (boolean[]) array;
            for (int i = 0; i < flags.length; i++) {
                flags[i] = rest.get() != 0;
            }
        }
    }
}
