package io.thaw;

import java.util.Arrays;
import java.util.Optional;

/** The type and shape of a tensor, as far as they are known. */
public final class TensorSpec extends Value {
    private final DType dtype;
    private final long[] shape;

    TensorSpec(DType dtype, long[] shape) {
        this.dtype = dtype;
        this.shape = shape;
    }

    /** Returns the type of the elements, unless an op that thaw lacks hides it. */
    public Optional<DType> dtype() {
        return Optional.ofNullable(dtype);
    }

    /** Returns the sizes, with -1 for one that is open; or nothing if even the rank is open. */
    public Optional<long[]> shape() {
        return Optional.ofNullable(shape).map(long[]::clone);
    }

    @Override
    Object[] fields() {
        return new Object[] {dtype, shape};
    }

    @Override
    public String toString() {
        String sizes = shape == null ? "[...]" : Arrays.toString(shape).replace("-1", "?");
        return (dtype == null ? "unknown" : dtype.label()) + " " + sizes;
    }
}
