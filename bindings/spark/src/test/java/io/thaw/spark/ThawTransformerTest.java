package io.thaw.spark;

import static io.thaw.spark.LocalSpark.MODELS;
import static io.thaw.spark.LocalSpark.ROOT;
import static io.thaw.spark.LocalSpark.SPARK;
import static io.thaw.spark.LocalSpark.stage;

import static org.apache.spark.sql.functions.col;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.thaw.Model;
import io.thaw.SaveOptions;
import io.thaw.ThawException;

import org.apache.spark.SparkException;
import org.apache.spark.TaskEndReason;
import org.apache.spark.TaskKilled;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.Metadata;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;

class ThawTransformerTest {
    /** Rows in three partitions, with lone nulls and a run of them that is longer than a batch. */
    private static Dataset<Row> texts() {
        return SPARK.range(0, 60, 1, 3)
                .selectExpr(
                        "id",
                        "if(id % 7 = 0 or id between 20 and 30, null, repeat('Anna ', int(id % 9)))"
                                + " as text");
    }

    @Test
    void rowsKeepTheirOrderAndNullsStayNull() {
        List<Row> rows = stage("classifier").setBatchSize(4).transform(texts()).collectAsList();
        assertEquals(60, rows.size());
        try (Model model = Model.load(MODELS.resolve("classifier"))) {
            for (int id = 0; id < rows.size(); id++) {
                Row row = rows.get(id);
                assertEquals(id, row.getLong(0));
                if (row.isNullAt(1)) {
                    assertNull(row.get(2));
                } else {
                    assertEquals(
                            model.predict(row.getString(1)).score(),
                            row.getStruct(2).getFloat(1),
                            1e-6);
                }
            }
        }
    }

    @Test
    void aNullPairGivesNullAndAnEmptyContextNoAnswer() {
        Dataset<Row> questions = SPARK.sql("SELECT 'Who?' text, explode(array(null, '')) context");
        List<Row> rows =
                stage("answerer").setPairCol("context").transform(questions).collectAsList();
        assertNull(rows.get(0).get(2));
        assertEquals("", rows.get(1).getStruct(2).getString(0));
    }

    @Test
    void otherColumnsPassUnchanged() {
        Dataset<Row> rows =
                SPARK.sql(
                                "SELECT 'a' text, date'1500-01-02' `a.b`, 1.50 twin, map(1,"
                                        + " array(x'00ff')) twin, interval 1 day i,"
                                        + " array(named_struct('n', 1, 'i', interval 2 year)) deep")
                        .withColumn(
                                "i", col("i").as("i", Metadata.fromJson("{\"unit\": \"days\"}")));
        ThawTransformer stage = stage("tagger");
        Dataset<Row> out = stage.transform(rows);
        assertEquals(stage.transformSchema(rows.schema()).json(), out.schema().json());
        assertEquals(rows.showString(1, 0, false), out.drop("prediction").showString(1, 0, false));
    }

    @Test
    void stagesAndTasksShareOneModelOnOneThreadEach() {
        stage("tagger").transform(texts()).collectAsList();
        Model shared = stage("tagger").model().open(1);
        long before = shared.stats().texts();
        stage("tagger").transform(texts()).collectAsList();
        assertEquals(texts().na().drop().count(), shared.stats().texts() - before);
        assertEquals(1, shared.stats().threads());
    }

    @Test
    void aFileThatWasReplacedIsAnotherModel(@TempDir Path folder) {
        Path file = folder.resolve("model.thaw");
        for (String name : Arrays.asList("classifier", "tagger")) {
            try (Model model = Model.load(MODELS.resolve(name))) {
                model.save(file, new SaveOptions().replace(true));
            }
            assertSameAnswers(stage(name), ThawTransformer.of(file.toString()));
        }
    }

    @Test
    void aCopyAndASavedStageKeepTheParamsAndTheModel(@TempDir Path folder) throws IOException {
        ThawTransformer stage = stage("tagger").setBatchSize(3);
        ThawTransformer copy = stage.copy(new ParamMap().put(stage.outputCol(), "found"));
        assertEquals("prediction", stage.getOutputCol());
        copy.save(folder + "/a stage");
        ThawTransformer loaded = ThawTransformer.load(folder + "/a stage");
        assertEquals(stage.uid(), loaded.uid());
        assertEquals("found", loaded.getOutputCol());
        assertEquals(3, loaded.getBatchSize());
        assertSameAnswers(stage, loaded);
    }

    @Test
    void mistakesAreNamed() {
        assertRefuses(
                IllegalArgumentException.class,
                "body",
                () -> stage("tagger").setInputCol("body").transform(texts()));
        assertRefuses(
                IllegalArgumentException.class,
                "id is bigint",
                () -> stage("tagger").setInputCol("id").transform(texts()));
        assertRefuses(
                IllegalArgumentException.class,
                "setOutputCol",
                () -> stage("tagger").setOutputCol("ID").transform(texts()));
        assertRefuses(
                IllegalArgumentException.class,
                "setPairCol",
                () -> stage("answerer").transform(texts()));
        assertRefuses(
                IllegalArgumentException.class, "batchSize", () -> stage("tagger").setBatchSize(0));
        assertRefuses(
                IllegalStateException.class,
                "no model",
                () -> new ThawTransformer("model.thaw").transform(texts()));
        assertRefuses(
                ThawException.class,
                "vocab",
                () -> ThawTransformer.of(ROOT + "/tests/fixtures/frozen/tagger.pb"));
        assertRefuses(
                SparkException.class,
                "[MASK]",
                () -> stage("masked").transform(texts().coalesce(1)).collectAsList());
    }

    @Test
    void aKilledTaskStopsInsideItsBatch() throws Exception {
        ThawTransformer stage = stage("tagger");
        stage.transform(texts()).collectAsList();
        Model shared = stage.model().open(1);
        long before = shared.stats().texts();

        Dataset<Row> books = SPARK.range(0, 256, 1, 1).selectExpr("repeat('a ', 50000) as text");
        CompletableFuture<TaskEndReason> end = nextTaskEnd();
        CompletableFuture<?> job =
                CompletableFuture.runAsync(stage.transform(books)::collectAsList);
        while (!isInsideThaw()) {
            assertFalse(job.isDone());
            Thread.sleep(20);
        }
        SPARK.sparkContext().cancelAllJobs();
        assertEquals(TaskKilled.class, end.get().getClass());
        assertEquals(before, shared.stats().texts());
    }

    private static CompletableFuture<TaskEndReason> nextTaskEnd() throws TimeoutException {
        CompletableFuture<TaskEndReason> end = new CompletableFuture<>();
        SPARK.sparkContext().listenerBus().waitUntilEmpty();
        SPARK.sparkContext()
                .addSparkListener(
                        new SparkListener() {
                            @Override
                            public void onTaskEnd(SparkListenerTaskEnd event) {
                                end.complete(event.reason());
                            }
                        });
        return end;
    }

    private static boolean isInsideThaw() {
        return Thread.getAllStackTraces().values().stream()
                .anyMatch(
                        stack ->
                                stack.length > 0
                                        && stack[0].isNativeMethod()
                                        && stack[0].getClassName().startsWith("io.thaw."));
    }

    private static void assertSameAnswers(ThawTransformer wanted, ThawTransformer got) {
        assertEquals(
                wanted.transform(texts()).collectAsList(), got.transform(texts()).collectAsList());
    }

    private static void assertRefuses(
            Class<? extends Exception> kind, String words, Executable call) {
        String message = assertThrows(kind, call).getMessage();
        assertTrue(message.contains(words), message);
    }
}
