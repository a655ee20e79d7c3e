package io.thaw;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;

/**
 * One labelled example. It copies what it is given, and never changes. The examples of one fit are
 * all of a kind: texts and pairs, words, or tensors.
 */
public final class Example {
    /** A lone input goes to a model's lone input, whatever its name. */
    static final String LONE_INPUT = "input";

    private final Consumer<NativeExamples> adder;

    private Example(Consumer<NativeExamples> adder) {
        this.adder = adder;
    }

    /** Makes a text with the name of its class. */
    public static Example text(String text, String label) {
        return of(encode(text, "text"), null, label);
    }

    /** Makes a text with the number of its class, or with an amount to regress on. */
    public static Example text(String text, double label) {
        return text(text, spell(label));
    }

    /** Makes a pair of texts with the name of its class. */
    public static Example pair(String text, String pair, String label) {
        return of(encode(text, "text"), encode(pair, "pair"), label);
    }

    /** Makes a pair of texts with the number of its class, or with an amount to regress on. */
    public static Example pair(String text, String pair, double label) {
        return pair(text, pair, spell(label));
    }

    private static Example of(byte[] text, byte[] pair, String label) {
        byte[] name = Utf8.name(label, "an example's label");
        return new Example(examples -> examples.addText(text, pair, name));
    }

    /** Makes a sentence with a tag for each word, such as {@code B-PER} or {@code O}. */
    public static Example words(List<String> words, List<String> tags) {
        byte[][] texts = words.stream().map(word -> encode(word, "word")).toArray(byte[][]::new);
        byte[][] names = Utf8.names(tags.toArray(new String[0]), "an example's tag");
        if (texts.length != names.length || texts.length == 0) {
            throw new IllegalArgumentException(
                    "a sentence needs words, and a tag for each, not " + words + " and " + tags);
        }
        return new Example(examples -> examples.addWords(texts, names));
    }

    /**
     * Makes an input with its target. Neither has an axis for the batch, so a class is a scalar.
     */
    public static Example tensor(Tensor input, Tensor target) {
        return tensors(Collections.singletonMap(LONE_INPUT, input), target);
    }

    /** As {@link #tensor}, for a model with several inputs. */
    public static Example tensors(Map<String, Tensor> inputs, Tensor target) {
        Map<String, Tensor> batches = new LinkedHashMap<>();
        inputs.forEach((name, input) -> batches.put(name, batchOfOne(input, "input")));
        NamedTensors named = new NamedTensors(batches);
        Tensor targets = batchOfOne(target, "target");
        return new Example(examples -> examples.addTensors(named, targets));
    }

    private static Tensor batchOfOne(Tensor tensor, String what) {
        long[] shape = new long[present(tensor, what).rank() + 1];
        shape[0] = 1;
        System.arraycopy(tensor.shape(), 0, shape, 1, tensor.rank());
        return tensor.reshape(shape);
    }

    private static byte[] encode(String text, String what) {
        return Utf8.encode(present(text, what));
    }

    private static <T> T present(T part, String what) {
        return Objects.requireNonNull(part, () -> "an example's " + what + " is null");
    }

    private static String spell(double label) {
        if (!Double.isFinite(label)) {
            throw new IllegalArgumentException("an example's label is " + label);
        }
        return Double.toString(label);
    }

    void addTo(NativeExamples examples) {
        adder.accept(examples);
    }
}
