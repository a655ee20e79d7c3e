package io.thaw;

import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;

/**
 * Writes a TFRecord file of {@code tf.train.Example}s, in constant memory.
 *
 * <pre>{@code
 * try (RecordWriter writer = RecordWriter.open(path)) {
 *     for (Map<String, Tensor> row : rows) {
 *         writer.write(row);
 *     }
 *     writer.finish();
 * }
 * }</pre>
 *
 * <p>The file appears only when {@link #finish} succeeds. {@link #close} cannot tell whether an
 * exception cut the rows short, so it never publishes. Threads that share a writer take turns.
 */
public final class RecordWriter implements AutoCloseable {
    private final Path path;
    private final Handle handle;
    private boolean ended;

    private RecordWriter(Path path, long address) {
        this.path = path;
        this.handle = new Handle("the record writer", address, RecordWriter::free);
    }

    /** Starts a new file, which is compressed if its name ends in .gz, .zlib or .zz. */
    public static RecordWriter open(Path path) {
        return open(path, new RecordOptions());
    }

    /** As {@link #open(Path)}, with options. */
    public static RecordWriter open(Path path, RecordOptions options) {
        Objects.requireNonNull(options, "options");
        NativeLibrary.load();
        return new RecordWriter(path, open(Utf8.path(path), options));
    }

    /**
     * Appends an example with a feature for each tensor, flattened: whole numbers and booleans as
     * int64, other numbers as float32, and strings as bytes. One that is refused changes nothing.
     */
    public void write(Map<String, Tensor> features) {
        NamedTensors named = new NamedTensors(features);
        synchronized (this) {
            handle.run(writer -> add(writer, named));
        }
    }

    /** Puts the whole file in its place, and closes the writer. */
    public synchronized void finish() {
        try {
            handle.run(RecordWriter::finish);
        } finally {
            discard();
        }
    }

    /** Closes the writer, and leaves nothing behind. After {@link #finish}, it does nothing. */
    public synchronized void discard() {
        ended = true;
        handle.close();
    }

    /**
     * Discards a file that was not finished, and says so, lest it be lost in silence. If an
     * exception is leaving a try-with-resources block, that one reaches the caller, with this one
     * suppressed.
     *
     * @throws IllegalStateException if neither {@link #finish} nor {@link #discard} came first
     */
    @Override
    public synchronized void close() {
        if (!ended) {
            discard();
            throw new IllegalStateException(
                    path + " was not written, since its writer was closed before finish()");
        }
    }

    private static native long open(byte[] path, RecordOptions options);

    private static native void add(long writer, NamedTensors features);

    private static native void finish(long writer);

    private static native void free(long writer);
}
