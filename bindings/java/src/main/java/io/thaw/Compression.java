package io.thaw;

/** How a TFRecord file is compressed. */
public enum Compression {
    /** Not at all. */
    NONE,
    /** TensorFlow's {@code "GZIP"}. */
    GZIP,
    /** TensorFlow's {@code "ZLIB"}. */
    ZLIB
}
