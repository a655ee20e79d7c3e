package io.thaw.spark;

import org.apache.spark.sql.SparkSession;

import java.nio.file.Path;
import java.nio.file.Paths;

/** What the tests share: one session in this JVM, and the small models. */
final class LocalSpark {
    static final Path ROOT = Paths.get(System.getProperty("thaw.root"));
    static final Path MODELS = ROOT.resolve("tests/fixtures/hf");
    static final SparkSession SPARK =
            SparkSession.builder()
                    .master("local[2]")
                    .config("spark.ui.enabled", false)
                    .config("spark.sql.shuffle.partitions", 2)
                    .getOrCreate();

    private LocalSpark() {}

    static ThawTransformer stage(String model) {
        return ThawTransformer.of(MODELS.resolve(model).toString());
    }
}
