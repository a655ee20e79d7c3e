package io.thaw;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

class TrainerTest {
    private static final List<String> TEXTS =
            Arrays.asList("good film", "bad film", "Anna lives in 北京");

    private final Model encoder = Lessons.encoder();
    private final CompileOptions quickly = new CompileOptions().learningRate(0.01);
    @TempDir Path folder;

    @AfterEach
    void closeEncoder() {
        encoder.close();
    }

    @Test
    void goesOnFromTheStateOfKerassAdam() {
        Map<?, ?> keras = Lessons.json("slots/keras3.json");
        Map<?, ?> examples = (Map<?, ?>) keras.get("examples");
        Tensor x = Tensor.of(Lessons.numbers(examples.get("x"))).reshape(6, 3);
        Tensor y = Tensor.of(Lessons.numbers(examples.get("y")));
        List<String> notices = new ArrayList<>();
        try (Model saved = Model.load(Fixtures.path("slots/keras3"));
                Trainer trainer =
                        saved.compile(
                                new CompileOptions().learningRate(0.05).notices(notices::add))) {
            History history = trainer.fit(x, y, new FitOptions().epochs(4));
            assertArrayEquals(Lessons.numbers(keras.get("losses")), history.losses(), 2e-5);
            assertTrue(notices.toString().contains("taking up Adam's slots"), notices.toString());
        }
    }

    @Test
    void goesOnFittingAKerasFile() {
        Map<?, ?> run =
                (Map<?, ?>)
                        ((List<?>) Lessons.json("keras/trained.expected.json").get("runs")).get(0);
        Tensor x =
                Tensor.of(Lessons.numbers(((Map<?, ?>) run.get("inputs")).get("ids")))
                        .reshape(2, 4);
        double[] keras = Lessons.numbers(((Map<?, ?>) run.get("outputs")).get("probs"));
        Tensor y = Tensor.of(new int[] {0, 1});
        try (Model saved =
                        Model.load(
                                Fixtures.path("keras/trained.keras"),
                                new LoadOptions().notices(notice -> {}));
                Trainer trainer = saved.compile(new CompileOptions().learningRate(0.1))) {
            assertArrayEquals(keras, trainer.predict(x).toArray(double[].class), 2e-5);
            assertEquals(0, trainer.evaluate(x, y).accuracy());
            trainer.fit(x, y, new FitOptions().epochs(200));
            assertEquals(1, trainer.evaluate(x, y).accuracy());
            assertEquals(
                    -Math.log(keras[0] * keras[3]) / 2,
                    saved.evaluate(Examples.of(x, y)).loss(),
                    1e-4);
        }
    }

    @Test
    void textsGiveTheLossesOfKeras() {
        Map<?, ?> keras = Lessons.json("saved/vectorized.json");
        double[] labels = Lessons.numbers(keras.get("labels"));
        Stream<Example> rows =
                IntStream.range(0, labels.length)
                        .mapToObj(
                                i ->
                                        Example.text(
                                                (String) ((List<?>) keras.get("texts")).get(i),
                                                labels[i]));
        try (Model saved = Model.load(Fixtures.path("saved/vectorized"));
                Trainer trainer =
                        saved.compile(
                                new CompileOptions().optimizer(Optimizer.SGD).learningRate(0.5))) {
            History history = trainer.fit(rows::iterator, new FitOptions().epochs(4));
            assertArrayEquals(Lessons.numbers(keras.get("losses")), history.losses(), 2e-5);
        }
    }

    @Test
    void theOneFileGivesIdenticalAnswersInAFreshJvm() throws Exception {
        List<Prediction> answers;
        try (Trainer trainer = encoder.compile(quickly)) {
            encoder.close();
            trainer.fit(Lessons.reviews(), new FitOptions().steps(40));
            answers = trainer.predict(TEXTS);
            trainer.save(folder.resolve("reviews.thaw"));
        }
        assertEquals(Lessons.sentiment(0), answers.get(0).label());
        assertEquals(Lessons.sentiment(1), answers.get(1).label());
        assertEquals("", new Jvm(folder, "-Xcheck:jni", Reload.class.getName()).output());
        assertEquals(everyBit(answers), Fixtures.read(folder.resolve("answers")));
    }

    static final class Reload {
        public static void main(String[] arguments) throws IOException {
            try (Model model = Model.load(Paths.get("reviews.thaw"))) {
                Files.write(Paths.get("answers"), Utf8.encode(everyBit(model.predict(TEXTS))));
            }
        }
    }

    private static String everyBit(List<Prediction> answers) {
        return answers.stream()
                .map(answer -> answer.scores().toString())
                .collect(Collectors.joining("\n"));
    }

    @Test
    void wordsTeachATagger() {
        List<Example> sentences = new ArrayList<>();
        for (String name : Arrays.asList("Anna", "Peter")) {
            for (String city : Arrays.asList("Paris", "北京")) {
                sentences.add(
                        Example.words(
                                Arrays.asList(name, "is", "in", city),
                                Arrays.asList("B-WHO", "O", "O", "B-WHERE")));
            }
        }
        try (Trainer trainer = encoder.compile(quickly)) {
            trainer.fit(sentences, new FitOptions().steps(60));
            List<Entity> found = trainer.predict("Peter is in Paris").entities();
            assertEquals(
                    "[WHO Peter, WHERE Paris]",
                    found.stream()
                            .map(e -> e.label() + " " + e.text())
                            .collect(Collectors.toList())
                            .toString());
            assertEquals(4, trainer.evaluate(sentences).labels().get("WHERE").support());
        }
    }

    @Test
    void pairsTeachARegression() {
        List<Example> pairs =
                Arrays.asList(
                        Example.pair("the film", "good", 1.5),
                        Example.pair("the film", "bad", -0.5));
        try (Trainer trainer = encoder.compile(quickly.dropout(0))) {
            trainer.fit(pairs, new FitOptions().steps(100));
            Evaluation scores = trainer.evaluate(pairs);
            try (Model model = trainer.model()) {
                double error =
                        Math.abs(model.predict("the film", "good").value() - 1.5)
                                + Math.abs(model.predict("the film", "bad").value() + 0.5);
                assertTrue(error < 0.5, "the error is " + error);
                assertEquals(error / 2, scores.meanAbsoluteError(), 1e-5);
            }
            assertEquals(1, scores.correlation(), 1e-9);
            assertEquals(Double.NaN, scores.accuracy());
            assertEquals(Collections.emptyMap(), scores.confusion());
            EvaluateOptions absolute = new EvaluateOptions().loss(Loss.MEAN_ABSOLUTE_ERROR);
            assertEquals(
                    scores.meanAbsoluteError(),
                    trainer.evaluate(Examples.of(pairs), absolute).loss(),
                    1e-5);
        }
    }

    @Test
    void scoresCountEachLabel() {
        Tensor logits = Tensor.of(new float[][] {{1, 0}, {0, 1}, {0, 1}, {0, 1}});
        List<Long> done = new ArrayList<>();
        try (Sequential model = new Sequential(Layer.activate("softmax"))) {
            Examples examples = Examples.of(logits, Tensor.of(new int[] {0, 0, 1, 1}));
            Evaluation scores =
                    model.evaluate(
                            examples,
                            new EvaluateOptions().progress((what, count, all) -> done.add(count)));
            assertEquals("4 examples: loss 0.5633, accuracy 0.7500, f1 0.7333", scores.toString());
            assertEquals(
                    "precision 1.0000, recall 0.5000, f1 0.6667 of 2",
                    scores.labels().get("0").toString());
            assertEquals("{0={0=1, 1=1}, 1={0=0, 1=2}}", scores.confusion().toString());
            assertEquals(4, done.get(done.size() - 1));
        }
    }

    private double[] losses(Examples examples) {
        try (Trainer trainer = encoder.compile()) {
            return trainer.fit(examples).losses();
        }
    }

    @Test
    void aFileTeachesTheSameAsItsRows() throws IOException {
        Path file =
                Files.write(
                        folder.resolve("rows.tsv"),
                        Arrays.asList(
                                "y\tb\ta", "yes\tgood\tfilm", "no\tbad\tcafé", "maybe\tnot\tread"));
        ExamplesOptions columns =
                new ExamplesOptions().textColumn("a").pairColumn("b").labelColumn("y").limit(2);
        List<Example> rows =
                Arrays.asList(
                        Example.pair("film", "good", "yes"), Example.pair("café", "bad", "no"));
        assertArrayEquals(losses(Examples.of(rows)), losses(Examples.file(file, columns)));
    }

    @Test
    void eachFileHasItsOwnEncoding() throws IOException {
        Charset windows = Charset.forName("windows-1252");
        List<String> table = Arrays.asList("text;label", "good;très", "café;bof");
        Path file = Files.write(folder.resolve("rows.csv"), table, windows);
        List<Example> rows =
                Arrays.asList(Example.text("good", "très"), Example.text("café", "bof"));
        assertArrayEquals(
                losses(Examples.of(rows)),
                losses(Examples.file(file, new ExamplesOptions().encoding(windows))));

        List<String> names = Arrays.asList("bof", "méchant", "très");
        List<String> tokens = Files.readAllLines(Fixtures.path("vocab.txt"));
        LoadOptions options =
                new LoadOptions()
                        .labels(Files.write(folder.resolve("labels.txt"), names, windows))
                        .labelsEncoding(windows)
                        .vocab(
                                Files.write(
                                        folder.resolve("vocab.txt"),
                                        tokens,
                                        StandardCharsets.UTF_16))
                        .vocabEncoding(StandardCharsets.UTF_16);
        try (Model model = Model.load(Fixtures.path("frozen/classifier.pb"), options)) {
            assertEquals(names, model.labels());
        }
    }

    @Test
    void badExamplesAreNamedBeforeAnyStep() {
        Example good = Example.text("good", "yes");
        try (Trainer trainer = encoder.compile()) {
            Lessons.assertRefused(
                    ThawException.class,
                    "example 2",
                    () -> trainer.fit(Arrays.asList(good, Example.text("bad", " "))));
            Lessons.assertRefused(
                    NullPointerException.class,
                    "example 2",
                    () -> trainer.fit(Arrays.asList(good, null)));
            Lessons.assertRefused(
                    ThawException.class,
                    "one kind",
                    () ->
                            trainer.fit(
                                    Arrays.asList(
                                            good, Example.tensor(Tensor.of(1), Tensor.of(1)))));
            Lessons.assertRefused(
                    ThawException.class, "no examples", () -> trainer.fit(Collections.emptyList()));
            Lessons.assertRefused(
                    ThawException.class,
                    "absent.csv",
                    () -> trainer.fit(Examples.file(folder.resolve("absent.csv"))));
            assertEquals(encoder.predict(TEXTS), trainer.predict(TEXTS));
        }
        Lessons.assertRefused(
                IllegalArgumentException.class, "NUL", () -> Example.text("a", "b\0c"));
        Lessons.assertRefused(
                IllegalArgumentException.class,
                "a tag for each",
                () -> Example.words(TEXTS, TEXTS.subList(0, 2)));
    }

    @Test
    void listenersHearEachStepAndEpoch() throws IOException {
        List<FitEvent> steps = new ArrayList<>();
        List<FitEvent> epochs = new ArrayList<>();
        FitOptions options =
                new FitOptions()
                        .epochs(2)
                        .batchSize(10)
                        .warmupSteps(0)
                        .eval(Examples.of(Lessons.reviews().subList(0, 3)))
                        .logdir(folder)
                        .onStep(steps::add)
                        .onEpoch(epochs::add);
        try (Trainer trainer = encoder.compile(quickly)) {
            History history = trainer.fit(Lessons.reviews(), options);
            assertEquals(Arrays.asList(steps.get(1), steps.get(3)), epochs);
            assertEquals(epochs, history.epochs());
            assertArrayEquals(
                    steps.stream().mapToDouble(FitEvent::loss).toArray(), history.losses());
            assertEquals(
                    trainer.evaluate(Lessons.reviews().subList(0, 3)),
                    epochs.get(1).evaluation().get());
        }
        FitEvent second = steps.get(1);
        assertArrayEquals(
                new long[] {2, 4, 1, 2, 6, 6 * 6},
                new long[] {
                    second.step(),
                    second.steps(),
                    second.epoch(),
                    second.epochs(),
                    second.examples(),
                    second.tokens()
                });
        assertEquals((10 * steps.get(0).loss() + 6 * second.loss()) / 16, second.epochLoss(), 1e-9);
        assertEquals(0.0075, second.learningRate(), 1e-12);
        assertTrue(second.gradientNorm() > 0 && second.seconds() > 0);
        assertFalse(steps.get(0).evaluation().isPresent());
        try (Stream<Path> files = Files.list(folder)) {
            assertTrue(files.anyMatch(file -> file.toString().contains("tfevents")));
        }
    }

    private FitOptions resumable() {
        return new FitOptions()
                .steps(6)
                .batchSize(4)
                .checkpoint(folder.resolve("checkpoint"))
                .resume(true);
    }

    @Test
    void aStoppedFitResumesToTheSameBytes() throws IOException {
        Examples reviews = Examples.of(Lessons.reviews());
        try (Trainer unbroken = encoder.compile();
                Trainer stopped = encoder.compile();
                Trainer resumed = encoder.compile();
                Trainer restarted = encoder.compile()) {
            unbroken.fit(reviews, resumable().checkpointEvery(Duration.ofNanos(1)));
            unbroken.save(folder.resolve("unbroken"));
            Files.delete(folder.resolve("checkpoint"));

            History first = stopped.fit(reviews, resumable().stopWhen(event -> event.step() == 2));
            assertTrue(first.stopped());
            assertEquals(2, first.losses().length);
            assertEquals(4, resumed.fit(reviews, resumable()).losses().length);
            resumed.save(folder.resolve("resumed"));
            assertArrayEquals(
                    Files.readAllBytes(folder.resolve("unbroken")),
                    Files.readAllBytes(folder.resolve("resumed")));

            restarted.checkResult(reviews, resumable(), folder.resolve("resumed"));
            Lessons.assertRefused(
                    ThawException.class,
                    "steps",
                    () ->
                            restarted.checkResult(
                                    reviews, resumable().steps(7), folder.resolve("resumed")));
        }
    }

    /** The refusal of another run's checkpoint lists what the library was given in both. */
    @Test
    void everyOptionReachesTheLibrary() {
        CompileOptions compile =
                new CompileOptions()
                        .optimizer(Optimizer.ADAM)
                        .learningRate(0.25)
                        .epsilon(0.125)
                        .weightDecay(0)
                        .clipNorm(0)
                        .dropout(0)
                        .head("5,relu")
                        .freeze("*bias", "*Norm*")
                        .precision(Precision.BF16)
                        .seed(1L << 40)
                        .maxTokens(9)
                        .threads(1);
        FitOptions fit =
                resumable()
                        .steps(30)
                        .batchSize(3)
                        .accumulate(2)
                        .schedule(Schedule.CONSTANT)
                        .warmupSteps(0)
                        .shuffle(false)
                        .evalSplit(0.5);
        try (Trainer usual = encoder.compile();
                Trainer other = encoder.compile(compile)) {
            usual.fit(Lessons.reviews(), resumable().steps(20).stopWhen(event -> true));
            String said =
                    assertThrows(ThawException.class, () -> other.fit(Lessons.reviews(), fit))
                            .getMessage();
            Fixtures.assertMentions(
                    said,
                    "--optimizer was \"adamw\", and is now \"adam\"",
                    "--lr was 5e-05, and is now 0.25",
                    "--epsilon was 1e-08, and is now 0.125",
                    "--weight-decay was 0.01, and is now 0",
                    "--clip-norm was 1.0, and is now 0",
                    "--dropout was",
                    "5,relu",
                    "*Norm*",
                    "bf16",
                    "--seed was 0, and is now 1099511627776",
                    "--max-tokens was 40, and is now 9",
                    "steps was 20, and is now 30",
                    "--batch-size was 4, and is now 3",
                    "--accumulate was 1, and is now 2",
                    "--schedule was \"linear\", and is now \"constant\"",
                    "--warmup-steps was 2, and is now 0",
                    "shuffling was \"on\", and is now \"off\"",
                    "and is now 0.5");
        }
        Lessons.assertRefused(
                IllegalArgumentException.class,
                "classify, regress or tag",
                () -> encoder.compile(new CompileOptions().task(Task.EMBED)));
        Lessons.assertRefused(
                IllegalArgumentException.class, "clipNorm", () -> compile.clipNorm(-1));
    }
}
