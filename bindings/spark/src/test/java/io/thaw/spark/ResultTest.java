package io.thaw.spark;

import static io.thaw.spark.LocalSpark.MODELS;
import static io.thaw.spark.LocalSpark.SPARK;
import static io.thaw.spark.LocalSpark.stage;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;

import io.thaw.LoadOptions;
import io.thaw.Model;
import io.thaw.Pooling;

import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/** Each task's column, against the answers of transformers or, where it has none, the command's. */
class ResultTest {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final String TEXT = "😀 Anna lives in Paris";

    @TempDir Path scratch;

    @ParameterizedTest
    @CsvSource({
        "classifier, text,     ,          /prediction",
        "classifier, text,     text_pair, /prediction",
        "answerer,   question, context,   /prediction",
        "tagger,     text,     ,          /prediction",
        "masked,     text,     ,          /prediction/0/candidates",
        "embedder,   text,     ,          /prediction/values"
    })
    void agreesWithTransformers(String model, String text, String pair, String place)
            throws IOException {
        List<Row> rows = new ArrayList<>();
        List<JsonNode> wanted = new ArrayList<>();
        for (JsonNode known :
                JSON.readTree(MODELS.resolve(model + ".expected.json").toFile())
                        .get("predictions")) {
            JsonNode row = known.get("row");
            if (row.size() == (pair == null ? 1 : 2)) {
                rows.add(RowFactory.create(row.get(text).asText(), row.path(pair).textValue()));
                JsonNode fields = known.get("expect");
                wanted.add(fields.size() == 1 ? fields.elements().next() : fields);
            }
        }
        List<JsonNode> got =
                predict(pair == null ? stage(model) : stage(model).setPairCol("pair"), rows);
        assertFalse(got.isEmpty());
        for (int i = 0; i < rows.size(); i++) {
            assertAgrees(wanted.get(i), got.get(i).at(place));
        }
    }

    @Test
    void aClassifierGivesEveryScore() throws Exception {
        JsonNode wanted = thaw("predict", "--json", MODELS.resolve("classifier"));
        assertAgrees(wanted, predict(stage("classifier")));
    }

    @Test
    void aRegressionGivesItsNumber() throws Exception {
        Path data =
                Files.write(
                        scratch.resolve("data.csv"),
                        Arrays.asList("text,label", "good,1.5", "bad,0.25"));
        Path model = scratch.resolve("model.thaw");
        thaw("train", MODELS.resolve("tagger"), "--task", "regress", "--data", data, "-o", model);
        assertAgrees(
                thaw("predict", "--json", model).get("value"),
                predict(ThawTransformer.of(model.toString())));
    }

    @Test
    void loadOptionsTravelWithTheModel() throws Exception {
        Path folder = MODELS.resolve("embedder");
        JsonNode wanted = thaw("predict", "--json", folder, "--pooling", "none", "--max-tokens", 5);
        JsonNode got;
        try (Model model =
                Model.load(folder, new LoadOptions().pooling(Pooling.NONE).maxTokens(5))) {
            got = predict(ThawTransformer.of(model));
        }
        assertEquals(5, got.size());
        for (int i = 0; i < got.size(); i++) {
            assertAgrees(wanted.get("tokens").get(i), got.get(i).get("token"));
            assertAgrees(wanted.get("offsets").get(i).get(0), got.get(i).get("start"));
            assertAgrees(wanted.get("offsets").get(i).get(1), got.get(i).get("end"));
            assertAgrees(wanted.get("embeddings").get(i), got.get(i).get("embedding"));
        }
    }

    private static JsonNode predict(ThawTransformer stage) throws IOException {
        return predict(stage, Collections.singletonList(RowFactory.create(TEXT, null)))
                .get(0)
                .get("prediction");
    }

    private static List<JsonNode> predict(ThawTransformer stage, List<Row> rows)
            throws IOException {
        StructType schema = StructType.fromDDL("text string, pair string");
        List<JsonNode> answers = new ArrayList<>();
        for (String line :
                stage.transform(SPARK.createDataFrame(rows, schema)).toJSON().collectAsList()) {
            answers.add(JSON.readTree(line));
        }
        return answers;
    }

    /** What the command says, with TEXT as its input. */
    private JsonNode thaw(Object... words) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>();
        command.add(System.getProperty("thaw.command"));
        Arrays.stream(words).forEach(word -> command.add(word.toString()));
        Path input = Files.write(scratch.resolve("input.txt"), Collections.singleton(TEXT));
        Process process = new ProcessBuilder(command).redirectInput(input.toFile()).start();
        assertEquals(0, process.waitFor(), command::toString);
        return JSON.readTree(process.getInputStream());
    }

    /** An object may hold more fields than are wanted. */
    private static void assertAgrees(JsonNode wanted, JsonNode got) {
        if (wanted.isObject()) {
            wanted.fieldNames()
                    .forEachRemaining(name -> assertAgrees(wanted.get(name), got.path(name)));
        } else if (wanted.isArray()) {
            assertTrue(got.isArray() && got.size() == wanted.size(), () -> got + ", not " + wanted);
            for (int i = 0; i < wanted.size(); i++) {
                assertAgrees(wanted.get(i), got.get(i));
            }
        } else if (wanted.isDouble()) {
            assertEquals(wanted.asDouble(), got.asDouble(Double.NaN), 2e-5);
        } else {
            assertEquals(wanted, got);
        }
    }
}
