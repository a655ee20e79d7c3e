package io.thaw;

import static io.thaw.Fixtures.assertMentions;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;

/** Closing, forgetting, cancelling and capping. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class LifetimeTest {
    private static final String TEXT = "Anna lives in Paris";
    private static final Path TAGGER = Fixtures.path("hf/tagger");

    @TempDir Path scratch;

    private static Prediction expected() {
        try (Model model = Model.load(TAGGER)) {
            return model.predict(TEXT);
        }
    }

    private static void await(CountDownLatch latch) {
        try {
            latch.await();
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    private static void collectUntil(BooleanSupplier done) throws InterruptedException {
        while (!done.getAsBoolean()) {
            System.gc();
            Thread.sleep(20);
        }
    }

    @Test
    void useAfterCloseIsAnException() {
        Model model = Model.load(TAGGER);
        Tokenizer tokenizer = Tokenizer.load(TAGGER);
        Prediction prediction = model.predict(TEXT);
        model.close();
        model.close();
        tokenizer.close();
        Executable[] uses = {
            () -> model.predict(TEXT),
            () -> model.run(Collections.emptyMap()),
            () -> model.save(scratch.resolve("m")),
            () -> model.diff(model),
            () -> tokenizer.tokenize(TEXT),
            model::prepare,
            model::inspect,
            model::inputs,
            model::memory,
            model::stats
        };
        for (Executable use : uses) {
            assertMentions(
                    assertThrows(IllegalStateException.class, use).getMessage(), "is closed");
        }
        assertEquals(expected(), prediction);
    }

    @Test
    void freeingWaitsForACallOnAnotherThread() throws Exception {
        CountDownLatch inside = new CountDownLatch(1);
        CountDownLatch closed = new CountDownLatch(1);
        Model model =
                Model.load(
                        TAGGER,
                        new LoadOptions()
                                .trace(
                                        event -> {
                                            inside.countDown();
                                            await(closed);
                                        }));
        Future<Prediction> call = CompletableFuture.supplyAsync(() -> model.predict(TEXT));
        inside.await();
        model.close();
        assertThrows(IllegalStateException.class, () -> model.predict(TEXT));
        long during = Thaw.nativeMemory();
        closed.countDown();
        assertEquals(expected(), call.get());
        assertTrue(Thaw.nativeMemory() < during);
    }

    @Test
    void aCallbackMayUseAndCloseItsModel() {
        AtomicReference<Model> once = new AtomicReference<>();
        List<Prediction> results = new ArrayList<>();
        LoadOptions options =
                new LoadOptions()
                        .trace(
                                event -> {
                                    try (Model own = once.getAndSet(null)) {
                                        if (own != null) {
                                            results.add(own.predict(TEXT));
                                        }
                                    }
                                });
        once.set(Model.load(TAGGER, options));
        results.add(once.get().predict(TEXT));
        assertEquals(Arrays.asList(expected(), expected()), results);
    }

    @Test
    void aListenerMayUseItsModelDuringTheFirstCall() {
        AtomicReference<Model> shared = new AtomicReference<>();
        List<Prediction> results = new ArrayList<>();
        LoadOptions options =
                new LoadOptions()
                        .vocab(Fixtures.path("vocab.txt"))
                        .notices(
                                notice -> {
                                    if (notice.contains("--labels")) {
                                        results.add(shared.get().predict(TEXT));
                                    }
                                });
        try (Model model = Model.load(Fixtures.path("frozen/tagger.pb"), options)) {
            shared.set(model);
            assertEquals(Collections.singletonList(model.predict(TEXT)), results);
        }
    }

    @Test
    void anExceptionInACallbackReachesTheCaller() {
        Error thrown = new StackOverflowError();
        AtomicInteger events = new AtomicInteger();
        try (Model model =
                Model.load(
                        TAGGER,
                        new LoadOptions()
                                .trace(
                                        event -> {
                                            if (events.incrementAndGet() == 2) {
                                                throw thrown;
                                            }
                                        }))) {
            assertSame(thrown, assertThrows(Error.class, () -> model.predict(TEXT)));
            assertEquals(2, events.get());
            assertEquals(expected(), model.predict(TEXT));
        }
        LoadOptions guessing =
                new LoadOptions()
                        .vocab(Fixtures.path("vocab.txt"))
                        .notices(
                                notice -> {
                                    throw thrown;
                                });
        assertSame(
                thrown,
                assertThrows(
                        Error.class,
                        () -> Model.load(Fixtures.path("frozen/tagger.pb"), guessing)));
    }

    @Test
    void anInterruptEndsACallAndStaysSet() {
        AtomicInteger events = new AtomicInteger();
        LoadOptions options =
                new LoadOptions()
                        .trace(
                                event -> {
                                    if (events.incrementAndGet() == 1) {
                                        Thread.currentThread().interrupt();
                                    }
                                });
        try (Model model = Model.load(TAGGER, options)) {
            assertThrows(
                    CancellationException.class,
                    () -> model.predict(Collections.nCopies(200_000, TEXT)));
            assertThrows(CancellationException.class, () -> model.save(scratch.resolve("m")));
            assertThrows(CancellationException.class, () -> Model.load(TAGGER));
            assertTrue(Thread.interrupted());
            assertEquals(expected(), model.predict(TEXT));
        }
    }

    @Test
    void whatIsForgottenIsFreed() throws InterruptedException {
        collectUntil(() -> Thaw.nativeMemory() == 0);
        Model model = Model.load(TAGGER).prepare();
        assertEquals(Thaw.nativeMemory(), model.memory().total());
        assertTrue(model.memory().weights() > 0);
        model = null;
        collectUntil(() -> Thaw.nativeMemory() == 0);
    }

    @Test
    void memoryIsCapped() {
        long enough;
        try (Model model = Model.load(TAGGER)) {
            model.predict(TEXT);
            enough = model.memory().total() + 100_000;
        }
        try (Model model = Model.load(TAGGER, new LoadOptions().maxMemory(enough))) {
            ThawException e =
                    assertThrows(
                            ThawException.class,
                            () -> model.predict(Collections.nCopies(10_000, TEXT)));
            assertEquals(ThawException.Kind.MEMORY, e.kind());
            assertMentions(e.getMessage(), "limit");
            assertEquals(expected(), model.predict(TEXT));
            assertTrue(model.memory().total() <= enough);
        }
    }
}
