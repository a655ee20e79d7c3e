package io.thaw;

/** How the learning rate changes during a fit, after any warm-up. */
public enum Schedule {
    /** It stays. */
    CONSTANT,
    /** It falls to 0 at the end. */
    LINEAR
}
