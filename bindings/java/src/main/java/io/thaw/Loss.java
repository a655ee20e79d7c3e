package io.thaw;

/** Keras's losses. Whether a model ends in probabilities or in logits is read from its graph. */
public enum Loss {
    /** A target is a class's number. */
    SPARSE_CATEGORICAL_CROSSENTROPY,
    /** A target is a probability for each class. */
    CATEGORICAL_CROSSENTROPY,
    /** Each output is a yes or no of its own. */
    BINARY_CROSSENTROPY,
    /** For a regression. */
    MEAN_SQUARED_ERROR,
    /** For a regression that outliers should sway less. */
    MEAN_ABSOLUTE_ERROR
}
