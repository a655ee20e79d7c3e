package io.thaw;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

import java.io.File;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Each case runs in a JVM of its own, which must succeed and print nothing. */
class StressTest {
    private static final String TEXT = "\uD83D\uDE00 Anna lives in Paris";
    private static final Path TAGGER = Fixtures.path("hf/tagger");
    private static final String[] STEADY = {
        "-Xms24m", "-Xmx24m", "-XX:+AlwaysPreTouch", "-XX:+UseSerialGC"
    };

    @TempDir Path scratch;

    private void assertSilent(Class<?> main, String... options) throws Exception {
        String[] arguments = Arrays.copyOf(options, options.length + 1);
        arguments[options.length] = main.getName();
        assertEquals("", new Jvm(scratch, arguments).output());
    }

    @Test
    void eightThreadsOpenRunAndCloseAtRandom() throws Exception {
        assertSilent(AtRandom.class, "-Xcheck:jni");
    }

    @Test
    void memoryIsFlatOverCallsAndReloads() throws Exception {
        assertSilent(Flat.class, STEADY);
    }

    @Test
    void forgottenModelsDoNotPileUpInARoomyHeap() throws Exception {
        assertSilent(Forgetful.class, "-Xmn512m", "-Xmx1g", "-XX:+UseSerialGC");
    }

    private static Map<String, Tensor> inputs(Model model) {
        return model.inputs().keySet().stream()
                .collect(
                        Collectors.toMap(
                                name -> name, name -> Tensor.zeros(DType.INT32, 1, 4).fill(1)));
    }

    private static int openFiles() {
        return new File("/proc/self/fd").list().length;
    }

    static final class AtRandom {
        private static final int THREADS = 8;
        private static final AtomicReferenceArray<Model> SLOTS = new AtomicReferenceArray<>(3);
        private static final AtomicInteger ANSWERED = new AtomicInteger();
        private static final AtomicInteger REFUSED = new AtomicInteger();
        private static Map<String, Tensor> inputs;
        private static List<Object> answers;

        public static void main(String[] args) throws Exception {
            Arrays.asList(0, 1, 2).forEach(slot -> SLOTS.set(slot, Model.load(TAGGER)));
            inputs = inputs(SLOTS.get(0));
            answers = ask(SLOTS.get(0));
            ExecutorService pool = Executors.newFixedThreadPool(THREADS);
            List<Future<?>> threads = new ArrayList<>();
            for (int seed = 0; seed < THREADS; seed++) {
                Random random = new Random(seed);
                threads.add(
                        pool.submit(
                                () ->
                                        Stream.generate(() -> random)
                                                .limit(250)
                                                .forEach(AtRandom::act)));
            }
            pool.shutdown();
            for (Future<?> thread : threads) {
                thread.get();
            }
            assertTrue(ANSWERED.get() > 100 && REFUSED.get() > 10, ANSWERED + " and " + REFUSED);
        }

        /** More rows than JNI allows local references, so that one that is kept gives a warning. */
        private static List<Object> ask(Model model) {
            return Arrays.asList(model.predict(Collections.nCopies(70, TEXT)), model.run(inputs));
        }

        private static void act(Random random) {
            int slot = random.nextInt(SLOTS.length());
            Model model = SLOTS.get(slot);
            try {
                switch (random.nextInt(12)) {
                    case 0:
                        SLOTS.getAndSet(slot, Model.load(TAGGER)).close();
                        break;
                    case 1:
                        SLOTS.set(
                                slot,
                                Model.load(TAGGER, new LoadOptions().trace(AtRandom::meddle)));
                        break;
                    case 2:
                        model.close();
                        break;
                    case 3:
                        assertThrows(RuntimeException.class, () -> model.run(inputs, "none"));
                        model.memory();
                        break;
                    case 4:
                        try (Tokenizer tokenizer = Tokenizer.load(TAGGER)) {
                            assertEquals(
                                    2 + 20 * 6,
                                    tokenizer
                                            .tokenize(
                                                    String.join(" ", Collections.nCopies(20, TEXT)))
                                            .size());
                        }
                        break;
                    default:
                        assertEquals(answers, ask(model));
                        ANSWERED.incrementAndGet();
                }
            } catch (CancellationException | ArithmeticException expected) {
                // From meddle().
            } catch (IllegalStateException e) {
                assertEquals("the model is closed", e.getMessage());
                REFUSED.incrementAndGet();
            }
            Thread.interrupted();
        }

        private static void meddle(TraceEvent event) {
            int choice = ThreadLocalRandom.current().nextInt(300);
            if (choice == 0) {
                SLOTS.get(0).close();
            } else if (choice == 1) {
                Thread.currentThread().interrupt();
            } else if (choice == 2) {
                throw new ArithmeticException();
            }
        }
    }

    static final class Flat {
        /** The least block of malloc, lost in each of 100,000 calls, is more than this. */
        private static final long SLACK = 3_000_000;

        public static void main(String[] args) {
            try (Model model = Model.load(TAGGER)) {
                Map<String, Tensor> inputs = inputs(model);
                assertFlat(
                        100_000,
                        () -> {
                            model.predict(TEXT);
                            model.run(inputs);
                        });
            }
            assertFlat(
                    1_000,
                    () -> {
                        try (Model model = Model.load(TAGGER)) {
                            model.predict(TEXT);
                        }
                    });
            assertEquals(0, Thaw.nativeMemory());
        }

        private static void assertFlat(int times, Runnable work) {
            repeat(times / 5, work);
            long resident = resident();
            long counted = Thaw.nativeMemory();
            int files = openFiles();
            repeat(times, work);
            assertEquals(counted, Thaw.nativeMemory());
            assertTrue(openFiles() < files + 10, "the JVM opens a few, but a leak one a round");
            long growth = resident() - resident;
            assertTrue(growth < SLACK, "grew by " + growth + " bytes in " + times + " rounds");
        }

        private static void repeat(int times, Runnable work) {
            for (int i = 0; i < times; i++) {
                work.run();
            }
        }

        private static long resident() {
            String status = Fixtures.read(Paths.get("/proc/self/status"));
            return 1024 * Long.parseLong(status.replaceFirst("(?s).*RssAnon:\\s*(\\d+).*", "$1"));
        }
    }

    static final class Forgetful {
        public static void main(String[] args) throws InterruptedException {
            for (int i = 0; i < 300; i++) {
                Model.load(TAGGER);
            }
            for (int wait = 0; wait < 600 && openFiles() > 150; wait++) {
                Thread.sleep(50);
            }
            assertTrue(openFiles() <= 150, openFiles() + " files are open");
        }
    }
}
