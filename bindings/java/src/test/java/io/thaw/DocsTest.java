package io.thaw;

import static io.thaw.Fixtures.assertMentions;

import static org.junit.jupiter.api.Assertions.assertFalse;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;

class DocsTest {
    @Test
    void theExamplesRun(@TempDir Path folder) throws Exception {
        try (Model model = Model.load(Fixtures.path("hf/tagger"))) {
            model.save(folder.resolve("models/ner.thaw"));
        }
        try (Model model = Model.load(Fixtures.path("frozen/images.pb"))) {
            Tensor pixels = Tensor.zeros(DType.UINT8, 2, 5, 3);
            Files.write(
                    folder.resolve("photo.png"),
                    model.run(Collections.singletonMap("pixels", pixels), "png")
                            .get("png")
                            .getBytes());
        }
        String output =
                new DocPage("java.md")
                        .standIn("hf:dslim/bert-base-NER", Fixtures.path("hf/tagger"))
                        .standIn(
                                "hf:distilbert/distilbert-base-uncased-finetuned-sst-2-english",
                                Fixtures.path("hf/classifier"))
                        .standIn("bert.pb", Fixtures.path("frozen/tagger.pb"))
                        .standIn("vocab.txt", Fixtures.path("vocab.txt"))
                        .standIn("labels.txt", Fixtures.path("frozen/tagger.labels.txt"))
                        .standIn("images.pb", Fixtures.path("frozen/images.pb"))
                        .standIn("output/", Fixtures.path("checkpoints/single"))
                        .run(folder);
        assertMentions(output, "uint8 [2, 5, 3]", "\"dropped_bytes\"");
        assertFalse(output.contains("in native method"), output);
    }

    @Test
    void thePageNamesThisVersion() {
        assertMentions(
                Fixtures.read(Fixtures.ROOT.resolve("docs/java.md")),
                "<version>" + Thaw.version() + "</version>");
    }
}
