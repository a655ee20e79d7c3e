package io.thaw;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.Objects;
import java.util.function.Consumer;

/**
 * The command's shared options, for {@link Model#load(String, LoadOptions)}. What is not set is
 * left to the model. Each method changes this object and returns it; a loaded model does not see
 * later changes.
 *
 * <p>Listeners run on the thread of the call that they hear of, so those of a shared model must be
 * thread-safe. An exception from one stops that call, and reaches its caller.
 */
public final class LoadOptions implements Cloneable {
    // Read by C.
    private byte[] vocab;
    private byte[] labels;
    private byte[] vocabEncoding;
    private byte[] labelsEncoding;
    private byte[] idsInput;
    private byte[] maskInput;
    private byte[] segmentsInput;
    private byte[] signature;
    private byte[] tags;
    private byte[] base;
    private byte[] weights;
    private byte[] repository;
    private byte[][] outputs;
    private int task;
    private int pooling;
    private int casing;
    private int precision;
    private int maxTokens;
    private long maxMemory;

    byte[] vocabContent;
    byte[] labelsContent;
    int threads;
    Consumer<String> notices;
    Progress progress;
    Consumer<TraceEvent> trace;
    Consumer<Stats> stats;

    /** Starts with nothing set. */
    public LoadOptions() {}

    /** Sets the vocabulary: a {@code vocab.txt} or a {@code tokenizer.json}. */
    public LoadOptions vocab(Path file) {
        this.vocab = Utf8.path(file);
        vocabContent = null;
        return this;
    }

    /** As {@link #vocab(Path)}. */
    public LoadOptions vocab(String file) {
        this.vocab = Utf8.name(file, "vocab");
        vocabContent = null;
        return this;
    }

    /** As {@link #vocab(Path)}, from a stream, which is read now and is not closed. */
    public LoadOptions vocab(InputStream stream) {
        vocabContent = readAll(stream);
        return this;
    }

    /** Sets the file of labels, one a line. */
    public LoadOptions labels(Path file) {
        this.labels = Utf8.path(file);
        labelsContent = null;
        return this;
    }

    /** As {@link #labels(Path)}. */
    public LoadOptions labels(String file) {
        this.labels = Utf8.name(file, "labels");
        labelsContent = null;
        return this;
    }

    /** As {@link #labels(Path)}, from a stream, which is read now and is not closed. */
    public LoadOptions labels(InputStream stream) {
        labelsContent = readAll(stream);
        return this;
    }

    /** Sets the encoding of the vocabulary's file; by default UTF-8. */
    public LoadOptions vocabEncoding(Charset encoding) {
        this.vocabEncoding = Utf8.name(encoding.name(), "vocabEncoding");
        return this;
    }

    /** Sets the encoding of the file of labels; by default UTF-8. */
    public LoadOptions labelsEncoding(Charset encoding) {
        this.labelsEncoding = Utf8.name(encoding.name(), "labelsEncoding");
        return this;
    }

    /** Sets the model that a checkpoint was trained from, for its config and vocabulary. */
    public LoadOptions base(Path model) {
        this.base = Utf8.path(model);
        return this;
    }

    /** As {@link #base(Path)}, or by any other name that {@link Model#load(String)} takes. */
    public LoadOptions base(String model) {
        this.base = Utf8.name(model, "base");
        return this;
    }

    /** Sets a model or checkpoint whose weights take the place of this one's, by name. */
    public LoadOptions weights(Path model) {
        this.weights = Utf8.path(model);
        return this;
    }

    /** As {@link #weights(Path)}, or by any other name that {@link Model#load(String)} takes. */
    public LoadOptions weights(String model) {
        this.weights = Utf8.name(model, "weights");
        return this;
    }

    /** Sets the folder in which {@code NAME} and {@code NAME@VERSION} are found. */
    public LoadOptions repository(Path folder) {
        this.repository = Utf8.path(folder);
        return this;
    }

    /** As {@link #repository(Path)}. */
    public LoadOptions repository(String folder) {
        this.repository = Utf8.name(folder, "repository");
        return this;
    }

    /** Sets what to do with text; by default, what the model's head is for. */
    public LoadOptions task(Task task) {
        this.task = Codes.of(task);
        return this;
    }

    /** Sets how to make one vector of a text's token vectors, and so the task to embed. */
    public LoadOptions pooling(Pooling pooling) {
        this.pooling = Codes.of(pooling);
        return this;
    }

    /** Sets whether the tokenizer lowers the case and strips accents. */
    public LoadOptions casing(Casing casing) {
        this.casing = Codes.of(casing);
        return this;
    }

    /** Names the input that takes token ids. */
    public LoadOptions idsInput(String name) {
        this.idsInput = Utf8.name(name, "idsInput");
        return this;
    }

    /** Names the input that takes the attention mask. */
    public LoadOptions maskInput(String name) {
        this.maskInput = Utf8.name(name, "maskInput");
        return this;
    }

    /** Names the input that takes segment ids. */
    public LoadOptions segmentsInput(String name) {
        this.segmentsInput = Utf8.name(name, "segmentsInput");
        return this;
    }

    /** Names the tensors to take as the model's outputs. */
    public LoadOptions outputs(String... names) {
        this.outputs = Utf8.names(names, "an output's name");
        return this;
    }

    /**
     * Chooses one of {@link Model#signatures}; by default the only one, or {@code serving_default}.
     */
    public LoadOptions signature(String name) {
        this.signature = Utf8.name(name, "signature");
        return this;
    }

    /** Chooses a SavedModel's graph; by default the only one, or the one tagged {@code serve}. */
    public LoadOptions tags(String... tags) {
        this.tags = Utf8.name(String.join(",", tags), "a tag");
        return this;
    }

    /** Sets the length that text is cut or windowed to, special tokens included. */
    public LoadOptions maxTokens(int tokens) {
        this.maxTokens = Codes.positive(tokens, "maxTokens");
        return this;
    }

    /** Sets the precision; by default what a {@code .thaw} file was stored in, or else fp32. */
    public LoadOptions precision(Precision precision) {
        this.precision = Codes.of(precision);
        return this;
    }

    /** Sets the threads that one call may use; by default, the cores that the process may use. */
    public LoadOptions threads(int threads) {
        this.threads = Codes.positive(threads, "threads");
        return this;
    }

    /**
     * Caps the native memory of the model and all its calls together. A call that would pass it
     * fails with {@link ThawException.Kind#MEMORY}, and states its need.
     */
    public LoadOptions maxMemory(long bytes) {
        if (bytes < 1) {
            throw new IllegalArgumentException("maxMemory must be at least 1, not " + bytes);
        }
        this.maxMemory = bytes;
        return this;
    }

    /**
     * Sets who hears of a guess made or a text cut. By default these go to the {@code
     * java.util.logging} logger {@code io.thaw}.
     */
    public LoadOptions notices(Consumer<String> listener) {
        this.notices = Objects.requireNonNull(listener, "listener");
        return this;
    }

    /** Sets who hears how many bytes of a download are in. */
    public LoadOptions progress(Progress listener) {
        this.progress = Objects.requireNonNull(listener, "listener");
        return this;
    }

    /** Sets who hears of each op's output, which slows the model. */
    public LoadOptions trace(Consumer<TraceEvent> listener) {
        this.trace = Objects.requireNonNull(listener, "listener");
        return this;
    }

    /** Sets who hears what each call cost. {@link Model#stats} has the sum in any case. */
    public LoadOptions stats(Consumer<Stats> listener) {
        this.stats = Objects.requireNonNull(listener, "listener");
        return this;
    }

    private static byte[] readAll(InputStream stream) {
        Objects.requireNonNull(stream, Opener.NO_STREAM);
        ByteArrayOutputStream content = new ByteArrayOutputStream();
        byte[] piece = new byte[8192];
        try {
            for (int size = stream.read(piece); size >= 0; size = stream.read(piece)) {
                content.write(piece, 0, size);
            }
        } catch (IOException e) {
            throw new ThawException(ThawException.Kind.IO, "cannot read the stream: " + e, e);
        }
        return content.toByteArray();
    }

    LoadOptions copy() {
        try {
            return (LoadOptions) clone();
        } catch (CloneNotSupportedException e) {
            throw new AssertionError(e);
        }
    }

    Callbacks callbacks() {
        return new Callbacks(notices, progress, trace);
    }
}
