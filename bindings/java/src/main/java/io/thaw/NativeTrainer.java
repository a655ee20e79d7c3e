package io.thaw;

import java.util.function.LongConsumer;

/** A thaw_trainer, with the models that it lends. For one thread at a time, but for its memory. */
final class NativeTrainer {
    private final Handle handle;
    private final Model source; // A hold of its own, which keeps the trainer's memory counted.
    private Model current;
    private boolean midCall;

    /** The models that it gives have those threads and callbacks. */
    NativeTrainer(Model model, CompileOptions options, int threads, Callbacks callbacks) {
        long address = model.handle.call(open -> compile(open, options, threads));
        handle = new Handle("the trainer", address, NativeTrainer::free);
        source = model.derive(handle.call(NativeTrainer::model), threads, callbacks);
    }

    History fit(long examples, long eval, FitOptions options, Callbacks callbacks) {
        Fit fit = new Fit(event -> betweenSteps(event, options));
        dropCurrent();
        call(trainer -> fit(trainer, examples, eval, options, fit, callbacks));
        return fit.history();
    }

    private boolean betweenSteps(FitEvent event, FitOptions options) {
        midCall = false;
        try {
            options.listeners.accept(event);
            return options.stop.test(event);
        } finally {
            midCall = true;
            dropCurrent();
        }
    }

    void checkResult(
            long examples, long eval, FitOptions options, byte[] path, Callbacks callbacks) {
        call(trainer -> checkResult(trainer, examples, eval, options, path, callbacks));
    }

    void save(byte[] path, SaveOptions options, Callbacks callbacks) {
        call(trainer -> save(trainer, path, options, callbacks));
    }

    /** Returns a model with a copy of the weights, for the caller to close. */
    Model model() {
        checkSettled();
        return source.derive(handle.call(NativeTrainer::model), source.threads(), source.callbacks);
    }

    /** Lends such a model, which is kept until the weights change. */
    Model current() {
        checkSettled();
        if (current == null) {
            current = model();
        }
        return current;
    }

    private void dropCurrent() {
        if (current != null) {
            current.close();
            current = null;
        }
    }

    private void call(LongConsumer body) {
        checkSettled();
        midCall = true;
        try {
            handle.run(body);
        } finally {
            midCall = false;
        }
    }

    /** The library takes calls from a step's callback, but not from a notice's. */
    private void checkSettled() {
        if (midCall) {
            throw new IllegalStateException(
                    "a trainer cannot be used from a listener of its own notices");
        }
    }

    Memory memory() {
        return source.memory();
    }

    void close() {
        dropCurrent();
        handle.close();
        source.close();
    }

    private static native long compile(long model, CompileOptions options, int threads);

    private static native void fit(
            long trainer,
            long examples,
            long eval,
            FitOptions options,
            Fit fit,
            Callbacks callbacks);

    private static native void checkResult(
            long trainer,
            long examples,
            long eval,
            FitOptions options,
            byte[] path,
            Callbacks callbacks);

    private static native long model(long trainer);

    private static native void save(
            long trainer, byte[] path, SaveOptions options, Callbacks callbacks);

    private static native void free(long trainer);
}
