package io.thaw.spark;

import static org.apache.spark.sql.RowFactory.create;

import com.fasterxml.jackson.databind.ObjectMapper;

import io.thaw.Mask;
import io.thaw.Model;
import io.thaw.Prediction;
import io.thaw.Task;

import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.types.DataType;

import scala.collection.JavaConverters;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Collections;
import java.util.function.BiFunction;
import java.util.stream.IntStream;

/** Each kind of prediction as a column: its type, and its value given the text that it spans. */
enum Result {
    CLASSIFY("struct<label: string, score: float, scores: map<string, float>>", Result::classes),
    REGRESS("float", (found, text) -> found.value()),
    TAG(
            "array<struct<label: string, text: string, start: int, end: int, score: float>>",
            Result::entities),
    ANSWER("struct<answer: string, start: int, end: int, score: float>", Result::answer),
    FILL(
            "array<struct<start: int, end: int, candidates: array<struct<token: string, score:"
                    + " float>>>>",
            Result::masks),
    EMBED(SQLDataTypes.VectorType(), Result::vector),
    EMBED_TOKENS(
            "array<struct<token: string, start: int, end: int, embedding: array<float>>>",
            Result::tokens);

    final DataType type;
    private final BiFunction<Prediction, CodePoints, Object> convert;

    Result(String type, BiFunction<Prediction, CodePoints, Object> convert) {
        this(DataType.fromDDL(type), convert);
    }

    Result(DataType type, BiFunction<Prediction, CodePoints, Object> convert) {
        this.type = type;
        this.convert = convert;
    }

    static Result of(Model model) {
        // A model that takes no text fails here, on the driver, and says what it lacks.
        model.predict(Collections.emptyList());
        Task task = model.task().orElseThrow(IllegalStateException::new);
        return task == Task.EMBED && !pools(model) ? EMBED_TOKENS : valueOf(task.name());
    }

    private static boolean pools(Model model) {
        try {
            return !new ObjectMapper()
                    .readTree(model.inspect())
                    .path("pooling")
                    .asText()
                    .equals("none");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    Object value(Prediction found, String text, String pair) {
        return convert.apply(found, new CodePoints(this == ANSWER ? pair : text));
    }

    private static Object classes(Prediction found, CodePoints at) {
        return create(found.label(), found.score(), JavaConverters.mapAsScalaMap(found.scores()));
    }

    private static Object entities(Prediction found, CodePoints at) {
        return found.entities().stream()
                .map(
                        e ->
                                create(
                                        e.label(),
                                        e.text(),
                                        at.index(e.start()),
                                        at.index(e.end()),
                                        e.score()))
                .toArray();
    }

    private static Object answer(Prediction found, CodePoints at) {
        return found.answer()
                .map(a -> create(a.text(), at.index(a.start()), at.index(a.end()), a.score()))
                .orElseGet(() -> create("", 0, 0, 0f));
    }

    private static Object masks(Prediction found, CodePoints at) {
        return found.masks().stream()
                .map(m -> create(at.index(m.start()), at.index(m.end()), candidates(m)))
                .toArray();
    }

    private static Object candidates(Mask mask) {
        return mask.candidates().stream().map(c -> create(c.token(), c.score())).toArray();
    }

    private static Object vector(Prediction found, CodePoints at) {
        float[] vector = found.embedding();
        return Vectors.dense(
                IntStream.range(0, vector.length).mapToDouble(i -> vector[i]).toArray());
    }

    private static Object tokens(Prediction found, CodePoints at) {
        return found.tokenEmbeddings().stream()
                .map(t -> create(t.token(), at.index(t.start()), at.index(t.end()), t.vector()))
                .toArray();
    }

    /** From Java's offsets to those of Spark SQL's strings. It goes on from the last one asked. */
    private static final class CodePoints {
        private final String text;
        private int chars;
        private int points;

        CodePoints(String text) {
            this.text = text;
        }

        int index(int offset) {
            points +=
                    offset >= chars
                            ? text.codePointCount(chars, offset)
                            : -text.codePointCount(offset, chars);
            chars = offset;
            return points;
        }
    }
}
