package io.thaw;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * What a model found in one text. Each {@link #task} has its own methods, and the others throw
 * {@link IllegalStateException}.
 *
 * <p>Offsets count chars, as {@link String#substring} does. A prediction is a plain value on the
 * Java heap: it needs no closing, and outlives its model.
 */
public final class Prediction extends Value {
    private final Task task;
    private final String spanned;
    private final List<Finding> findings;
    private final int tokensRead;
    private final int tokensCut;

    Prediction(Task task, String spanned, List<Finding> findings, int tokensRead, int tokensCut) {
        this.task = task;
        this.spanned = spanned;
        this.findings = findings;
        this.tokensRead = tokensRead;
        this.tokensCut = tokensCut;
    }

    /** Returns the task that was done. */
    public Task task() {
        return task;
    }

    /** Returns how many tokens the model read; 0 for a model that splits its text itself. */
    public int tokensRead() {
        return tokensRead;
    }

    /** Returns how many tokens were left out, because the text is longer than the model takes. */
    public int tokensCut() {
        return tokensCut;
    }

    /** Returns the best label, for {@link Task#CLASSIFY}. */
    public String label() {
        return findings(Task.CLASSIFY).get(0).label;
    }

    /** Returns the best label's probability, for {@link Task#CLASSIFY}. */
    public float score() {
        return findings(Task.CLASSIFY).get(0).score;
    }

    /** Returns every label's probability, the best first, for {@link Task#CLASSIFY}. */
    public Map<String, Float> scores() {
        Map<String, Float> scores = new LinkedHashMap<>();
        findings(Task.CLASSIFY).forEach(f -> scores.putIfAbsent(f.label, f.score));
        return Collections.unmodifiableMap(scores);
    }

    /** Returns the text's number, for {@link Task#REGRESS}. */
    public float value() {
        return findings(Task.REGRESS).get(0).score;
    }

    /** Returns the entities in the order of the text, for {@link Task#TAG}. */
    public List<Entity> entities() {
        return each(findings(Task.TAG), f -> new Entity(f.label, text(f), f.start, f.end, f.score));
    }

    /** Returns the best span, unless the context is empty, for {@link Task#ANSWER}. */
    public Optional<Answer> answer() {
        return findings(Task.ANSWER).stream()
                .findFirst()
                .map(f -> new Answer(text(f), f.start, f.end, f.score));
    }

    /** Returns the masks in the order of the text, for {@link Task#FILL}. */
    public List<Mask> masks() {
        Map<Integer, List<Finding>> byStart = new LinkedHashMap<>();
        for (Finding f : findings(Task.FILL)) {
            byStart.computeIfAbsent(f.start, start -> new ArrayList<>()).add(f);
        }
        return each(new ArrayList<>(byStart.values()), Prediction::mask);
    }

    private static Mask mask(List<Finding> offers) {
        Finding first = offers.get(0);
        return new Mask(first.start, first.end, each(offers, f -> new Candidate(f.label, f.score)));
    }

    /** Returns a copy of the text's vector, for {@link Task#EMBED}. */
    public float[] embedding() {
        if (!isPooled()) {
            throw new IllegalStateException(
                    "there is a vector for each token: use tokenEmbeddings()");
        }
        return findings.get(0).vector.clone();
    }

    /** Returns each token's vector, for {@link Task#EMBED} with {@link Pooling#NONE}. */
    public List<TokenEmbedding> tokenEmbeddings() {
        if (isPooled()) {
            throw new IllegalStateException(
                    "there is one vector for the text: use embedding(), or load with Pooling.NONE");
        }
        return each(findings, f -> new TokenEmbedding(f.label, f.start, f.end, f.vector));
    }

    private boolean isPooled() {
        return findings(Task.EMBED).size() == 1 && findings.get(0).label.isEmpty();
    }

    private List<Finding> findings(Task wanted) {
        if (task != wanted) {
            throw new IllegalStateException(
                    ("the model's task is " + task + ", not " + wanted).toLowerCase(Locale.ROOT));
        }
        return findings;
    }

    private String text(Finding f) {
        return spanned.substring(f.start, f.end);
    }

    private static <A, B> List<B> each(List<A> items, Function<A, B> convert) {
        return Collections.unmodifiableList(
                items.stream().map(convert).collect(Collectors.toList()));
    }

    @Override
    Object[] fields() {
        return new Object[] {task, spanned, findings, tokensRead, tokensCut};
    }

    @Override
    public String toString() {
        switch (task) {
            case CLASSIFY:
                return format("%s %.4f", label(), score());
            case REGRESS:
                return format("%.4f", value());
            case TAG:
                return entities().toString();
            case ANSWER:
                return answer().map(Answer::toString).orElse("no answer");
            case FILL:
                return masks().toString();
            default:
                return isPooled() ? abridge(embedding()) : tokenEmbeddings().toString();
        }
    }
}
