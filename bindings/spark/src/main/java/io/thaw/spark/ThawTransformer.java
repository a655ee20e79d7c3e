package io.thaw.spark;

import static org.apache.spark.sql.functions.col;

import io.thaw.Model;

import org.apache.spark.ml.Transformer;
import org.apache.spark.ml.param.IntParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.param.ParamValidators;
import org.apache.spark.ml.util.DefaultParamsReader;
import org.apache.spark.ml.util.DefaultParamsWriter;
import org.apache.spark.ml.util.Identifiable;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWritable;
import org.apache.spark.ml.util.MLWriter;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

import java.util.Arrays;

/**
 * Adds a column with a model's prediction for each row's text.
 *
 * <pre>{@code
 * Dataset<Row> tagged = ThawTransformer.of("hf:dslim/bert-base-NER").setInputCol("body").transform(posts);
 * }</pre>
 *
 * <p>The column's type follows the model's task; docs/spark.md lists the types. A row whose text or
 * pair is null gets null. The model travels as one file, which each executor opens once and runs on
 * {@code spark.task.cpus} threads for each task.
 */
public final class ThawTransformer extends Transformer implements MLWritable {
    private static final long serialVersionUID = 1;

    private final String uid;
    private final Param<String> inputCol;
    private final Param<String> pairCol;
    private final Param<String> outputCol;
    private final IntParam batchSize;
    private ModelFile model;

    /** For Spark, which copies and loads a stage through it. Use {@link #of(String)}. */
    public ThawTransformer(String uid) {
        this.uid = uid;
        inputCol = new Param<>(uid, "inputCol", "the column of texts, or of questions");
        pairCol = new Param<>(uid, "pairCol", "the column of second texts, or of contexts");
        outputCol = new Param<>(uid, "outputCol", "the column to add");
        batchSize =
                new IntParam(
                        uid,
                        "batchSize",
                        "the rows that a task holds at once",
                        ParamValidators.gt(0));
        setDefault(inputCol, "text");
        setDefault(outputCol, "prediction");
        setDefault(batchSize, 256);
    }

    /** Takes whatever {@link Model#load(String)} does. Only the driver needs to reach it. */
    public static ThawTransformer of(String name) {
        try (Model model = Model.load(name)) {
            return of(model);
        }
    }

    /**
     * Takes a copy of a model, with the vocabulary, labels, task, length and precision that it was
     * loaded with. The caller may then close it.
     */
    public static ThawTransformer of(Model model) {
        ThawTransformer stage = new ThawTransformer(Identifiable.randomUID("thaw"));
        stage.model = ModelFile.of(model);
        return stage;
    }

    @Override
    public String uid() {
        return uid;
    }

    /** Returns the param for the column of texts, or of questions; "text" by default. */
    public Param<String> inputCol() {
        return inputCol;
    }

    /** Returns the value of {@link #inputCol}. */
    public String getInputCol() {
        return getOrDefault(inputCol);
    }

    /** Sets {@link #inputCol}. */
    public ThawTransformer setInputCol(String name) {
        set(inputCol, name);
        return this;
    }

    /** Returns the param for the column of second texts, or of contexts; unset by default. */
    public Param<String> pairCol() {
        return pairCol;
    }

    /** Returns the value of {@link #pairCol}, which must be set. */
    public String getPairCol() {
        return getOrDefault(pairCol);
    }

    /** Sets {@link #pairCol}. */
    public ThawTransformer setPairCol(String name) {
        set(pairCol, name);
        return this;
    }

    /** Returns the param for the column to add; "prediction" by default. */
    public Param<String> outputCol() {
        return outputCol;
    }

    /** Returns the value of {@link #outputCol}. */
    public String getOutputCol() {
        return getOrDefault(outputCol);
    }

    /** Sets {@link #outputCol}. */
    public ThawTransformer setOutputCol(String name) {
        set(outputCol, name);
        return this;
    }

    /** Returns the param for the rows that a task holds at once; 256 by default. */
    public IntParam batchSize() {
        return batchSize;
    }

    /** Returns the value of {@link #batchSize}. */
    public int getBatchSize() {
        return (Integer) getOrDefault(batchSize);
    }

    /** Sets {@link #batchSize}, which changes no answer. */
    public ThawTransformer setBatchSize(int rows) {
        set(batchSize, rows);
        return this;
    }

    @Override
    public StructType transformSchema(StructType schema) {
        textIndex(schema, inputCol);
        if (isSet(pairCol)) {
            textIndex(schema, pairCol);
        } else if (model().result == Result.ANSWER) {
            throw new IllegalArgumentException(
                    "the model answers questions: name the column of contexts with setPairCol");
        }
        if (Arrays.stream(schema.fieldNames()).anyMatch(getOutputCol()::equalsIgnoreCase)) {
            throw new IllegalArgumentException(
                    "there is already a column "
                            + getOutputCol()
                            + ": name another with setOutputCol");
        }
        return schema.add(getOutputCol(), model().result.type);
    }

    private int textIndex(StructType schema, Param<String> column) {
        StructField field = schema.apply(getOrDefault(column));
        if (!(field.dataType() instanceof StringType)) {
            throw new IllegalArgumentException(
                    column.name()
                            + " must hold strings, but "
                            + field.name()
                            + " is "
                            + field.dataType().simpleString());
        }
        return schema.fieldIndex(field.name());
    }

    @Override
    public Dataset<Row> transform(Dataset<?> dataset) {
        StructType from = dataset.schema();
        StructType to = transformSchema(from);
        int pair = isSet(pairCol) ? textIndex(from, pairCol) : Predictor.NO_PAIR;
        Predictor predictor =
                new Predictor(model(), textIndex(from, inputCol), pair, getBatchSize());
        model().ship(dataset.sparkSession());
        return map(dataset.toDF(), predictor, to);
    }

    /**
     * As mapPartitions, but to exactly this schema. Spark's encoder trips on repeated names, widens
     * some types, and drops the metadata that other stages read.
     */
    private static Dataset<Row> map(Dataset<Row> rows, Predictor predictor, StructType schema) {
        StructType numbered = new StructType();
        Column[] restored = new Column[schema.size()];
        for (int i = 0; i < restored.length; i++) {
            StructField field = schema.apply(i);
            numbered = numbered.add("_" + i, field.dataType(), field.nullable());
            restored[i] = col("_" + i).cast(field.dataType()).as(field.name(), field.metadata());
        }
        return rows.mapPartitions(predictor, Encoders.row(numbered)).select(restored);
    }

    ModelFile model() {
        if (model == null) {
            throw new IllegalStateException(
                    "this stage has no model: make it with ThawTransformer.of");
        }
        return model;
    }

    @Override
    public ThawTransformer copy(ParamMap extra) {
        ThawTransformer copy = defaultCopy(extra);
        copy.model = model;
        return copy;
    }

    /** Returns a writer of the params and the model, so that what it saves needs nothing else. */
    @Override
    public MLWriter write() {
        return new DefaultParamsWriter(this) {
            @Override
            public void saveImpl(String path) {
                super.saveImpl(path);
                model().saveIn(path, sc());
            }
        };
    }

    /** Returns a reader of what {@link #write} saved. */
    public static MLReader<ThawTransformer> read() {
        return new DefaultParamsReader<ThawTransformer>() {
            @Override
            public ThawTransformer load(String path) {
                ThawTransformer stage = super.load(path);
                stage.model = ModelFile.savedIn(path, sc());
                return stage;
            }
        };
    }

    /** Loads what {@link #save} or {@link #write} saved. */
    public static ThawTransformer load(String path) {
        return read().load(path);
    }
}
