package io.thaw;

import java.nio.file.Path;
import java.util.Iterator;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Reads a TFRecord file of {@code tf.train.Example}s once, in constant memory. An example is its
 * features in the order of their names, each a vector of int64, float32 or strings. Checksums are
 * verified: a file that is damaged or cut short is a {@link ThawException} from the iterator.
 */
public final class RecordReader implements Iterable<Map<String, Tensor>>, AutoCloseable {
    private final Handle handle;
    private final AtomicBoolean iterated = new AtomicBoolean();

    private RecordReader(long address) {
        handle = new Handle("the record reader", address, RecordReader::free);
    }

    /** Opens a file or a pipe. Compression is told from the content. */
    public static RecordReader open(Path path) {
        NativeLibrary.load();
        return new RecordReader(open(Utf8.path(path)));
    }

    /**
     * Returns the one iterator over the examples.
     *
     * @throws IllegalStateException if it was asked for before
     */
    @Override
    public Iterator<Map<String, Tensor>> iterator() {
        if (iterated.getAndSet(true)) {
            throw new IllegalStateException("records are read only once; open the file again");
        }
        return new Cursor();
    }

    /** Closes the file. The examples that were read stay usable. */
    @Override
    public void close() {
        handle.close();
    }

    private final class Cursor implements Iterator<Map<String, Tensor>> {
        private Map<String, Tensor> ahead;
        private boolean ended;
        private ThawException failure; // Kept, so that a damaged file never seems to end well.

        @Override
        public synchronized boolean hasNext() {
            if (failure != null) {
                throw failure;
            }
            if (ahead == null && !ended) {
                try {
                    ahead = handle.call(RecordReader::next);
                } catch (ThawException e) {
                    failure = e;
                    throw e;
                }
                ended = ahead == null;
            }
            return !ended;
        }

        @Override
        public synchronized Map<String, Tensor> next() {
            if (!hasNext()) {
                throw new NoSuchElementException();
            }
            Map<String, Tensor> example = ahead;
            ahead = null;
            return example;
        }
    }

    private static native long open(byte[] path);

    private static native Map<String, Tensor> next(long records);

    private static native void free(long records);
}
