import io.thaw.spark.ThawTransformer;

import org.apache.spark.SparkEnv;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF0;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;

/** MODEL TSV OUT, for spark_test.py: writes each row's prediction and the executor that made it. */
public final class SparkJob {
    public static void main(String[] words) throws IOException {
        try (SparkSession spark = SparkSession.builder().getOrCreate()) {
            UDF0<String> executor = () -> SparkEnv.get().executorId();
            Dataset<Row> rows =
                    spark.read()
                            .option("sep", "\t")
                            .option("quote", "")
                            .option("header", true)
                            .csv(words[1]);
            Dataset<Row> found =
                    ThawTransformer.of(words[0])
                            .transform(rows)
                            .withColumn(
                                    "executor",
                                    functions
                                            .udf(executor, DataTypes.StringType)
                                            .asNondeterministic()
                                            .apply());
            Files.write(Paths.get(words[2]), found.toJSON().collectAsList());
        }
    }
}
