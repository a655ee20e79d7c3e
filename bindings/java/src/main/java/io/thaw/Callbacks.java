package io.thaw;

import java.util.concurrent.CancellationException;
import java.util.function.Consumer;

/**
 * What C calls during a call, on the caller's thread. An exception from here stops the call and
 * reaches its caller.
 */
final class Callbacks {
    private final Consumer<String> notices;
    private final Progress progress;
    private final Consumer<TraceEvent> trace;

    /** Any may be null. Notices then go to the log. */
    Callbacks(Consumer<String> notices, Progress progress, Consumer<TraceEvent> trace) {
        this.notices = notices != null ? notices : new NoticeLog();
        this.progress = progress;
        this.trace = trace;
    }

    /** Throws if the thread is interrupted, and leaves it so. */
    void poll() {
        if (Thread.currentThread().isInterrupted()) {
            throw new CancellationException("the thread was interrupted");
        }
    }

    private void notice(byte[] message) {
        notices.accept(Utf8.decode(message));
    }

    private void progress(byte[] what, long done, long total) {
        if (progress != null) {
            progress.update(Utf8.decode(what), done, total);
        }
    }

    private void trace(
            byte[] name,
            byte[] op,
            int dtype,
            long[] shape,
            double min,
            double max,
            boolean finite,
            double seconds) {
        if (trace != null) {
            TensorSpec spec = new TensorSpec(DType.ofCode(dtype), shape);
            trace.accept(
                    new TraceEvent(
                            Utf8.decode(name), Utf8.decode(op), spec, min, max, finite, seconds));
        }
    }
}
