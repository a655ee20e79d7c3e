package io.thaw;

/** What the tokenizer does with capitals and accents. */
public enum Casing {
    /** Lowers the case and strips accents. */
    LOWER,
    /** Leaves both. */
    KEEP
}
