package io.thaw;

import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * A model in training: its own, changing copy of the weights, and its optimizer's state. It comes
 * from {@link Model#compile}, or is a {@link Sequential}.
 *
 * <pre>{@code
 * try (Model encoder = Model.load("hf:distilbert/distilbert-base-uncased");
 *         Trainer trainer = encoder.compile()) {
 *     trainer.fit(Examples.file(Paths.get("reviews.csv")));
 *     trainer.save(Paths.get("reviews.thaw"));
 * }
 * }</pre>
 *
 * <p>A trainer is for one thread at a time: a call from another meanwhile is an {@link
 * IllegalStateException}, except for {@link #memory} and {@link #close}. To serve many threads,
 * take its {@link #model}.
 *
 * <p>Interrupting a fit's thread, or closing its trainer, ends it with a {@link
 * java.util.concurrent.CancellationException}. After any exception, the weights are those of the
 * last whole step.
 */
public class Trainer implements AutoCloseable {
    private final Turns turns = new Turns("the trainer", this::release);

    /** Held to replace the core, and to read its memory. */
    private final Object coreLock = new Object();

    private NativeTrainer core; // Null while there are only layers.
    private Layers layers;
    private Callbacks inherited = new Callbacks(null, null, null);
    private int inheritedThreads;
    private CompileOptions compiled = new CompileOptions();
    private boolean fitting;

    Trainer(Model model, CompileOptions options) {
        inheritFrom(model);
        start(model, options.copy());
    }

    Trainer(Layers layers) {
        this.layers = layers;
    }

    /** As {@link #compile(CompileOptions)}, with just these two set. */
    public void compile(Optimizer optimizer, Loss loss) {
        compile(new CompileOptions().optimizer(optimizer).loss(loss));
    }

    /**
     * Replaces all the options. As in Keras, the weights stay and the optimizer starts afresh, so a
     * model can be fitted first with some layers frozen and then with none.
     */
    public void compile(CompileOptions options) {
        CompileOptions kept = options.copy();
        turns.run(
                () -> {
                    checkNotFitting();
                    if (core == null) {
                        compiled = kept;
                        return;
                    }
                    try (Model model = core.model()) {
                        start(model, kept);
                    }
                });
    }

    /** As {@link #fit(Examples, FitOptions)}, with the defaults. */
    public History fit(Examples examples) {
        return fit(examples, new FitOptions());
    }

    /**
     * Trains. The first fit settles the task, the labels and an encoder's head. A later one goes on
     * with the weights and the optimizer's state, on a schedule of its own. The same model,
     * examples and options give the same weights, on any number of threads.
     */
    public History fit(Examples examples, FitOptions options) {
        return withExamples(
                examples,
                options,
                (held, eval, callbacks) -> core.fit(held, eval, options, callbacks));
    }

    /** Trains on {@link Examples#of(Iterable)}. */
    public History fit(Iterable<Example> examples) {
        return fit(Examples.of(examples));
    }

    /** Trains on {@link Examples#of(Iterable)}, with options. */
    public History fit(Iterable<Example> examples, FitOptions options) {
        return fit(Examples.of(examples), options);
    }

    /** Trains on {@link Examples#of(Tensor, Tensor)}. */
    public History fit(Tensor inputs, Tensor targets) {
        return fit(Examples.of(inputs, targets));
    }

    /** Trains on {@link Examples#of(Tensor, Tensor)}, with options. */
    public History fit(Tensor inputs, Tensor targets, FitOptions options) {
        return fit(Examples.of(inputs, targets), options);
    }

    /**
     * For a program that was killed, and finds its result but no checkpoint. Returns if the file
     * was saved at the end of that very fit, which must have had a {@link FitOptions#checkpoint}.
     * It does not train.
     *
     * @throws ThawException of the kind {@code DATA}, with what differs, for any other model
     */
    public void checkResult(Examples examples, FitOptions options, Path result) {
        byte[] path = Utf8.path(result);
        withExamples(
                examples,
                options,
                (held, eval, callbacks) -> {
                    core.checkResult(held, eval, options, path, callbacks);
                    return null;
                });
    }

    /** Scores the weights as they are now. */
    public Evaluation evaluate(Examples examples) {
        return evaluate(examples, new EvaluateOptions());
    }

    /** As {@link #evaluate(Examples)}, with options. */
    public Evaluation evaluate(Examples examples, EvaluateOptions options) {
        return turns.take(
                () -> {
                    Callbacks callbacks = callbacks();
                    try (NativeExamples held = examples.gather(true, callbacks)) {
                        return Evaluation.of(
                                built(null, held).current(),
                                held,
                                options,
                                compiled.loss,
                                callbacks);
                    }
                });
    }

    /** Scores the weights on {@link Examples#of(Iterable)}. */
    public Evaluation evaluate(Iterable<Example> examples) {
        return evaluate(Examples.of(examples));
    }

    /** Scores the weights on {@link Examples#of(Tensor, Tensor)}. */
    public Evaluation evaluate(Tensor inputs, Tensor targets) {
        return evaluate(Examples.of(inputs, targets));
    }

    /**
     * Gives the output for each row of {@code inputs}, of a model with one input and one output.
     */
    public Tensor predict(Tensor inputs) {
        long[] shape = inputs.shape();
        long[] row = Arrays.copyOfRange(shape, Math.min(1, shape.length), shape.length);
        return turns.take(() -> new RowRunner(built(row, null).current()).run(inputs));
    }

    /** As {@link Model#predict(String)}, with the weights as they are now. */
    public Prediction predict(String text) {
        return turns.take(() -> built().current().predict(text));
    }

    /** As {@link Model#predict(List)}, with the weights as they are now. */
    public List<Prediction> predict(List<String> texts) {
        return turns.take(() -> built().current().predict(texts));
    }

    /**
     * Returns a new model with a copy of the weights as they are now, for the caller to close. It
     * outlives the trainer, and later training does not change it.
     */
    public Model model() {
        return turns.take(() -> built().model());
    }

    /** As {@link Model#save(Path)}, with the weights as they are now, and no copy of them. */
    public void save(Path path) {
        save(path, new SaveOptions());
    }

    /** As {@link #save(Path)}, in another format or over an existing file. */
    public void save(Path path, SaveOptions options) {
        Objects.requireNonNull(options, "options");
        byte[] out = Utf8.path(path);
        turns.run(
                () -> {
                    Callbacks callbacks = callbacks();
                    callbacks.poll();
                    built().save(out, options, callbacks);
                });
    }

    /**
     * Returns the native memory held now. A model, its trainers and the models that they give share
     * one count, and one {@link LoadOptions#maxMemory cap}.
     */
    public Memory memory() {
        synchronized (coreLock) {
            turns.checkOpen();
            return core != null ? core.memory() : new Memory(0, 0, 0, 0);
        }
    }

    /**
     * Frees the trainer, from any thread and without blocking. A fit, an evaluation or a save under
     * way is cancelled, and the freeing waits for it to end. Closing again does nothing.
     */
    @Override
    public void close() {
        turns.close();
    }

    void changeLayers(Consumer<Layers> change) {
        turns.run(
                () -> {
                    if (layers == null) {
                        throw new IllegalStateException(
                                "the model has its weights, so its layers are settled");
                    }
                    change.accept(layers);
                    if (layers.encoder != null) {
                        inheritFrom(layers.encoder);
                    }
                });
    }

    private interface FitCall<T> {
        T call(long examples, long eval, Callbacks callbacks);
    }

    private <T> T withExamples(Examples examples, FitOptions options, FitCall<T> body) {
        return asOnlyFit(
                () -> {
                    Callbacks callbacks = callbacks();
                    Examples eval = options.eval;
                    try (NativeExamples held = examples.gather(false, callbacks);
                            NativeExamples heldOut =
                                    eval == null ? null : eval.gather(true, callbacks)) {
                        built(null, held);
                        return body.call(
                                held.address, heldOut == null ? 0 : heldOut.address, callbacks);
                    }
                });
    }

    private <T> T asOnlyFit(Supplier<T> body) {
        return turns.take(
                () -> {
                    checkNotFitting();
                    fitting = true;
                    try {
                        return body.get();
                    } finally {
                        fitting = false;
                    }
                });
    }

    private void checkNotFitting() {
        if (fitting) {
            throw new IllegalStateException(
                    "a trainer cannot be fitted or compiled during its own fit");
        }
    }

    private NativeTrainer built() {
        return built(null, null);
    }

    /**
     * Makes the weights if there are only layers, for an input of that shape or of those examples.
     */
    private NativeTrainer built(long[] shape, NativeExamples examples) {
        if (core == null) {
            try (Model model = layers.build(shape, examples, compiled.seed)) {
                start(model, compiled);
            }
            layers.close();
            layers = null;
        }
        return core;
    }

    private void start(Model model, CompileOptions options) {
        int threads = options.threads > 0 ? options.threads : inheritedThreads;
        replaceCore(
                new NativeTrainer(model, options, threads, inherited.withNotices(options.notices)));
        compiled = options;
    }

    private void replaceCore(NativeTrainer next) {
        NativeTrainer last = core;
        synchronized (coreLock) {
            core = next;
        }
        if (last != null) {
            last.close();
        }
    }

    private void inheritFrom(Model model) {
        inherited = model.callbacks;
        inheritedThreads = model.threads();
    }

    private Callbacks callbacks() {
        return inherited.withNotices(compiled.notices).cancelledBy(turns::isClosed);
    }

    private void release() {
        replaceCore(null);
        if (layers != null) {
            layers.close();
        }
    }
}
