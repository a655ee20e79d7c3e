package io.thaw;

import java.util.Objects;

/**
 * A layer of a {@link Sequential} model, with Keras's meaning and defaults. Channels come last.
 *
 * <p>The static methods take what a kind of layer needs. The others set what it may have, change
 * this object and return it; {@link Sequential#add} refuses a setting that the kind lacks.
 */
public final class Layer {
    /** In the order of thaw_layer_kind. */
    private enum Kind {
        ENCODER,
        DENSE,
        FLATTEN,
        DROPOUT,
        ACTIVATION,
        EMBEDDING,
        CONV_1D,
        CONV_2D,
        MAX_POOLING_1D,
        MAX_POOLING_2D,
        AVERAGE_POOLING_1D,
        AVERAGE_POOLING_2D,
        GLOBAL_MAX_POOLING_1D,
        GLOBAL_MAX_POOLING_2D,
        GLOBAL_AVERAGE_POOLING_1D,
        GLOBAL_AVERAGE_POOLING_2D,
        BATCH_NORMALIZATION,
        LAYER_NORMALIZATION,
        RESCALING
    }

    // Read by C.
    private final int kind;
    private byte[] name;
    private int units;
    private byte[] activation;
    private boolean noBias;
    private int vocabulary;
    private int firstWindow;
    private int secondWindow;
    private int firstStride;
    private int secondStride;
    private boolean samePadding;
    private double rate;
    private double epsilon;
    private double momentum;
    private double scale;
    private double offset;
    private boolean perToken;

    Model encoder;

    private Layer(Kind kind) {
        this.kind = Codes.of(kind);
    }

    /**
     * Makes a first layer of a BERT-class model, without its heads, that gives one vector for each
     * text. The model may be closed once the layer has been added.
     */
    public static Layer encoder(Model model) {
        Layer layer = new Layer(Kind.ENCODER);
        layer.encoder = Objects.requireNonNull(model, "model");
        return layer;
    }

    /** Makes a fully connected layer. */
    public static Layer dense(int units) {
        return new Layer(Kind.DENSE).units(units);
    }

    /** Makes a fully connected layer with an {@link #activation(String) activation}. */
    public static Layer dense(int units, String activation) {
        return dense(units).activation(activation);
    }

    /** Makes a layer that joins all axes but the batch. */
    public static Layer flatten() {
        return new Layer(Kind.FLATTEN);
    }

    /** Makes a layer that zeroes that share of its input during training. */
    public static Layer dropout(double rate) {
        Layer layer = new Layer(Kind.DROPOUT);
        layer.rate = rate;
        return layer;
    }

    /**
     * Makes Keras's {@code Activation}: a layer that is only that {@link #activation(String)
     * function}.
     */
    public static Layer activate(String activation) {
        return new Layer(Kind.ACTIVATION).activation(activation);
    }

    /**
     * Makes a first layer that gives a vector of {@code units} for each id below {@code
     * vocabulary}.
     */
    public static Layer embedding(int vocabulary, int units) {
        Layer layer = new Layer(Kind.EMBEDDING).units(units);
        layer.vocabulary = Codes.positive(vocabulary, "vocabulary");
        return layer;
    }

    /** Makes a convolution along one axis. */
    public static Layer conv1d(int filters, int window) {
        return new Layer(Kind.CONV_1D).units(filters).window(window);
    }

    /**
     * Makes a convolution over images, with a square window unless {@link #window(int, int)}
     * follows.
     */
    public static Layer conv2d(int filters, int window) {
        return new Layer(Kind.CONV_2D).units(filters).window(window);
    }

    /** Makes a pool that takes the largest of each window along one axis. */
    public static Layer maxPooling1d() {
        return new Layer(Kind.MAX_POOLING_1D);
    }

    /** Makes a pool that takes the largest of each window of an image. */
    public static Layer maxPooling2d() {
        return new Layer(Kind.MAX_POOLING_2D);
    }

    /** Makes a pool that takes the mean of each window along one axis. */
    public static Layer averagePooling1d() {
        return new Layer(Kind.AVERAGE_POOLING_1D);
    }

    /** Makes a pool that takes the mean of each window of an image. */
    public static Layer averagePooling2d() {
        return new Layer(Kind.AVERAGE_POOLING_2D);
    }

    /** Makes a pool that takes each channel's largest over a sequence. */
    public static Layer globalMaxPooling1d() {
        return new Layer(Kind.GLOBAL_MAX_POOLING_1D);
    }

    /** Makes a pool that takes each channel's largest over an image. */
    public static Layer globalMaxPooling2d() {
        return new Layer(Kind.GLOBAL_MAX_POOLING_2D);
    }

    /** Makes a pool that takes each channel's mean over a sequence. */
    public static Layer globalAveragePooling1d() {
        return new Layer(Kind.GLOBAL_AVERAGE_POOLING_1D);
    }

    /** Makes a pool that takes each channel's mean over an image. */
    public static Layer globalAveragePooling2d() {
        return new Layer(Kind.GLOBAL_AVERAGE_POOLING_2D);
    }

    /** Makes a layer that normalizes each channel over the batch. */
    public static Layer batchNormalization() {
        return new Layer(Kind.BATCH_NORMALIZATION);
    }

    /** Makes a layer that normalizes along the last axis. */
    public static Layer layerNormalization() {
        return new Layer(Kind.LAYER_NORMALIZATION);
    }

    /** Makes a layer that multiplies by {@code scale}. */
    public static Layer rescaling(double scale) {
        return rescaling(scale, 0);
    }

    /** Makes a layer that multiplies by {@code scale}, and then adds {@code offset}. */
    public static Layer rescaling(double scale, double offset) {
        Layer layer = new Layer(Kind.RESCALING);
        layer.scale = scale;
        layer.offset = offset;
        return layer;
    }

    private Layer units(int units) {
        this.units = Codes.positive(units, "units");
        return this;
    }

    /**
     * Names the layer, its output and its weights; by default {@code dense}, {@code dense_1} and so
     * on.
     */
    public Layer name(String name) {
        this.name = Utf8.name(name, "a layer's name");
        return this;
    }

    /**
     * Sets the activation of a dense layer or a convolution, by Keras's name: "relu", "softmax".
     */
    public Layer activation(String activation) {
        this.activation = Utf8.name(activation, "activation");
        return this;
    }

    /** Sets whether a dense layer or a convolution has a bias, as it does by default. */
    public Layer bias(boolean bias) {
        this.noBias = !bias;
        return this;
    }

    /**
     * Sets the window of a convolution or a pool, along each of its axes; a pool's is 2 by default.
     */
    public Layer window(int size) {
        firstWindow = Codes.positive(size, "window");
        secondWindow = 0;
        return this;
    }

    /** Sets a window that is not square. */
    public Layer window(int height, int width) {
        window(height).secondWindow = Codes.positive(width, "window");
        return this;
    }

    /** Sets how far the window moves along each axis; by default 1, or a pool's window. */
    public Layer strides(int stride) {
        firstStride = Codes.positive(stride, "strides");
        secondStride = 0;
        return this;
    }

    /** Sets strides that differ between an image's axes. */
    public Layer strides(int down, int across) {
        strides(down).secondStride = Codes.positive(across, "strides");
        return this;
    }

    /** Sets whether a convolution or a pool has Keras's {@code padding="same"}. */
    public Layer samePadding(boolean same) {
        this.samePadding = same;
        return this;
    }

    /** Sets a normalization's epsilon; by default 0.001. */
    public Layer epsilon(double epsilon) {
        this.epsilon = Codes.aboveZero(epsilon, "epsilon");
        return this;
    }

    /** Sets the momentum of a batch normalization's statistics; by default 0.99. */
    public Layer momentum(double momentum) {
        this.momentum = Codes.aboveZero(momentum, "momentum");
        return this;
    }

    /** Sets whether an encoder gives a vector for each token, rather than one for the text. */
    public Layer perToken(boolean perToken) {
        this.perToken = perToken;
        return this;
    }
}
