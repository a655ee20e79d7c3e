package io.thaw;

import static io.thaw.Fixtures.assertMentions;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

class ModelTest {
    private static final String TEXT = "Anna lives in Paris";
    private static final Path GRAPH = Fixtures.path("frozen/tagger.pb");
    private static final Path VOCAB = Fixtures.path("vocab.txt");
    private static final Path LABELS = Fixtures.path("frozen/tagger.labels.txt");

    @TempDir Path scratch;

    private static LoadOptions quiet() {
        return new LoadOptions().notices(notice -> {});
    }

    private static LoadOptions bare() {
        return quiet().vocab(VOCAB).labels(LABELS);
    }

    private static Prediction predict(Model model) {
        try (Model closing = model) {
            return closing.predict(TEXT);
        }
    }

    private static void assertFails(ThawException.Kind kind, String words, Executable call) {
        ThawException e = assertThrows(ThawException.class, call);
        assertEquals(kind, e.kind(), e.getMessage());
        assertMentions(e.getMessage(), words);
    }

    @Test
    void aBareGraphWithAVocabularyDescribesItself() {
        try (Model model = Model.load(GRAPH.toString(), bare())) {
            assertEquals(Optional.of(Task.TAG), model.task());
            assertEquals(Arrays.asList("O", "B-PER", "I-PER", "B-LOC", "I-LOC"), model.labels());
            assertEquals("int32 [1, 16]", model.inputs().get("input_ids").toString());
            assertMentions(
                    model.inspect(new InspectOptions().checksums(true).batch(1).tokens(16)),
                    "\"sha256\"");
            assertMentions(model.inspect(new InspectOptions().dot(true)), "digraph");
            assertEquals(0, model.memory().weights());
            assertTrue(model.prepare().memory().weights() > 0);
        }
    }

    @Test
    void errorsHaveAKindAndTheLibrarysMessage() throws IOException {
        Path junk =
                Files.write(
                        scratch.resolve("junk"), Arrays.copyOf(Files.readAllBytes(GRAPH), 1000));
        assertFails(
                ThawException.Kind.NOT_FOUND,
                "n\u00F6\uD83D\uDE00",
                () -> Model.load(scratch + "/n\u00F6\uD83D\uDE00"));
        assertFails(ThawException.Kind.MODEL, "junk", () -> Model.load(junk));
        assertThrows(IllegalArgumentException.class, () -> Model.load(GRAPH + "\0.txt"));
        assertThrows(
                IllegalArgumentException.class,
                () -> Model.load(GRAPH, bare().task(Task.TAG).pooling(Pooling.CLS)));
        try (Model model = Model.load(Fixtures.path("keras/unsupported.keras"), quiet())) {
            assertFails(ThawException.Kind.UNSUPPORTED, "unsupported.keras", model::prepare);
        }
        try (Model model = Model.load(GRAPH, bare())) {
            assertFails(ThawException.Kind.DATA, "pair", () -> model.predict("a", "b"));
            assertEquals(2, model.predict(TEXT).entities().size());
        }
    }

    @Test
    void optionsReachTheLibrary() {
        LoadOptions options =
                bare().task(Task.TAG)
                        .casing(Casing.LOWER)
                        .precision(Precision.INT8)
                        .threads(1)
                        .outputs("logits")
                        .idsInput("input_ids")
                        .maskInput("segment_ids")
                        .segmentsInput("input_mask");
        try (Model model = Model.load(GRAPH, options)) {
            assertMentions(
                    model.inspect(), "\"mask\": \"segment_ids\"", "\"segments\": \"input_mask\"");
            assertEquals(Collections.singleton("logits"), model.outputs().keySet());
            assertEquals("int8", model.prepare().stats().precision());
            assertEquals(1, model.stats().threads());
        }
        try (Tokenizer tokenizer = Tokenizer.load(VOCAB, options)) {
            assertNotEquals("Anna", tokenizer.tokenize("Anna").get(1).text());
        }
        assertFails(
                ThawException.Kind.NOT_FOUND,
                "the weights",
                () -> Model.load(GRAPH, bare().weights(scratch.resolve("none"))));
    }

    @Test
    void tagsAndSignaturesAreChosen() {
        Path undecided = Fixtures.path("saved/undecided");
        assertMentions(
                assertThrows(RuntimeException.class, () -> Model.load(undecided)).getMessage(),
                "eval,gpu");
        Model.load(undecided, quiet().tags("train")).close();
        Path served = Fixtures.path("saved/served");
        try (Model model = Model.load(served, quiet().signature("serving_default"))) {
            assertEquals(Collections.singletonList("serving_default"), model.signatures());
            assertEquals("string [?]", model.inputs().get("examples").toString());
        }
        assertMentions(
                assertThrows(
                                RuntimeException.class,
                                () -> Model.load(served, quiet().signature("other")))
                        .getMessage(),
                "other");
    }

    @Test
    void oneModelRunsAllItsSignatures() {
        Map<String, Tensor> x = Collections.singletonMap("x", Tensor.of(new float[] {3}));
        try (Model model = Model.load(Fixtures.path("saved/undecided"), quiet().tags("eval"))) {
            assertEquals(6, model.runSignature("double", x).get("y").getFloat(0));
            assertEquals(-3, model.runSignature("negate", x, "y").get("y").getFloat(0));
            assertFails(ThawException.Kind.DATA, "negate", () -> model.runSignature("absent", x));
        }
    }

    @Test
    void aTokenizerLoadsFromAStream() throws IOException {
        try (InputStream vocab = Files.newInputStream(VOCAB);
                Tokenizer got = Tokenizer.load(vocab, quiet());
                Tokenizer wanted = Tokenizer.load(VOCAB, quiet())) {
            assertEquals(wanted.tokenize(TEXT), got.tokenize(TEXT));
        }
    }

    @Test
    void aMessageGivesTheMethodForAFlag() {
        assertFails(
                ThawException.Kind.MODEL,
                "(In Java, --vocab is vocab() of LoadOptions)",
                () -> predict(Model.load(GRAPH)));
        List<String> notices = new ArrayList<>();
        predict(Model.load(GRAPH, new LoadOptions().vocab(VOCAB).notices(notices::add)));
        assertMentions(notices.toString(), "--labels is labels() of LoadOptions");
        assertMentions(Flags.explain("lower --eval-split"), "evalSplit() of FitOptions");
        assertEquals("a--lr --unknown", Flags.explain("a--lr --unknown"));
    }

    @Test
    void aSavedModelNeedsNothingElseAndIsFoundInARepository() {
        Path file = scratch.resolve("ner/3/model.thaw");
        try (Model model = Model.load(GRAPH, bare())) {
            model.save(file);
            assertMentions(
                    assertThrows(RuntimeException.class, () -> model.save(file)).getMessage(),
                    "exists");
            model.save(file, new SaveOptions().replace(true));
            try (Model saved = Model.load("ner@3", new LoadOptions().repository(scratch))) {
                assertEquals(model.predict(TEXT), saved.predict(TEXT));
                assertEquals(
                        Collections.emptyList(),
                        ((Map<?, ?>) Json.parse(model.diff(saved))).get("different"));
            }
        }
    }

    @Test
    void savesInEachFormat() {
        try (Model model = Model.load(Fixtures.path("hf/tagger"), quiet())) {
            model.save(scratch.resolve("hf"), new SaveOptions().format(Format.SAFETENSORS));
            model.save(scratch.resolve("tf/model"), new SaveOptions().format(Format.CHECKPOINT));
            model.save(scratch.resolve("saved"), new SaveOptions().format(Format.SAVED_MODEL));
        }
        for (String file :
                Arrays.asList("hf/model.safetensors", "tf/model.index", "saved/saved_model.pb")) {
            assertTrue(Files.exists(scratch.resolve(file)), file);
        }
    }

    @Test
    void stripsACheckpoint() {
        String source = Fixtures.path("checkpoints/single").toString();
        Map<?, ?> report = (Map<?, ?>) Json.parse(Thaw.strip(source, scratch.resolve("small")));
        assertTrue((Long) report.get("dropped_bytes") > 0);
        assertTrue(Files.exists(scratch.resolve("small.index")));
        assertMentions(
                Thaw.strip(source, null, new StripOptions().dryRun(true).keep("*")),
                "\"dropped_bytes\": 0");
    }

    @Test
    void streamsGiveWhatFilesDoAndLeaveNothing() throws IOException {
        Path folder = Fixtures.path("hf/tagger");
        System.setProperty(TempFolder.PROPERTY, scratch.toString());
        List<String> notices = new ArrayList<>();
        try {
            LoadOptions options = quiet().vocab(stream(VOCAB)).labels(stream(LABELS));
            assertEquals(
                    predict(Model.load(GRAPH, bare())),
                    predict(Model.load(stream(GRAPH), options)));
            assertEquals(
                    predict(Model.load(folder)),
                    predict(Model.load(zip(folder), new LoadOptions().notices(notices::add))));
            Model.load(stream(Fixtures.path("keras/keras3.keras"))).prepare().close();
            assertThrows(ThawException.class, () -> Model.load(stream(LABELS)));
        } finally {
            System.clearProperty(TempFolder.PROPERTY);
        }
        assertEquals(Collections.emptyList(), notices, "such as of unpacking into the cache");
        assertArrayEquals(new String[0], scratch.toFile().list());
    }

    private static InputStream stream(Path file) throws IOException {
        return new ByteArrayInputStream(Files.readAllBytes(file));
    }

    private static InputStream zip(Path folder) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ZipOutputStream zip = new ZipOutputStream(bytes)) {
            for (String name : folder.toFile().list()) {
                zip.putNextEntry(new ZipEntry("model/" + name));
                Files.copy(folder.resolve(name), zip);
            }
        }
        return new ByteArrayInputStream(bytes.toByteArray());
    }

    @Test
    void anImageCrossesAsBytes() {
        byte[] pixels = new byte[4 * 5 * 3];
        new Random(1).nextBytes(pixels);
        Tensor image = Tensor.zeros(DType.UINT8, 4, 5, 3).fill(pixels);
        try (Model model = Model.load(Fixtures.path("frozen/images.pb"))) {
            byte[] png =
                    model.run(Collections.singletonMap("pixels", image), "png")
                            .get("png")
                            .getBytes();
            Tensor decoded =
                    model.run(Collections.singletonMap("png", Tensor.ofBytes(png)), "out/png")
                            .get("out/png");
            assertArrayEquals(pixels, decoded.toArray(byte[].class));
        }
    }

    @Test
    void listenersHearOfOpsAndCosts() {
        List<TraceEvent> events = new ArrayList<>();
        List<Stats> costs = new ArrayList<>();
        try (Model model = Model.load(GRAPH, bare().trace(events::add).stats(costs::add))) {
            model.predict(Arrays.asList("Anna", "Paris"));
            model.predict("Anna");
            assertEquals(
                    Arrays.asList(2L, 6L, 1L, 3L),
                    Arrays.asList(
                            costs.get(0).texts(),
                            costs.get(0).tokens(),
                            costs.get(1).texts(),
                            costs.get(1).tokens()));
            assertEquals(9, model.stats().tokens());
        }
        TraceEvent attention =
                events.stream().filter(e -> e.op().equals("attention")).findFirst().get();
        assertEquals(Optional.of(DType.FLOAT32), attention.spec().dtype());
        assertTrue(attention.finite() && attention.min() < attention.max(), attention.toString());
    }
}
