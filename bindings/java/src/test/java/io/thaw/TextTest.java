package io.thaw;

import static io.thaw.Fixtures.assertMentions;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import org.junit.jupiter.api.Test;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.logging.Logger;
import java.util.stream.Collectors;

class TextTest {
    private static final String GRIN = "\uD83D\uDE00";

    private static List<String> spans(String text, List<Token> tokens) {
        return tokens.stream()
                .map(t -> text.substring(t.start(), t.end()))
                .collect(Collectors.toList());
    }

    @Test
    void offsetsCountCharsWhateverComesBefore() {
        try (Tokenizer tokenizer = Tokenizer.load(Fixtures.path("hf/tagger"))) {
            String text = GRIN + " Anna \0 \uD800 北 \uDC00\uDC00 Paris\uD83D";
            assertEquals(
                    Arrays.asList("", GRIN, "Anna", "北", "Paris", ""),
                    spans(text, tokenizer.tokenize(text)));
        }
    }

    @Test
    void aPairsOffsetsAreIntoThePair() {
        try (Tokenizer tokenizer = Tokenizer.load(Fixtures.path("hf/tagger").toString())) {
            Token paris = tokenizer.tokenize("北 Anna", GRIN + " Paris").get(5);
            assertEquals(new Token("Paris", 13, 1, 3, 8), paris);
            assertEquals("Paris [13, 3..8]", paris.toString());
        }
    }

    @Test
    void entitiesHoldTheCallersOwnCharacters() {
        try (Model model = Model.load(Fixtures.path("hf/tagger"))) {
            List<Entity> plain = model.predict("Anna lives in Paris").entities();
            String text = "\0\uD800 Anna lives in\0 Paris";
            List<Entity> odd = model.predict(text).entities();
            assertFalse(plain.isEmpty());
            assertEquals(plain.size(), odd.size());
            for (int i = 0; i < plain.size(); i++) {
                assertEquals(plain.get(i).score(), odd.get(i).score());
                assertEquals(plain.get(i).text(), odd.get(i).text().replace("\0", ""));
            }
            assertEquals(text.length(), odd.get(odd.size() - 1).end());
        }
    }

    @Test
    void aListGivesWhatItsTextsGiveAlone() {
        List<String> texts = Arrays.asList("Anna lives in Paris", "", GRIN + " Peter", "北京");
        try (Model model = Model.load(Fixtures.path("hf/tagger"))) {
            assertEquals(
                    texts.stream().map(model::predict).collect(Collectors.toList()),
                    model.predict(texts));
            assertEquals(Collections.emptyList(), model.predict(Collections.emptyList()));
            assertMentions(
                    assertThrows(
                                    NullPointerException.class,
                                    () -> model.predict(Arrays.asList("a", null)))
                            .getMessage(),
                    "index 1");
            assertThrows(
                    IllegalArgumentException.class,
                    () -> model.predict(texts, texts.subList(0, 1)));
        }
    }

    @Test
    void eachMaskHasItsCandidates() {
        try (Model model = Model.load(Fixtures.path("hf/masked"))) {
            List<Mask> masks = model.predict(GRIN + " [MASK] in [MASK]").masks();
            assertEquals(
                    Arrays.asList(3, 9, 13, 19),
                    Arrays.asList(
                            masks.get(0).start(),
                            masks.get(0).end(),
                            masks.get(1).start(),
                            masks.get(1).end()));
            assertEquals(5, masks.get(1).candidates().size());
        }
    }

    @Test
    void withoutPoolingEachTokenHasAVector() {
        try (Model model =
                Model.load(
                        Fixtures.path("hf/tagger"),
                        new LoadOptions().pooling(Pooling.NONE).notices(n -> {}))) {
            Prediction prediction = model.predict(GRIN + " Anna");
            TokenEmbedding anna = prediction.tokenEmbeddings().get(2);
            assertEquals("Anna 3 7", anna.token() + " " + anna.start() + " " + anna.end());
            assertThrows(IllegalStateException.class, prediction::embedding);
        }
    }

    @Test
    void anEmptyContextHasNoAnswer() {
        try (Model model =
                Model.load(Fixtures.path("hf/answerer"), new LoadOptions().notices(n -> {}))) {
            assertEquals(Optional.empty(), model.predict("Who?", "").answer());
        }
    }

    @Test
    void resultsPrintReadablyInAnyLocale() {
        Locale before = Locale.getDefault();
        Locale.setDefault(Locale.GERMANY);
        try (Model model = Model.load(Fixtures.path("hf/classifier"))) {
            Prediction prediction = model.predict("Anna lives in Paris");
            assertEquals("positive 0.5503", prediction.toString());
            assertEquals(
                    "Anna [PER 0.5000, 0..4]", new Entity("PER", "Anna", 0, 4, 0.5f).toString());
            assertEquals(
                    "the model's task is classify, not tag",
                    assertThrows(IllegalStateException.class, prediction::entities).getMessage());
        } finally {
            Locale.setDefault(before);
        }
    }

    @Test
    void cutTextIsCountedAndLoggedOnlyAFewTimes() {
        List<String> logged = new ArrayList<>();
        Logger logger = Logger.getLogger("io.thaw");
        logger.setFilter(record -> !logged.add(record.getMessage()));
        try (Model model =
                Model.load(Fixtures.path("hf/classifier"), new LoadOptions().maxTokens(5))) {
            for (int i = 0; i < 10; i++) {
                Prediction prediction = model.predict("Anna Anna Anna Anna Anna");
                assertEquals(5, prediction.tokensRead());
                assertEquals(2, prediction.tokensCut());
            }
        } finally {
            logger.setFilter(null);
        }
        assertEquals(3, logged.size(), logged.toString());
        assertMentions(logged.get(0), "cut");
    }
}
