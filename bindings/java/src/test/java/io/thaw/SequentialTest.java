package io.thaw;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

import java.nio.file.Path;
import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

class SequentialTest {
    private final Tensor digits = Lessons.classes(300, 10);
    private final Tensor images = Lessons.images(digits, 1);
    @TempDir Path folder;

    @Test
    void fitsFlattenDenseDenseWithTheInputSizeInferred() {
        Tensor unseen = Lessons.images(digits, 2);
        Path file = folder.resolve("digits.thaw");
        Tensor answers;
        try (Sequential model =
                new Sequential(
                        Layer.flatten(), Layer.dense(64, "relu"), Layer.dense(10, "softmax"))) {
            model.compile(Optimizer.ADAM, Loss.SPARSE_CATEGORICAL_CROSSENTROPY);
            History history = model.fit(images, digits, new FitOptions().epochs(20));
            assertEquals(20, history.epochs().size());
            assertEquals(200, history.losses().length);
            assertFalse(history.stopped());
            answers = model.predict(unseen);
            Evaluation scores = model.evaluate(unseen, digits);
            assertEquals(1, scores.accuracy());
            assertEquals(crossEntropy(answers), scores.loss(), 1e-5);
            model.save(file);
        }
        try (Model model = Model.load(file)) {
            assertArrayEquals(
                    new long[] {-1, 4, 4}, model.inputs().get("input_layer").shape().get());
            assertEquals(
                    answers,
                    model.run(Collections.singletonMap("input_layer", unseen)).get("dense_1"));
        }
    }

    private double crossEntropy(Tensor probabilities) {
        return IntStream.range(0, digits.size())
                .mapToDouble(i -> -Math.log(probabilities.getDouble(i, digits.getInt(i))))
                .average()
                .getAsDouble();
    }

    @Test
    void rowsOneByOneTeachTheSameAsOneTensor() {
        Stream<Example> rows =
                IntStream.range(0, digits.size())
                        .mapToObj(i -> Example.tensor(images.row(i), digits.row(i)));
        try (Sequential whole = new Sequential(Layer.flatten(), Layer.dense(10));
                Sequential byRow = new Sequential(Layer.flatten(), Layer.dense(10))) {
            FitOptions twice = new FitOptions().epochs(2);
            assertArrayEquals(
                    whole.fit(images, digits, twice).losses(),
                    byRow.fit(rows::iterator, twice).losses());
        }
    }

    /** Gives the layer the numbers from 1 up, as one example of that shape. */
    private static void assertGives(Layer layer, long[] shape, double... wanted) {
        Tensor input = Tensor.zeros(DType.FLOAT32, shape);
        input.fill(IntStream.rangeClosed(1, input.size()).toArray());
        try (Sequential model = new Sequential(layer)) {
            assertArrayEquals(wanted, model.predict(input).toArray(double[].class), 1e-5);
        }
    }

    @Test
    void layersComputeWhatTheirNamesSay() {
        long[] vector = {1, 2};
        long[] sequence = {1, 5, 1};
        long[] image = {1, 2, 4, 1};
        assertGives(Layer.maxPooling1d(), sequence, 2, 4);
        assertGives(Layer.maxPooling1d().samePadding(true), sequence, 2, 4, 5);
        assertGives(Layer.averagePooling1d().window(3).strides(1), sequence, 2, 3, 4);
        assertGives(Layer.maxPooling2d(), image, 6, 8);
        assertGives(Layer.averagePooling2d(), image, 3.5, 5.5);
        assertGives(Layer.maxPooling2d().window(1, 2).strides(1, 2), image, 2, 4, 6, 8);
        assertGives(Layer.globalMaxPooling1d(), sequence, 5);
        assertGives(Layer.globalAveragePooling1d(), sequence, 3);
        assertGives(Layer.globalMaxPooling2d(), image, 8);
        assertGives(Layer.globalAveragePooling2d(), image, 4.5);
        assertGives(Layer.rescaling(2), vector, 2, 4);
        assertGives(Layer.rescaling(2, -3), vector, -1, 1);
        assertGives(Layer.dropout(0.5), vector, 1, 2);
        assertGives(Layer.activate("tanh"), vector, Math.tanh(1), Math.tanh(2));
        assertGives(Layer.batchNormalization().epsilon(3).momentum(0.9), vector, 0.5, 1);
        assertGives(Layer.layerNormalization().epsilon(0.75), vector, -0.5, 0.5);
    }

    private static Map<Object, Object> weights(Sequential layers) {
        try (Sequential closed = layers;
                Model model = closed.model()) {
            Map<Object, Object> shapes = new TreeMap<>();
            Map<?, ?> tensors =
                    (Map<?, ?>) ((Map<?, ?>) Json.parse(model.inspect())).get("tensors");
            tensors.forEach(
                    (name, tensor) ->
                            shapes.put(name, ((Map<?, ?>) tensor).get("shape").toString()));
            return shapes;
        }
    }

    @Test
    void weightsHaveTheShapesAndNamesOfKeras() {
        Map<Object, Object> text =
                weights(
                        new Sequential(Layer.embedding(7, 3), Layer.conv1d(5, 2).bias(false))
                                .inputShape(-1));
        assertEquals("{conv1d/kernel=[2, 3, 5], embedding/embeddings=[7, 3]}", text.toString());
        Map<Object, Object> image =
                weights(
                        new Sequential()
                                .add(Layer.conv2d(5, 3).window(3, 2).name("eyes"))
                                .inputShape(8, 8, 1));
        assertEquals("{eyes/bias=[5], eyes/kernel=[3, 2, 1, 5]}", image.toString());
    }

    @Test
    void anEncoderMayBeFirstAndThenBeClosed() {
        Sequential model = new Sequential();
        try (Model encoder = Lessons.encoder()) {
            model.add(Layer.encoder(encoder).perToken(true));
        }
        try (Sequential closed = model) {
            closed.add(Layer.globalAveragePooling1d()).add(Layer.dense(2, "softmax").name("mood"));
            model.compile(new CompileOptions().learningRate(0.01));
            model.fit(Lessons.reviews(), new FitOptions().steps(40));
            assertEquals(Lessons.sentiment(0), model.predict("good film").label());
            assertEquals(Lessons.sentiment(1), model.predict("bad film").label());
            try (Model trained = model.model()) {
                assertEquals(Collections.singleton("mood"), trained.outputs().keySet());
            }
        }
    }

    private Tensor untrained(long seed) {
        try (Sequential model = new Sequential(Layer.dense(2))) {
            model.compile(new CompileOptions().seed(seed));
            return model.predict(images);
        }
    }

    @Test
    void theSeedDecidesTheWeights() {
        assertEquals(untrained(1), untrained(1));
        assertNotEquals(untrained(1), untrained(2));
    }

    @Test
    void compilingAgainKeepsTheWeights() {
        try (Sequential model = new Sequential(Layer.flatten(), Layer.dense(8), Layer.dense(10))) {
            model.compile(new CompileOptions().freeze("dense/*"));
            model.fit(images, digits);
            Tensor before = model.predict(images);
            try (Model first = model.model()) {
                model.compile(new CompileOptions().freeze("dense_1/*"));
                assertEquals(before, model.predict(images));
                model.fit(images, digits);
                try (Model second = model.model()) {
                    String changed =
                            ((Map<?, ?>) Json.parse(first.diff(second)))
                                    .get("different")
                                    .toString();
                    assertTrue(
                            changed.contains("dense/kernel") && !changed.contains("dense_1"),
                            changed);
                }
            }
        }
    }

    @Test
    void faultsAreNamed() {
        Lessons.assertRefused(
                IllegalArgumentException.class,
                "\"flatten\": its kind has no `activation`",
                () -> new Sequential(Layer.flatten().activation("relu")));
        try (Sequential model = new Sequential(Layer.dense(10))) {
            Lessons.assertRefused(
                    IllegalArgumentException.class,
                    "input's shape",
                    () -> model.save(folder.resolve("early")));
            Lessons.assertRefused(
                    ThawException.class, "must be an encoder", () -> model.fit(Lessons.reviews()));
            model.predict(images);
            Lessons.assertRefused(
                    IllegalStateException.class, "settled", () -> model.add(Layer.flatten()));
        }
        try (Model encoder = Lessons.encoder();
                Sequential model =
                        new Sequential(Layer.encoder(encoder), Layer.dense(2)).maxMemory(1 << 20)) {
            Lessons.assertRefused(
                    IllegalArgumentException.class, "share its memory limit", model::model);
        }
    }
}
