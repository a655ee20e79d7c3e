package io.thaw;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;

/**
 * An array of numbers, booleans or byte strings, with up to eight axes, in row-major order.
 *
 * <p>A tensor lies on the Java heap, and holds up to 2 GiB. It needs no closing, and belongs to no
 * model. Any number of threads may read one; a thread that changes one must have it to itself.
 *
 * <p>Numbers are converted on the way in and out. A floating type rounds, and a whole type throws
 * {@link IllegalArgumentException} for what it cannot hold exactly. Bytes go into {@link
 * DType#UINT8} and come out of it bit for bit. Methods that change the tensor return it.
 */
public final class Tensor {
    private static final int MAX_RANK = 8;
    private static final int MAX_LENGTH = Integer.MAX_VALUE - 8;
    private static final int ELEMENTS_SHOWN = 12;
    private static final int CHARS_SHOWN = 40;
    private static final byte[] EMPTY = {};

    // Read by C. One of the last two is null. A string's bytes never change, so they can be shared.
    private final int code;
    private final long[] shape;
    private final byte[] data;
    private final byte[][] strings;

    private final DType dtype;
    private final int size;
    private final ByteBuffer numbers;

    /** Takes over both arrays; without {@code data}, makes zeros. Also called from C. */
    private Tensor(int code, long[] shape, byte[] data) {
        this.code = code;
        this.shape = shape;
        dtype = DType.ofCode(code);
        size = count(dtype, shape);
        if (dtype == DType.STRING) {
            this.data = null;
            numbers = null;
            strings = new byte[size][];
            Arrays.fill(strings, EMPTY);
        } else {
            this.data = data != null ? data : new byte[size * dtype.width];
            numbers = ByteBuffer.wrap(this.data).order(ByteOrder.LITTLE_ENDIAN);
            strings = null;
        }
    }

    private static int count(DType dtype, long[] shape) {
        double count = 1;
        for (long length : shape) {
            if (length < 0 || length > MAX_LENGTH || shape.length > MAX_RANK) {
                throw new IllegalArgumentException(
                        "no tensor has the shape " + Arrays.toString(shape));
            }
            count *= length;
        }
        if (count * Math.max(dtype.width, 1) > MAX_LENGTH) {
            throw new IllegalArgumentException(
                    new TensorSpec(dtype, shape) + " is more than the 2 GiB that a tensor holds");
        }
        return (int) count;
    }

    /** Makes a tensor of zeros, or of empty strings. With no sizes, it is a scalar. */
    public static Tensor zeros(DType dtype, long... shape) {
        return new Tensor(Codes.of(dtype), shape.clone(), null);
    }

    /**
     * Copies a number, a boolean or a string; an array of them, nested to any depth, such as an
     * {@code int[][]}; or what remains of a {@link java.nio.Buffer}. The Java type gives the
     * tensor's, so a {@code byte[]} is a vector of numbers: see {@link #ofBytes(byte[])}.
     */
    public static Tensor of(Object values) {
        return JavaArrays.toTensor(Objects.requireNonNull(values, "values"));
    }

    /** Makes a scalar of one byte string, such as the content of a PNG file. */
    public static Tensor ofBytes(byte[] string) {
        return zeros(DType.STRING).setBytes(string);
    }

    /** Makes a vector of byte strings. */
    public static Tensor ofBytes(List<byte[]> strings) {
        Tensor tensor = zeros(DType.STRING, strings.size());
        int at = 0;
        for (byte[] string : strings) {
            tensor.setBytes(string, at++);
        }
        return tensor;
    }

    /** Returns the type of the elements. */
    public DType dtype() {
        return dtype;
    }

    /** Returns the size of each axis. */
    public long[] shape() {
        return shape.clone();
    }

    /** Returns the number of axes. */
    public int rank() {
        return shape.length;
    }

    /** Returns the number of elements. */
    public int size() {
        return size;
    }

    /** Returns the element at an index for each axis. */
    public float getFloat(long... index) {
        return (float) getDouble(index);
    }

    /** Returns the element at an index for each axis. */
    public double getDouble(long... index) {
        return Numbers.getDouble(dtype, numbers(), offset(index));
    }

    /** Returns the element at an index for each axis. */
    public int getInt(long... index) {
        long value = getLong(index);
        if (value != (int) value || (dtype == DType.UINT64 && value < 0)) {
            throw Numbers.misfit(show(offset(index)), DType.INT32);
        }
        return (int) value;
    }

    /** Returns the element at an index for each axis. */
    public long getLong(long... index) {
        return Numbers.getLong(dtype, numbers(), offset(index));
    }

    /** Returns whether the element at an index for each axis is other than zero. */
    public boolean getBoolean(long... index) {
        return getDouble(index) != 0;
    }

    /** Returns the string at an index for each axis, read as UTF-8. */
    public String getString(long... index) {
        return Utf8.decode(bytesAt(offset(index)));
    }

    /** Returns a copy of all the bytes of the string at an index for each axis. */
    public byte[] getBytes(long... index) {
        return bytesAt(offset(index)).clone();
    }

    /** Sets the element at an index for each axis. */
    public Tensor setFloat(float value, long... index) {
        return setDouble(value, index);
    }

    /** Sets the element at an index for each axis. */
    public Tensor setDouble(double value, long... index) {
        setDoubleAt(offset(index), value);
        return this;
    }

    /** Sets the element at an index for each axis. */
    public Tensor setInt(int value, long... index) {
        return setLong(value, index);
    }

    /** Sets the element at an index for each axis. */
    public Tensor setLong(long value, long... index) {
        setLongAt(offset(index), value);
        return this;
    }

    /** Sets the element at an index for each axis. */
    public Tensor setBoolean(boolean value, long... index) {
        return setLong(value ? 1 : 0, index);
    }

    /** Sets the string at an index for each axis to a text's UTF-8. */
    public Tensor setString(String value, long... index) {
        adopt(offset(index), Utf8.encode(value));
        return this;
    }

    /** Sets the string at an index for each axis to a copy of any bytes. */
    public Tensor setBytes(byte[] value, long... index) {
        adopt(offset(index), value.clone());
        return this;
    }

    /**
     * Sets every element. {@code values} is a tensor, or anything that {@link #of} takes: flat, or
     * of this tensor's shape, or one value for all. A {@link ByteBuffer} is taken as the elements'
     * own bytes, in its byte order. If this throws, nothing has changed.
     */
    public Tensor fill(Object values) {
        return scatter(values, shape, 0, size, 0);
    }

    /** Sets all that lies at one index of the first axis, as {@link #fill} does. */
    public Tensor setRow(long row, Object values) {
        long[] part = without(0, row);
        int length = count(dtype, part);
        return scatter(values, part, (int) row * length, length, 0);
    }

    /** Sets all that lies at one index of the last axis, as {@link #fill} does. */
    public Tensor setColumn(long column, Object values) {
        long[] part = without(rank() - 1, column);
        return scatter(values, part, (int) column, 1, (int) shape[rank() - 1]);
    }

    /** Returns a copy of what lies at one index of the first axis, without that axis. */
    public Tensor row(long row) {
        Tensor part = zeros(dtype, without(0, row));
        copy(this, (int) row * part.size, part, 0, part.size);
        return part;
    }

    /** Returns a copy of what lies at one index of the last axis, without that axis. */
    public Tensor column(long column) {
        Tensor part = zeros(dtype, without(rank() - 1, column));
        for (int i = 0; i < part.size; i++) {
            copy(this, (int) (i * shape[rank() - 1] + column), part, i, 1);
        }
        return part;
    }

    /** Returns a copy with another shape of as many elements. */
    public Tensor reshape(long... shape) {
        if (count(dtype, shape) != size) {
            throw new IllegalArgumentException(
                    spec() + " cannot take the shape " + Arrays.toString(shape));
        }
        Tensor reshaped = zeros(dtype, shape);
        copy(this, 0, reshaped, 0, size);
        return reshaped;
    }

    /**
     * Returns the elements in a new array of primitives or strings: a flat one, as for {@code
     * float[].class}, or one as deep as the tensor's rank, as for {@code float[][].class}.
     */
    public <T> T toArray(Class<T> type) {
        return JavaArrays.toArray(this, type);
    }

    /** Returns the elements' own bytes, little-endian. Writing to the buffer changes the tensor. */
    public ByteBuffer buffer() {
        return bufferFrom(0);
    }

    private int offset(long[] index) {
        boolean inside = index.length == shape.length;
        long offset = 0;
        for (int axis = 0; inside && axis < shape.length; axis++) {
            inside = index[axis] >= 0 && index[axis] < shape[axis];
            offset = offset * shape[axis] + index[axis];
        }
        if (!inside) {
            throw new IndexOutOfBoundsException(
                    spec() + " has no element " + Arrays.toString(index));
        }
        return (int) offset;
    }

    /** The shape of what lies at one index of the first or the last axis. */
    private long[] without(int axis, long index) {
        if (rank() == 0 || index < 0 || index >= shape[axis]) {
            throw new IndexOutOfBoundsException(spec() + " has no row or column " + index);
        }
        return axis == 0 ? Arrays.copyOfRange(shape, 1, rank()) : Arrays.copyOf(shape, axis);
    }

    /** Writes values of the shape {@code part} from {@code first} on, in runs a stride apart. */
    private Tensor scatter(Object values, long[] part, int first, int run, int stride) {
        Tensor source = toSource(values);
        int count = count(dtype, part);
        if (source.rank() == 0) {
            for (int i = 0; i < count; i++) {
                copy(source, 0, this, first + i / run * stride + i % run, 1);
            }
        } else if (source.rank() == 1 ? source.size == count : Arrays.equals(source.shape, part)) {
            for (int i = 0; i < count; i += run) {
                copy(source, i, this, first + i / run * stride, run);
            }
        } else {
            throw new IllegalArgumentException(
                    "values of shape "
                            + Arrays.toString(source.shape)
                            + " do not fill "
                            + Arrays.toString(part));
        }
        return this;
    }

    private Tensor toSource(Object values) {
        if (values instanceof ByteBuffer && numbers != null) {
            return ofRawBytes((ByteBuffer) values);
        }
        return (values instanceof Tensor ? (Tensor) values : of(values)).as(dtype);
    }

    private Tensor ofRawBytes(ByteBuffer bytes) {
        int width = dtype.width;
        if (bytes.remaining() % width != 0) {
            throw new IllegalArgumentException(
                    bytes.remaining() + " bytes are not a whole number of " + dtype.label());
        }
        Tensor source = zeros(dtype, bytes.remaining() / width);
        int flip = bytes.order() == ByteOrder.BIG_ENDIAN ? width - 1 : 0;
        for (int i = 0; i < source.data.length; i++) {
            source.data[i ^ flip] = bytes.get(bytes.position() + i);
        }
        return source;
    }

    private static void copy(Tensor from, int fromIndex, Tensor to, int toIndex, int count) {
        int width = from.dtype.width;
        if (from.strings != null) {
            System.arraycopy(from.strings, fromIndex, to.strings, toIndex, count);
        } else {
            System.arraycopy(from.data, fromIndex * width, to.data, toIndex * width, count * width);
        }
    }

    /** The elements in a type, only to be read: they may be this tensor's own. */
    Tensor as(DType wanted) {
        if (wanted == dtype) {
            return this;
        }
        if (wanted == DType.STRING || dtype == DType.STRING) {
            throw Numbers.misfit(spec(), wanted);
        }
        if (wanted == sameBitsAs(dtype) || dtype == sameBitsAs(wanted)) {
            return new Tensor(Codes.of(wanted), shape, data);
        }
        Tensor converted = zeros(wanted, shape);
        for (int i = 0; i < size; i++) {
            // A double holds every whole number but those of 64 bits, and knows an unsigned one's
            // range.
            if (dtype == DType.INT64) {
                converted.setLongAt(i, Numbers.getLong(dtype, numbers, i));
            } else {
                converted.setDoubleAt(i, Numbers.getDouble(dtype, numbers, i));
            }
        }
        return converted;
    }

    /** Java has no unsigned types, and by custom keeps these two in the signed ones. */
    private static DType sameBitsAs(DType unsigned) {
        if (unsigned == DType.UINT8) {
            return DType.INT8;
        }
        return unsigned == DType.UINT64 ? DType.INT64 : null;
    }

    void setDoubleAt(int at, double value) {
        Numbers.setDouble(dtype, numbers(), at, value);
    }

    void setLongAt(int at, long value) {
        Numbers.setLong(dtype, numbers(), at, value);
    }

    ByteBuffer bufferFrom(int at) {
        int start = at * dtype.width;
        return ByteBuffer.wrap(numbers().array(), start, data.length - start)
                .order(ByteOrder.LITTLE_ENDIAN);
    }

    byte[] bytesAt(int at) {
        return strings()[at];
    }

    /** Also called from C. */
    void adopt(int at, byte[] string) {
        strings()[at] = string;
    }

    /** Called from C. */
    private void enter(Map<String, Tensor> map, byte[] name) {
        map.put(Utf8.decode(name), this);
    }

    private ByteBuffer numbers() {
        if (numbers == null) {
            throw new IllegalStateException(spec() + " holds no numbers");
        }
        return numbers;
    }

    private byte[][] strings() {
        if (strings == null) {
            throw new IllegalStateException(spec() + " holds no strings");
        }
        return strings;
    }

    private TensorSpec spec() {
        return new TensorSpec(dtype, shape);
    }

    /** Returns whether the other is a tensor of the same type and shape, with the same bits. */
    @Override
    public boolean equals(Object other) {
        return other instanceof Tensor && Arrays.deepEquals(fields(), ((Tensor) other).fields());
    }

    @Override
    public int hashCode() {
        return Arrays.deepHashCode(fields());
    }

    private Object[] fields() {
        return new Object[] {code, shape, data, strings};
    }

    /** Returns the type, the shape and the first few elements. */
    @Override
    public String toString() {
        StringJoiner shown = new StringJoiner(", ", spec() + " {", "}");
        for (int i = 0; i < Math.min(size, ELEMENTS_SHOWN); i++) {
            shown.add(show(i));
        }
        return (size > ELEMENTS_SHOWN ? shown.add("...") : shown).toString();
    }

    private String show(int at) {
        switch (dtype) {
            case STRING:
                String text = Utf8.decode(strings[at]);
                boolean readable =
                        text.length() <= CHARS_SHOWN && text.matches("[^\\p{Cc}\\uFFFD]*");
                return readable ? '"' + text + '"' : "<" + strings[at].length + " bytes>";
            case BOOL:
                return String.valueOf(data[at] != 0);
            case UINT64:
                return Long.toUnsignedString(Numbers.getLong(dtype, numbers, at));
            case FLOAT64:
                return String.valueOf(Numbers.getDouble(dtype, numbers, at));
            default:
                return dtype.isFloating()
                        ? String.valueOf((float) Numbers.getDouble(dtype, numbers, at))
                        : String.valueOf(Numbers.getLong(dtype, numbers, at));
        }
    }
}
