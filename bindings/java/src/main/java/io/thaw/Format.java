package io.thaw;

/** What a model can be saved as. */
public enum Format {
    /** One file that needs nothing beside it. */
    THAW,
    /** A folder for {@code transformers}. */
    SAFETENSORS,
    /** A TensorFlow checkpoint; the path is its prefix. */
    CHECKPOINT,
    /** A folder for TensorFlow 1.14 and later. */
    SAVED_MODEL
}
