package io.thaw;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

class TrainingDocsTest {
    @Test
    void theExamplesRun(@TempDir Path folder) throws Exception {
        Files.write(
                folder.resolve("reviews.csv"),
                Arrays.asList("text,label", "good,positive", "bad,negative"));
        Files.write(
                folder.resolve("train.conll"), Arrays.asList("Anna B-PER", "left O", "Oslo B-LOC"));
        String printed =
                new DocPage("java-training.md")
                        .standIn(
                                "hf:distilbert/distilbert-base-uncased",
                                Fixtures.path("hf/classifier"))
                        .standIn("churn.keras", Fixtures.path("keras/trained.keras"))
                        .given(
                                "Tensor customers = Tensor.zeros(DType.FLOAT32, 2, 4), churned ="
                                        + " Tensor.of(new int[] {0, 1});")
                        .given(
                                "Tensor digits = Tensor.of(IntStream.range(0, 400).map(i -> i %"
                                        + " 10).toArray()), testDigits = digits;")
                        .given(
                                "Tensor images = Tensor.zeros(DType.FLOAT32, 400, 4, 4), testImages"
                                        + " = images;")
                        .given(
                                "{ for (int i = 0; i < 400; i++) images.setFloat(9, i, i % 10 / 4,"
                                        + " i % 10 % 4); }")
                        .given(
                                "class Review { String text = \"good\", sentiment; Review(int i) {"
                                    + " sentiment = i % 2 == 0 ? \"positive\" : \"negative\"; } }")
                        .given(
                                "Stream<Review> queryReviews() { return IntStream.range(0,"
                                        + " 20).mapToObj(Review::new); }")
                        .run(folder);
        assertTrue(
                printed.contains("epoch 2/2, step 2/2") && printed.contains("stopped after"),
                printed);
        assertFalse(printed.contains("in native method"), printed);
        for (String name :
                Arrays.asList(
                        "digits.thaw",
                        "reviews.thaw",
                        "latest.thaw",
                        "tagger.thaw",
                        "digits.tfrecord.gz")) {
            assertTrue(Files.exists(folder.resolve(name)), name);
        }
    }
}
