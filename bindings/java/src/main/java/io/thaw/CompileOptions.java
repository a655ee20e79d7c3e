package io.thaw;

import java.util.Objects;
import java.util.function.Consumer;

/**
 * What to train for, and by which rule. Defaults differ between an encoder, which is trained on
 * text, and other models, which keep what Keras compiled them with. Each method changes this object
 * and returns it; a trainer does not see later changes.
 */
public final class CompileOptions implements Cloneable {
    /** THAW_DEFAULT: for a number whose 0 means something. */
    static final int DEFAULT = -1;

    // Read by C.
    private double weightDecay = DEFAULT;
    private double clipNorm = DEFAULT;
    private double dropout = DEFAULT;
    private int task;
    private int optimizer;
    private double learningRate;
    private double epsilon;
    private byte[] head;
    private byte[][] freeze;
    private int precision;
    private int maxTokens;
    int loss;
    long seed;

    int threads;
    Consumer<String> notices;

    /** Starts with nothing set. */
    public CompileOptions() {}

    /** Sets whether to classify, regress or tag; by default, as the examples show. */
    public CompileOptions task(Task task) {
        this.task = Codes.of(task);
        return this;
    }

    /** Sets the loss; by default the model's own, or else the one that fits the targets. */
    public CompileOptions loss(Loss loss) {
        this.loss = Codes.of(loss);
        return this;
    }

    /**
     * Sets the optimizer; by default AdamW for an encoder, and otherwise the model's own or Adam.
     */
    public CompileOptions optimizer(Optimizer optimizer) {
        this.optimizer = Codes.of(optimizer);
        return this;
    }

    /**
     * Sets the learning rate; by default 5e-5 for an encoder, otherwise the model's own or 0.001,
     * and 0.01 with SGD.
     */
    public CompileOptions learningRate(double rate) {
        this.learningRate = Codes.aboveZero(rate, "learningRate");
        return this;
    }

    /** Sets Adam's epsilon; by default 1e-7, or 1e-8 with AdamW. */
    public CompileOptions epsilon(double epsilon) {
        this.epsilon = Codes.aboveZero(epsilon, "epsilon");
        return this;
    }

    /**
     * Sets the decay of all weights but biases and norms; by default 0.01 with AdamW, or else 0.
     */
    public CompileOptions weightDecay(double decay) {
        this.weightDecay = Codes.zeroOrMore(decay, "weightDecay");
        return this;
    }

    /** Sets the norm that gradients are clipped to, where 0 is off; by default 1 for an encoder. */
    public CompileOptions clipNorm(double norm) {
        this.clipNorm = Codes.zeroOrMore(norm, "clipNorm");
        return this;
    }

    /**
     * Sets the dropout of an encoder and its usual head, where 0 is off; by default its own, or
     * 0.1.
     */
    public CompileOptions dropout(double rate) {
        this.dropout = Codes.zeroOrMore(rate, "dropout");
        return this;
    }

    /** Sets the layers before an encoder's output, as in {@code "768,relu,dropout:0.1"}. */
    public CompileOptions head(String layers) {
        this.head = Utf8.name(layers, "head");
        return this;
    }

    /** Sets globs on the names of weights that are not to change, as in {@code "*embeddings*"}. */
    public CompileOptions freeze(String... globs) {
        this.freeze = Utf8.names(globs, "a glob");
        return this;
    }

    /** Sets the precision of the matrix products, fp32 or bf16. The weights stay fp32. */
    public CompileOptions precision(Precision precision) {
        this.precision = Codes.of(precision);
        return this;
    }

    /** Sets the seed of new weights, dropout, shuffling and the split; by default 0. */
    public CompileOptions seed(long seed) {
        this.seed = seed;
        return this;
    }

    /** Sets where texts are cut, which the trained model stores; by default 128 tokens. */
    public CompileOptions maxTokens(int tokens) {
        this.maxTokens = Codes.positive(tokens, "maxTokens");
        return this;
    }

    /**
     * Sets the threads to train and predict on; by default, those that the model was loaded with.
     */
    public CompileOptions threads(int threads) {
        this.threads = Codes.positive(threads, "threads");
        return this;
    }

    /**
     * Sets who hears of a new head or a text cut; by default, whoever hears the model's notices.
     */
    public CompileOptions notices(Consumer<String> listener) {
        this.notices = Objects.requireNonNull(listener, "listener");
        return this;
    }

    CompileOptions copy() {
        try {
            return (CompileOptions) clone();
        } catch (CloneNotSupportedException e) {
            throw new AssertionError(e);
        }
    }
}
