package io.thaw;

import java.util.Objects;
import java.util.function.Consumer;

/**
 * A model made of layers in order, as in Keras.
 *
 * <pre>{@code
 * Sequential model = new Sequential(Layer.flatten(), Layer.dense(64, "relu"), Layer.dense(10, "softmax"));
 * model.compile(Optimizer.ADAM, Loss.SPARSE_CATEGORICAL_CROSSENTROPY);
 * model.fit(images, digits, new FitOptions().epochs(5));
 * System.out.println(model.evaluate(testImages, testDigits));
 * model.save(Paths.get("digits.thaw"));
 * }</pre>
 *
 * <p>The weights are made by the first call that needs them, from the shape of its input and the
 * {@link CompileOptions#seed seed}. From then on, this class's own methods throw {@link
 * IllegalStateException}.
 */
public final class Sequential extends Trainer {
    /** Starts with these layers, if any, and the default {@link CompileOptions}. */
    public Sequential(Layer... layers) {
        super(new Layers());
        try {
            for (Layer layer : layers) {
                add(layer);
            }
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }

    /**
     * Appends a copy of the layer, and returns this model.
     *
     * @throws IllegalArgumentException if the layer has a setting that is out of range, or that its
     *     kind lacks
     */
    public Sequential add(Layer layer) {
        Objects.requireNonNull(layer, "layer");
        return change(layers -> layers.add(layer));
    }

    /** Sets the shape of one example, where -1 leaves a size open, and returns this model. */
    public Sequential inputShape(long... shape) {
        return change(layers -> layers.inputShape = shape.clone());
    }

    /**
     * Caps the native memory of the weights, their training and their calls together, and returns
     * this model. Layers on an encoder share its {@link LoadOptions#maxMemory} instead.
     */
    public Sequential maxMemory(long bytes) {
        Codes.aboveZero(bytes, "maxMemory");
        return change(layers -> layers.maxMemory = bytes);
    }

    private Sequential change(Consumer<Layers> change) {
        changeLayers(change);
        return this;
    }
}
