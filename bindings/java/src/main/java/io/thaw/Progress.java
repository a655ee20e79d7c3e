package io.thaw;

/** Hears how far a download or an evaluation has come. An exception from it stops the call. */
@FunctionalInterface
public interface Progress {
    /** Says that {@code done} of {@code total} units of {@code what} are done; 0 is no total. */
    void update(String what, long done, long total);
}
