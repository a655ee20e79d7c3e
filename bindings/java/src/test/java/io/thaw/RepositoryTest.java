package io.thaw;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

import java.nio.file.Path;

/** Models by their names in a repository. */
class RepositoryTest {
    private static final String SENTENCE = "Anna lives in Paris";

    @TempDir Path repository;

    @BeforeEach
    void fill() {
        try (Model older = Model.load(Fixtures.path("hf/classifier"));
                Model newer = Model.load(Fixtures.path("hf/tagger"))) {
            older.save(repository.resolve("reader/9/model.thaw"));
            newer.save(repository.resolve("reader/010/model.thaw"));
        }
    }

    private LoadOptions options() {
        return new LoadOptions().repository(repository);
    }

    private void assertLoads(String fixture, String name) {
        try (Model wanted = Model.load(Fixtures.path(fixture));
                Model got = Model.load(name, options())) {
            assertEquals(wanted.predict(SENTENCE), got.predict(SENTENCE));
        }
    }

    @Test
    void aNameIsTheHighestVersion() {
        assertLoads("hf/tagger", "reader");
    }

    @Test
    void aVersionMayBeChosen() {
        assertLoads("hf/classifier", "reader@9");
    }

    @Test
    void aTokenizerLoadsByName() {
        try (Tokenizer wanted = Tokenizer.load(Fixtures.path("hf/tagger"));
                Tokenizer got = Tokenizer.load("reader@10", options())) {
            assertEquals(wanted.tokenize(SENTENCE), got.tokenize(SENTENCE));
        }
    }

    @Test
    void anUnknownVersionIsNotFound() {
        ThawException e =
                assertThrows(ThawException.class, () -> Model.load("reader@2", options()));
        assertEquals(ThawException.Kind.NOT_FOUND, e.kind());
        assertTrue(e.getMessage().contains("only 9, 10"), e.getMessage());
    }
}
