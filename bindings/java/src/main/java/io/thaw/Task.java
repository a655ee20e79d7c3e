package io.thaw;

/** What a model does with text. */
public enum Task {
    /** Gives a text, or a pair, one of its labels. */
    CLASSIFY,
    /** Finds entities. */
    TAG,
    /** Finds a question's answer in a context. */
    ANSWER,
    /** Offers tokens for each {@code [MASK]}. */
    FILL,
    /** Gives a vector. */
    EMBED,
    /** Gives a number. */
    REGRESS
}
