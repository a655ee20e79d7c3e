package io.thaw;

import java.util.concurrent.CancellationException;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/**
 * What C calls during a call, on the caller's thread. An exception from here stops the call and
 * reaches its caller.
 */
final class Callbacks {
    private final Consumer<String> notices;
    private final Progress progress;
    private final Consumer<TraceEvent> trace;
    private final BooleanSupplier closed;

    /** Any may be null. Notices then go to the log. */
    Callbacks(Consumer<String> notices, Progress progress, Consumer<TraceEvent> trace) {
        this(notices, progress, trace, () -> false);
    }

    private Callbacks(
            Consumer<String> notices,
            Progress progress,
            Consumer<TraceEvent> trace,
            BooleanSupplier closed) {
        this.closed = closed;
        this.notices = notices != null ? notices : new NoticeLog();
        this.progress = progress;
        this.trace = trace;
    }

    /** Null keeps these notices. */
    Callbacks withNotices(Consumer<String> listener) {
        return listener != null ? new Callbacks(listener, progress, trace, closed) : this;
    }

    Callbacks withProgress(Progress listener) {
        return new Callbacks(notices, listener, trace, closed);
    }

    /** For the calls of a trainer, which end when it is closed. */
    Callbacks cancelledBy(BooleanSupplier trainerClosed) {
        return new Callbacks(notices, progress, trace, trainerClosed);
    }

    /** Throws if the call is to end. A thread that is interrupted stays so. */
    void poll() {
        if (closed.getAsBoolean()) {
            throw new CancellationException("the trainer was closed");
        }
        if (Thread.currentThread().isInterrupted()) {
            throw new CancellationException("the thread was interrupted");
        }
    }

    private void notice(byte[] message) {
        notices.accept(Flags.explain(Utf8.decode(message)));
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
