package io.thaw;

/** How {@link Task#EMBED} makes one vector of a text's token vectors. */
public enum Pooling {
    /** Their mean. */
    MEAN,
    /** The first token's. */
    CLS,
    /** Their maximum, element by element. */
    MAX,
    /** Keeps them all: see {@link Prediction#tokenEmbeddings}. */
    NONE
}
