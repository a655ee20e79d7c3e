package io.thaw;

import java.io.InputStream;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.LongFunction;

/**
 * A trained model, of any format that thaw reads.
 *
 * <pre>{@code
 * try (Model model = Model.load("hf:dslim/bert-base-NER")) {
 *     for (Entity entity : model.predict("Ada Lovelace was born in London.").entities()) {
 *         System.out.println(entity.label() + ": " + entity.text());
 *     }
 * }
 * }</pre>
 *
 * <p>A model never changes, and any number of threads may use it at once: load it once and share
 * it. Its weights lie outside the Java heap, and are read when first needed, so its files must not
 * be written to while it is open.
 *
 * <p>A bad model, file or input is a {@link ThawException}. Interrupting a thread ends its call
 * with a {@link java.util.concurrent.CancellationException}, and leaves the thread interrupted.
 * Either way the model stays usable.
 */
public final class Model implements AutoCloseable {
    final Handle handle;
    final Callbacks callbacks;
    private final NativeModel core;
    private final Consumer<Stats> statsListener;
    private volatile Description description;

    /** Takes over a thaw_model. Of the options, only the threads and the listeners still matter. */
    Model(long address, LoadOptions options) {
        this(
                address,
                new NativeModel(address, options.threads, options.trace != null, new Object()),
                options.callbacks(),
                options.stats);
    }

    private Model(
            long address, NativeModel core, Callbacks callbacks, Consumer<Stats> statsListener) {
        this.core = core;
        this.handle = new Handle("the model", address, ignored -> core.free());
        this.callbacks = callbacks;
        this.statsListener = statsListener;
    }

    /** Takes over a thaw_model that was built on this one or trained from it. */
    Model derive(long address, int threads, Callbacks callbacks) {
        NativeModel derived = new NativeModel(address, threads, core.traced, core.account);
        return new Model(address, derived, callbacks, statsListener);
    }

    int threads() {
        return core.threads;
    }

    /**
     * Opens whatever the command takes: a file, a folder, its archive, {@code
     * hf:OWNER/NAME[@REVISION]}, or a name in the repository. The format is told from the content.
     */
    public static Model load(String name) {
        return load(name, new LoadOptions());
    }

    /** As {@link #load(String)}, with options. */
    public static Model load(String name, LoadOptions options) {
        return open(Utf8.name(name, "the model's name"), options);
    }

    /** Opens a file, a folder, its archive, or a checkpoint by its prefix. */
    public static Model load(Path path) {
        return load(path, new LoadOptions());
    }

    /** As {@link #load(Path)}, with options. */
    public static Model load(Path path, LoadOptions options) {
        return open(Utf8.path(path), options);
    }

    /**
     * Opens a model that is one file or an archive, such as a resource on the class path. The
     * stream is copied to a temporary file, not to the heap, and is not closed.
     */
    public static Model load(InputStream stream) {
        return load(stream, new LoadOptions());
    }

    /** As {@link #load(InputStream)}, with options. */
    public static Model load(InputStream stream, LoadOptions options) {
        return new Model(Opener.open(stream, options, NativeModel::open), options);
    }

    private static Model open(byte[] name, LoadOptions options) {
        return new Model(Opener.open(name, options, NativeModel::open), options);
    }

    /**
     * Does now what the first call would: compiles the model, and reads its weights. So a model
     * that cannot run fails here. Returns this model.
     */
    public Model prepare() {
        return withSession(
                session -> {
                    Session.prepare(session, callbacks);
                    return this;
                });
    }

    /** Does the model's task on one text. */
    public Prediction predict(String text) {
        return predict(Collections.singletonList(text)).get(0);
    }

    /** Does the model's task on a pair of texts, or on a question and its context. */
    public Prediction predict(String text, String pair) {
        return predict(Collections.singletonList(text), Collections.singletonList(pair)).get(0);
    }

    /**
     * Does the model's task on each text, which is faster than one by one and gives the same
     * answers. Text longer than the model takes is read in windows for tagging and answering, and
     * is otherwise cut, with a notice.
     */
    public List<Prediction> predict(List<String> texts) {
        return predict(new Batch(texts, null));
    }

    /** As {@link #predict(List)}, on each text with the pair or context of the same index. */
    public List<Prediction> predict(List<String> texts, List<String> pairs) {
        return predict(new Batch(texts, Objects.requireNonNull(pairs, "pairs")));
    }

    private List<Prediction> predict(Batch batch) {
        return withSession(
                session -> {
                    Session.predict(session, batch, callbacks);
                    return batch.predictions();
                });
    }

    /**
     * Computes the tensors named in {@code outputs}, or with none the model's own, and returns them
     * in that order. Any named tensor of the graph may be fed or fetched. An input of another
     * numeric type than the model's is converted, unless that would change a whole number or drop a
     * fraction.
     */
    public Map<String, Tensor> run(Map<String, Tensor> inputs, String... outputs) {
        return run(null, inputs, outputs);
    }

    /**
     * As {@link #run(Map, String...)}, for any of the model's {@link #signatures}. They all share
     * its weights.
     */
    public Map<String, Tensor> runSignature(
            String signature, Map<String, Tensor> inputs, String... outputs) {
        return run(Utf8.name(signature, "the signature"), inputs, outputs);
    }

    private Map<String, Tensor> run(
            byte[] signature, Map<String, Tensor> inputs, String[] outputs) {
        NamedTensors fed = new NamedTensors(inputs);
        byte[][] names = Utf8.names(outputs, "an output's name");
        return withSession(session -> Session.run(session, signature, fed, names, callbacks));
    }

    /** As {@link #compile(CompileOptions)}, with the defaults. */
    public Trainer compile() {
        return compile(new CompileOptions());
    }

    /**
     * Makes a trainer, which has its own copy of the weights. This model never changes, and may be
     * closed.
     */
    public Trainer compile(CompileOptions options) {
        return new Trainer(this, options);
    }

    /** Scores the model on labelled examples. A label that it does not have is an error. */
    public Evaluation evaluate(Examples examples) {
        return evaluate(examples, new EvaluateOptions());
    }

    /** As {@link #evaluate(Examples)}, with options. */
    public Evaluation evaluate(Examples examples, EvaluateOptions options) {
        return handle.call(
                address -> {
                    try (NativeExamples held = examples.gather(true, callbacks)) {
                        return Evaluation.of(this, held, options, 0, callbacks);
                    }
                });
    }

    /** Makes a call with the address of a thaw_session that no other thread is using. */
    <T> T withSession(LongFunction<T> body) {
        return handle.call(
                address -> {
                    callbacks.poll();
                    try {
                        return borrowSession(body);
                    } catch (ThawException e) {
                        // The buffers of idle sessions count against the cap, but can go.
                        if (e.kind() == ThawException.Kind.MEMORY && core.freeIdleSessions()) {
                            return borrowSession(body);
                        }
                        throw e;
                    }
                });
    }

    private <T> T borrowSession(LongFunction<T> body) {
        Session session = core.borrow();
        T result;
        Stats cost;
        try {
            result = body.apply(session.address);
            cost = session.takeStats();
        } catch (RuntimeException | Error e) {
            session.free();
            throw e;
        }
        core.giveBack(session);
        core.count(cost);
        if (statsListener != null) {
            statsListener.accept(cost);
        }
        return result;
    }

    /** Returns what {@code predict} does, or nothing if the model does not take text. */
    public Optional<Task> task() {
        return description().task();
    }

    /** Returns the labels, in the order of the model's scores; empty if it has none. */
    public List<String> labels() {
        return description().strings("labels");
    }

    /** Returns the names that {@link LoadOptions#signature} and {@link #runSignature} take. */
    public List<String> signatures() {
        return description().strings("signatures");
    }

    /** Returns the inputs by name. */
    public Map<String, TensorSpec> inputs() {
        return description().specs("inputs");
    }

    /** Returns the model's own outputs by name. */
    public Map<String, TensorSpec> outputs() {
        return description().specs("outputs");
    }

    private Description description() {
        return handle.call(
                address -> {
                    if (description == null) {
                        description =
                                new Description(Utf8.decode(NativeModel.inspect(address, null)));
                    }
                    return description;
                });
    }

    /**
     * Describes the model as the JSON of {@code thaw inspect --json}, even if it cannot run, and
     * without reading its weights. That includes the memory it will need.
     */
    public String inspect() {
        return inspect(new InspectOptions());
    }

    /** As {@link #inspect()}, with options. */
    public String inspect(InspectOptions options) {
        Objects.requireNonNull(options, "options");
        return Utf8.decode(handle.call(address -> NativeModel.inspect(address, options)));
    }

    /** Compares two models' tensors by name, and returns the JSON of {@code thaw diff --json}. */
    public String diff(Model other) {
        return Utf8.decode(handle.call(a -> other.handle.call(b -> NativeModel.diff(a, b))));
    }

    /**
     * Writes the model as one new {@code .thaw} file, with its vocabulary, labels and settings. The
     * file appears whole or not at all.
     */
    public void save(Path path) {
        save(path, new SaveOptions());
    }

    /** As {@link #save(Path)}, in another format or over an existing file. */
    public void save(Path path, SaveOptions options) {
        Objects.requireNonNull(options, "options");
        byte[] out = Utf8.path(path);
        callbacks.poll();
        handle.run(address -> NativeModel.save(address, out, options, callbacks));
    }

    /** Returns the native memory that the model and its calls hold now. */
    public Memory memory() {
        return handle.call(address -> core.memory());
    }

    /** Returns what the calls that have succeeded cost together. */
    public Stats stats() {
        return handle.call(address -> core.stats());
    }

    /**
     * Frees the model. If calls are under way, they finish, and the freeing waits for the last of
     * them; this method itself never blocks. Later calls throw {@link IllegalStateException}.
     * Closing again does nothing.
     */
    @Override
    public void close() {
        handle.close();
    }
}
