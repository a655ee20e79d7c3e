package io.thaw;

/** The numbers that a model's large matrices are held and multiplied in. */
public enum Precision {
    /** 32-bit floats. */
    FP32,
    /** 16-bit floats: half the memory. */
    BF16,
    /** 8-bit integers: a quarter of the memory, and the fastest. */
    INT8
}
