package io.thaw;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Stream;

/** A fit that is cut short, re-entered, closed or forgotten. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class TrainerSafetyTest {
    private final Model encoder = Lessons.encoder();
    private final Trainer trainer = encoder.compile();
    private final List<Example> reviews = Lessons.reviews();
    @TempDir Path folder;

    @AfterEach
    void close() {
        trainer.close();
        encoder.close();
    }

    private static FitOptions forEver() {
        return new FitOptions().steps(Integer.MAX_VALUE);
    }

    @SuppressWarnings("unchecked")
    private static <T extends Throwable> void raise(Throwable thrown) throws T {
        throw (T) thrown;
    }

    private void assertReachesTheCaller(Throwable thrown, Executable call) {
        assertSame(thrown, assertThrows(Throwable.class, call));
        assertEquals(1, trainer.fit(reviews, new FitOptions().steps(1)).losses().length);
    }

    @Test
    void whatTheCallersCodeThrowsReachesItAsItself() {
        for (Throwable thrown :
                Arrays.asList(
                        new CancellationException(), new OutOfMemoryError(), new SQLException())) {
            Stream<Example> rows =
                    Stream.concat(reviews.stream(), reviews.stream().peek(row -> raise(thrown)));
            assertReachesTheCaller(thrown, () -> trainer.fit(rows::iterator));
            assertReachesTheCaller(
                    thrown, () -> trainer.fit(reviews, forEver().onStep(event -> raise(thrown))));
            assertReachesTheCaller(
                    thrown,
                    () ->
                            trainer.fit(
                                    reviews,
                                    new FitOptions().steps(1).onEpoch(event -> raise(thrown))));
            assertReachesTheCaller(
                    thrown,
                    () ->
                            trainer.evaluate(
                                    Examples.of(reviews),
                                    new EvaluateOptions()
                                            .progress((what, done, all) -> raise(thrown))));
            try (Trainer noisy =
                    encoder.compile(new CompileOptions().notices(notice -> raise(thrown)))) {
                assertReachesTheCaller(thrown, () -> noisy.fit(reviews, forEver()));
            }
        }
    }

    /** Starts a fit with no end on another thread, and waits for its first step. */
    private Thread startFit(FitOptions options, CompletableFuture<String> outcome)
            throws InterruptedException {
        CountDownLatch started = new CountDownLatch(1);
        Thread thread =
                new Thread(
                        () -> {
                            try {
                                trainer.fit(reviews, options.onStep(event -> started.countDown()));
                            } catch (CancellationException e) {
                                outcome.complete(
                                        Thread.currentThread().isInterrupted()
                                                ? "interrupted"
                                                : "cancelled");
                            } finally {
                                outcome.complete("ended otherwise");
                            }
                        });
        thread.start();
        started.await();
        return thread;
    }

    @Test
    void anInterruptCancelsAndLeavesACheckpoint() throws Exception {
        CompletableFuture<String> outcome = new CompletableFuture<>();
        startFit(forEver().checkpoint(folder.resolve("checkpoint")), outcome).interrupt();
        assertEquals("interrupted", outcome.get());
        try (Model kept = Model.load(folder.resolve("checkpoint"))) {
            assertEquals(trainer.predict("good"), kept.predict("good"));
        }
    }

    @Test
    void anInterruptEndsAnEndlessIterator() {
        Stream<Example> rows =
                Stream.generate(() -> reviews.get(0))
                        .peek(row -> Thread.currentThread().interrupt());
        assertThrows(CancellationException.class, () -> trainer.fit(rows::iterator));
        assertTrue(Thread.interrupted());
    }

    @Test
    void anInterruptEndsTheReadingOfAnEndlessPipe() throws Exception {
        Path pipe = folder.resolve("rows.csv");
        assertEquals(0, new ProcessBuilder("mkfifo", pipe.toString()).start().waitFor());
        Thread reader = Thread.currentThread();
        CompletableFuture.runAsync(
                () -> {
                    try (PrintStream rows = new PrintStream(new FileOutputStream(pipe.toFile()))) {
                        reader.interrupt();
                        rows.println("text,label");
                        while (!rows.checkError()) {
                            rows.println("a,b");
                        }
                    } catch (IOException e) {
                        throw new UncheckedIOException(e);
                    }
                });
        assertThrows(CancellationException.class, () -> trainer.fit(Examples.file(pipe)));
        assertTrue(Thread.interrupted());
    }

    @Test
    void anotherThreadIsRefusedButMayReadTheMemoryAndClose() throws Exception {
        long before = encoder.memory().total();
        CompletableFuture<String> outcome = new CompletableFuture<>();
        startFit(forEver(), outcome);
        Lessons.assertRefused(
                IllegalStateException.class, "another thread", () -> trainer.predict("good"));
        assertTrue(trainer.memory().weights() > 0);
        trainer.close();
        assertEquals("cancelled", outcome.get());
        assertEquals(0, encoder.memory().buffers());
        assertTrue(encoder.memory().weights() <= before);
        Lessons.assertRefused(IllegalStateException.class, "closed", () -> trainer.fit(reviews));
        Lessons.assertRefused(IllegalStateException.class, "closed", trainer::memory);
    }

    @Test
    void aListenerMayCloseTheTrainerAndItsModel() {
        FitOptions closing = forEver().onStep(event -> close());
        assertThrows(CancellationException.class, () -> trainer.fit(reviews, closing));
    }

    @Test
    void aListenerSeesTheWeightsOfItsStep() {
        List<Prediction> answers = new ArrayList<>();
        trainer.fit(
                reviews,
                new FitOptions()
                        .steps(2)
                        .warmupSteps(0)
                        .onStep(
                                event -> {
                                    Path file = folder.resolve("step" + event.step());
                                    trainer.save(file);
                                    answers.add(trainer.predict("good"));
                                    try (Model saved = Model.load(file)) {
                                        assertEquals(
                                                saved.predict("good"), trainer.predict("good"));
                                        assertEquals(
                                                saved.evaluate(Examples.of(reviews)),
                                                trainer.evaluate(reviews));
                                    }
                                    Lessons.assertRefused(
                                            IllegalStateException.class,
                                            "its own fit",
                                            () -> trainer.fit(reviews));
                                    Lessons.assertRefused(
                                            IllegalStateException.class,
                                            "its own fit",
                                            () -> trainer.compile(new CompileOptions()));
                                    CompletableFuture.runAsync(
                                                    () ->
                                                            assertThrows(
                                                                    IllegalStateException.class,
                                                                    trainer::model))
                                            .join();
                                }));
        assertNotEquals(answers.get(0), answers.get(1));
        assertEquals(answers.get(1), trainer.predict("good"));
    }

    @Test
    void aListenerOfNoticesMayNotUseTheTrainer() {
        trainer.compile(new CompileOptions().notices(notice -> trainer.predict("good")));
        Lessons.assertRefused(IllegalStateException.class, "notices", () -> trainer.fit(reviews));
    }

    @Test
    void aTakenModelOutlivesTheTrainerUnchanged() {
        trainer.fit(reviews);
        Prediction before = trainer.predict("good");
        try (Model taken = trainer.model()) {
            trainer.fit(reviews);
            assertNotEquals(before, trainer.predict("good"));
            close();
            assertEquals(before, taken.predict("good"));
        }
    }

    @Test
    void theCapCoversTraining() {
        Tensor classes = Lessons.classes(8, 4);
        Tensor images = Lessons.images(classes, 1);
        // 1.3 MB of weights, which training holds four times more.
        try (Sequential model =
                new Sequential(Layer.flatten(), Layer.dense(16_000), Layer.dense(4))
                        .maxMemory(5_000_000)) {
            ThawException refusal =
                    Lessons.assertRefused(
                            ThawException.class,
                            "limit is 5.00 MB",
                            () -> model.fit(images, classes));
            assertEquals(ThawException.Kind.MEMORY, refusal.kind());
            assertEquals(32, model.predict(images).size());
        }
        try (Model capped =
                        Lessons.encoder(
                                new LoadOptions().maxMemory(4_000_000).notices(notice -> {}));
                Trainer wide = capped.compile(new CompileOptions().head("16000"))) {
            capped.predict("good");
            assertEquals(
                    ThawException.Kind.MEMORY,
                    assertThrows(ThawException.class, () -> wide.fit(reviews)).kind());
        }
    }

    @Test
    void memoryIsCountedOnceAndWhatIsForgottenIsFreed() throws Exception {
        assertEquals("", new Jvm(folder, "-Xcheck:jni", Forgetful.class.getName()).output());
    }

    /** Has a JVM to itself, so that no other model counts. */
    static final class Forgetful {
        public static void main(String[] arguments) throws Exception {
            forget();
            while (Thaw.nativeMemory() > 0 || files() > 0) {
                System.gc();
                Thread.sleep(20);
            }
        }

        private static void forget() throws IOException {
            Model model = Lessons.encoder();
            Trainer trainer = model.compile();
            long compiled = trainer.memory().total();
            trainer.fit(Lessons.reviews());
            trainer.predict("good");
            assertTrue(trainer.memory().total() > compiled);
            assertEquals(trainer.memory().total(), Thaw.nativeMemory());
            model.close();
            assertEquals(trainer.memory().total(), Thaw.nativeMemory());
            new Sequential(Layer.encoder(trainer.model()), Layer.dense(2)).fit(Lessons.reviews());
            RecordWriter writer = RecordWriter.open(Paths.get("forgotten.tfrecord"));
            assertEquals(1, files());
            writer.write(Collections.singletonMap("a", Tensor.of(1)));
        }

        /** Counts those that are open in the working folder; an unfinished one has no name. */
        private static int files() throws IOException {
            int count = 0;
            for (File descriptor : new File("/proc/self/fd").listFiles()) {
                try {
                    Path file = Files.readSymbolicLink(descriptor.toPath());
                    count += file.startsWith(Paths.get(".").toRealPath()) ? 1 : 0;
                } catch (NoSuchFileException closedMeanwhile) {
                    // Such as the listing's own.
                }
            }
            return count;
        }
    }
}
