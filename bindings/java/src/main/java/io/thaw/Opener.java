package io.thaw;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.Objects;

/**
 * Opens a model or a tokenizer. The library reads only files, so streams go to a temporary folder.
 * That can go at once, since the library keeps open what it still needs.
 */
final class Opener implements AutoCloseable {
    static final String NO_STREAM = "the stream is null; is the resource's name right?";

    /** A native method that returns the address of what it opened. */
    interface Method {
        long open(byte[] name, LoadOptions options, Callbacks callbacks);
    }

    private final LoadOptions options;
    private final Callbacks callbacks;
    private TempFolder folder;

    private Opener(LoadOptions options) {
        this.options = options.copy();
        callbacks = options.callbacks();
        NativeLibrary.load();
        callbacks.poll();
    }

    static long open(byte[] name, LoadOptions options, Method method) {
        try (Opener opener = new Opener(options)) {
            return opener.open(name, method);
        }
    }

    static long open(InputStream stream, LoadOptions options, Method method) {
        Objects.requireNonNull(stream, NO_STREAM);
        try (Opener opener = new Opener(options)) {
            byte[] file = Utf8.path(opener.copy(stream, "model-stream"));
            byte[] unpacked = Utf8.path(opener.folder.path.resolve("unpacked"));
            return opener.open(unpack(file, unpacked, opener.callbacks), method);
        }
    }

    private long open(byte[] name, Method method) {
        if (options.vocabContent != null) {
            options.vocab(copy(new ByteArrayInputStream(options.vocabContent), "vocab-stream"));
        }
        if (options.labelsContent != null) {
            options.labels(copy(new ByteArrayInputStream(options.labelsContent), "labels-stream"));
        }
        return method.open(name, options, callbacks);
    }

    private Path copy(InputStream stream, String name) {
        try {
            if (folder == null) {
                folder = new TempFolder();
            }
            return folder.copy(stream, name, callbacks::poll);
        } catch (IOException e) {
            String message = "cannot copy a stream to %s, which -D%s can change: %s";
            throw new ThawException(
                    ThawException.Kind.IO,
                    String.format(message, TempFolder.parent(), TempFolder.PROPERTY, e),
                    e);
        }
    }

    @Override
    public void close() {
        if (folder != null) {
            folder.close();
        }
    }

    private static native byte[] unpack(byte[] path, byte[] folder, Callbacks callbacks);
}
