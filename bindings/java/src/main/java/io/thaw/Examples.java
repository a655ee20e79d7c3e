package io.thaw;

import java.nio.file.Path;
import java.util.Collections;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;

/**
 * Where labelled examples come from. This holds none of them, and needs no closing: each call that
 * is given it goes through the source once, on the caller's thread, and keeps a copy outside the
 * Java heap until it returns. So every example is checked before the first step.
 */
public final class Examples {
    private interface Source {
        NativeExamples gather(boolean forEvaluation, Callbacks callbacks);
    }

    private final Source source;

    private Examples(Source source) {
        this.source = source;
    }

    /**
     * Takes the examples of any iterable, such as a list or a stream's {@code ::iterator}. However
     * many epochs a fit has, it asks for one iterator. An exception from that reaches its caller.
     */
    public static Examples of(Iterable<Example> examples) {
        Objects.requireNonNull(examples, "examples");
        return new Examples(
                (forEvaluation, callbacks) ->
                        fill(callbacks, held -> addAll(held, examples, callbacks)));
    }

    /** Takes a tensor of inputs and one of targets, whose first axes count the examples. */
    public static Examples of(Tensor inputs, Tensor targets) {
        return of(Collections.singletonMap(Example.LONE_INPUT, inputs), targets);
    }

    /** As {@link #of(Tensor, Tensor)}, for a model with several inputs. */
    public static Examples of(Map<String, Tensor> inputs, Tensor targets) {
        NamedTensors named = new NamedTensors(inputs);
        Objects.requireNonNull(targets, "targets");
        return new Examples(
                (forEvaluation, callbacks) ->
                        fill(callbacks, held -> held.addTensors(named, targets)));
    }

    /**
     * Takes a file of CSV, TSV, JSON lines, CoNLL or TFRecords, or a {@code .npz}, gzipped or not.
     * Of a {@code .npz} with parts, a fit takes {@code x_train} and an evaluation {@code x_test}.
     */
    public static Examples file(Path path) {
        return file(path, new ExamplesOptions());
    }

    /** As {@link #file(Path)}, with options. */
    public static Examples file(Path path, ExamplesOptions options) {
        byte[] file = Utf8.path(path);
        ExamplesOptions kept = new ExamplesOptions(options);
        return new Examples(
                (forEvaluation, callbacks) ->
                        new NativeExamples(file, kept, forEvaluation, callbacks));
    }

    private static NativeExamples fill(Callbacks callbacks, Consumer<NativeExamples> filler) {
        NativeExamples held = new NativeExamples(callbacks);
        boolean filled = false;
        try {
            filler.accept(held);
            filled = true;
            return held;
        } finally {
            // Not a catch: Kotlin's and Scala's iterators throw checked exceptions too.
            if (!filled) {
                held.close();
            }
        }
    }

    private static void addAll(
            NativeExamples held, Iterable<Example> examples, Callbacks callbacks) {
        long number = 0;
        for (Example example : examples) {
            number++;
            if (example == null) {
                throw new NullPointerException("example " + number + " is null");
            }
            example.addTo(held);
            callbacks.poll();
        }
    }

    NativeExamples gather(boolean forEvaluation, Callbacks callbacks) {
        callbacks.poll();
        return source.gather(forEvaluation, callbacks);
    }
}
