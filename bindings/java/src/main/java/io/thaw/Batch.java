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

    private final List<Prediction> predictions = new ArrayList<>();
    private List<Finding> findings;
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

    /** Starts the next text's prediction. */
    private void begin(int taskCode, int tokensRead, int tokensCut) {
        Task task = Task.values()[taskCode - 1];
        int row = predictions.size();
        boolean inPair = task == Task.ANSWER;
        offsets = new Offsets(inPair ? pairs[row] : texts[row]);
        findings = new ArrayList<>();
        String spanned = inPair ? pairStrings[row] : textStrings[row];
        predictions.add(new Prediction(task, spanned, findings, tokensRead, tokensCut));
    }

    private void found(byte[] label, float score, int start, int end, float[] vector) {
        int from = offsets.toChars(start);
        findings.add(new Finding(Utf8.decode(label), score, from, offsets.toChars(end), vector));
    }

    List<Prediction> predictions() {
        return Collections.unmodifiableList(predictions);
    }
}
