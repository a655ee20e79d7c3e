package io.thaw;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** The texts of one call of predict, which C reads, and their findings, which C adds. */
final class Batch {
    private final String[] textStrings;
    private final String[] pairStrings;
    private final byte[][] texts;
    private final byte[][] pairs;

    private Task task;
    private final List<List<Finding>> findings = new ArrayList<>();
    private int row = -1;
    private Offsets offsets;

    /** {@code pairs} may be null. */
    Batch(List<String> texts, List<String> pairs) {
        textStrings = texts.toArray(new String[0]);
        pairStrings = pairs == null ? null : pairs.toArray(new String[0]);
        if (pairs != null && pairStrings.length != textStrings.length) {
            throw new IllegalArgumentException(
                    "there are "
                            + textStrings.length
                            + " texts, but "
                            + pairStrings.length
                            + " pairs");
        }
        this.texts = encode(textStrings, "text");
        this.pairs = pairs == null ? null : encode(pairStrings, "pair");
    }

    private static byte[][] encode(String[] strings, String what) {
        byte[][] encoded = new byte[strings.length][];
        for (int i = 0; i < strings.length; i++) {
            if (strings[i] == null) {
                throw new NullPointerException("the " + what + " at index " + i + " is null");
            }
            encoded[i] = Utf8.encode(strings[i]);
        }
        return encoded;
    }

    private void begin(int taskCode) {
        task = Task.values()[taskCode - 1];
        for (int i = 0; i < texts.length; i++) {
            findings.add(new ArrayList<>());
        }
    }

    private void found(int row, byte[] label, float score, int start, int end, float[] vector) {
        if (row != this.row) {
            this.row = row;
            offsets = new Offsets(task == Task.ANSWER ? pairs[row] : texts[row]);
        }
        findings.get(row)
                .add(
                        new Finding(
                                Utf8.decode(label),
                                score,
                                offsets.toChars(start),
                                offsets.toChars(end),
                                vector));
    }

    List<Prediction> predictions() {
        List<Prediction> predictions = new ArrayList<>(texts.length);
        for (int i = 0; i < texts.length; i++) {
            String spanned = task == Task.ANSWER ? pairStrings[i] : textStrings[i];
            predictions.add(new Prediction(task, spanned, findings.get(i)));
        }
        return Collections.unmodifiableList(predictions);
    }
}
