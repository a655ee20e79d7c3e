package io.thaw;

import java.nio.file.Path;
import java.util.Objects;

/** What belongs to no one model. */
public final class Thaw {
    private Thaw() {}

    /** Returns the version, such as {@code 0.1.0}. */
    public static String version() {
        NativeLibrary.load();
        return Utf8.decode(libraryVersion());
    }

    /** Returns the bytes of native memory that all open models hold, by thaw's own count. */
    public static long nativeMemory() {
        return OpenModels.memory();
    }

    /**
     * Writes a TensorFlow checkpoint, a SavedModel or a {@code .thaw} file again, without its
     * optimizer's state, to the prefix, folder or file {@code out}. The source is never changed.
     * Returns the JSON of {@code thaw strip --json}.
     */
    public static String strip(String source, Path out) {
        return strip(source, out, new StripOptions());
    }

    /** As {@link #strip(String, Path)}, with options. */
    public static String strip(String source, Path out, StripOptions options) {
        Objects.requireNonNull(options, "options");
        Callbacks callbacks = new Callbacks(null, null, null);
        NativeLibrary.load();
        callbacks.poll();
        byte[] to = out == null ? null : Utf8.path(out);
        return Utf8.decode(stripFiles(Utf8.name(source, "the source"), to, options, callbacks));
    }

    static native byte[] libraryVersion();

    private static native byte[] stripFiles(
            byte[] source, byte[] out, StripOptions options, Callbacks callbacks);
}
