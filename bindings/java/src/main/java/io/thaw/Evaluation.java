package io.thaw;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** How well a model does on labelled examples. A figure that the task does not have is NaN. */
public final class Evaluation extends Value {
    private static final String[] FIGURES = {
        "loss", "accuracy", "f1", "mean_absolute_error", "correlation"
    };

    private final String json;
    private final Map<?, ?> parsed;

    Evaluation(byte[] json) {
        this.json = Utf8.decode(json);
        this.parsed = (Map<?, ?>) Json.parse(this.json);
    }

    /** {@code usualLoss} is the code of the loss to take if the options name none, or 0. */
    static Evaluation of(
            Model model,
            NativeExamples examples,
            EvaluateOptions options,
            int usualLoss,
            Callbacks callbacks) {
        int loss = options.loss != 0 ? options.loss : usualLoss;
        Callbacks watched = callbacks.withProgress(options.progress);
        return new Evaluation(
                model.withSession(session -> evaluate(session, examples.address, loss, watched)));
    }

    /** Returns how many examples were scored. */
    public long examples() {
        return (long) figure("examples");
    }

    /** Returns the mean loss. */
    public double loss() {
        return figure("loss");
    }

    /** Returns the share of examples that are right, or for tagging of words. */
    public double accuracy() {
        return figure("accuracy");
    }

    /** Returns the mean of the labels' F1, or for tagging that of all entities together. */
    public double f1() {
        return figure("f1");
    }

    /** Returns a regression's mean absolute error. */
    public double meanAbsoluteError() {
        return figure("mean_absolute_error");
    }

    /** Returns Pearson's correlation of a regression's answers with the targets. */
    public double correlation() {
        return figure("correlation");
    }

    private double figure(String name) {
        Number figure = (Number) parsed.get(name);
        return figure != null ? figure.doubleValue() : Double.NaN;
    }

    /** Returns the scores of each class or type of entity that occurs, in the model's order. */
    public Map<String, LabelScores> labels() {
        Map<String, LabelScores> labels = new LinkedHashMap<>();
        for (Object item : list(parsed, "labels")) {
            Map<?, ?> scores = (Map<?, ?>) item;
            labels.put((String) scores.get("label"), new LabelScores(scores));
        }
        return labels;
    }

    /**
     * Returns, for each true label, how often each label was predicted. It is empty for a
     * regression, and for a model with over 1,024 labels.
     */
    public Map<String, Map<String, Long>> confusion() {
        Map<?, ?> table = (Map<?, ?>) parsed.get("confusion");
        List<?> labels = list(table, "labels");
        Map<String, Map<String, Long>> confusion = new LinkedHashMap<>();
        for (int truth = 0; truth < labels.size(); truth++) {
            List<?> counts = (List<?>) list(table, "counts").get(truth);
            Map<String, Long> row = new LinkedHashMap<>();
            for (int choice = 0; choice < labels.size(); choice++) {
                row.put((String) labels.get(choice), ((Number) counts.get(choice)).longValue());
            }
            confusion.put((String) labels.get(truth), row);
        }
        return confusion;
    }

    private static List<?> list(Map<?, ?> object, String key) {
        return object != null && object.containsKey(key)
                ? (List<?>) object.get(key)
                : Collections.emptyList();
    }

    /** Returns all of it as the JSON of {@code thaw eval --json}. */
    public String toJson() {
        return json;
    }

    @Override
    Object[] fields() {
        return new Object[] {json};
    }

    @Override
    public String toString() {
        StringJoiner text = new StringJoiner(", ", examples() + " examples: ", "");
        for (String name : FIGURES) {
            if (!Double.isNaN(figure(name))) {
                text.add(format("%s %.4f", name.replace('_', ' '), figure(name)));
            }
        }
        return text.toString();
    }

    private static native byte[] evaluate(
            long session, long examples, int loss, Callbacks callbacks);
}
