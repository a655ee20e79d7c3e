package io.thaw;

import static org.junit.jupiter.api.Assertions.assertThrows;

import org.junit.jupiter.api.function.Executable;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;

/** Small things to learn, for the tests of training. */
final class Lessons {
    static final int SIDE = 4;

    private static final String[] SUBJECTS = {"the film", "the play", "the work", "the walk"};

    private Lessons() {}

    /** The classes 0 to {@code classes - 1}, over and over. */
    static Tensor classes(int count, int classes) {
        int[] numbers = new int[count];
        Arrays.setAll(numbers, i -> i % classes);
        return Tensor.of(numbers);
    }

    /** Noisy images, each with the pixel of its class lit. */
    static Tensor images(Tensor classes, long seed) {
        Random random = new Random(seed);
        float[][][] images = new float[classes.size()][SIDE][SIDE];
        for (int i = 0; i < images.length; i++) {
            for (int at = 0; at < SIDE * SIDE; at++) {
                images[i][at / SIDE][at % SIDE] =
                        random.nextFloat() + (at == classes.getInt(i) ? 4 : 0);
            }
        }
        return Tensor.of(images);
    }

    static String review(int i) {
        return SUBJECTS[i / 2 % SUBJECTS.length] + (i % 2 == 0 ? " is good" : " is bad");
    }

    static String sentiment(int i) {
        return i % 2 == 0 ? "positive" : "négative \uD83D\uDC4E";
    }

    static List<Example> reviews() {
        List<Example> examples = new ArrayList<>();
        for (int i = 0; i < 16; i++) {
            examples.add(Example.text(review(i), sentiment(i)));
        }
        return examples;
    }

    /** A tiny DistilBERT that classifies, and says nothing of its new heads. */
    static Model encoder() {
        return encoder(new LoadOptions().notices(notice -> {}));
    }

    static Model encoder(LoadOptions options) {
        return Model.load(Fixtures.path("hf/classifier"), options);
    }

    static <T extends Throwable> T assertRefused(Class<T> type, String words, Executable call) {
        T thrown = assertThrows(type, call);
        Fixtures.assertMentions(thrown.getMessage(), words);
        return thrown;
    }

    static Map<?, ?> json(String fixture) {
        return (Map<?, ?>) Json.parse(Fixtures.read(Fixtures.path(fixture)));
    }

    /** A JSON list of numbers, or of lists of them, flattened. */
    static double[] numbers(Object json) {
        if (json instanceof Number) {
            return new double[] {((Number) json).doubleValue()};
        }
        return ((List<?>) json)
                .stream().map(Lessons::numbers).flatMapToDouble(Arrays::stream).toArray();
    }
}
