package io.thaw;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * How long to train, and how to watch it. Each method changes this object and returns it.
 *
 * <p>Listeners run on the thread of the fit, in the order they were added. They may call any of the
 * trainer's methods but {@code fit}, {@code checkResult} and {@code compile}. An exception from one
 * stops the fit, and reaches its caller.
 */
public final class FitOptions {
    // Read by C.
    private long warmupSteps = CompileOptions.DEFAULT;
    private int epochs;
    private long steps;
    private int batchSize;
    private int accumulate;
    private int schedule;
    private boolean keepOrder;
    private double evalSplit;
    private byte[] checkpoint;
    private double checkpointSeconds;
    private boolean resume;
    private byte[] logdir;

    Examples eval;
    Consumer<FitEvent> listeners = event -> {};
    Predicate<FitEvent> stop = event -> false;

    /** Starts with nothing set. */
    public FitOptions() {}

    /** Sets the passes over the examples; by default 3 for an encoder, and otherwise 1. */
    public FitOptions epochs(int epochs) {
        this.epochs = Codes.positive(epochs, "epochs");
        return this;
    }

    /** Sets the number of updates, in place of {@link #epochs}. */
    public FitOptions steps(int steps) {
        this.steps = Codes.positive(steps, "steps");
        return this;
    }

    /** Sets the examples in a batch; by default 32. */
    public FitOptions batchSize(int examples) {
        this.batchSize = Codes.positive(examples, "batchSize");
        return this;
    }

    /** Sets the batches to each update, which equals that of one batch so much larger. */
    public FitOptions accumulate(int batches) {
        this.accumulate = Codes.positive(batches, "accumulate");
        return this;
    }

    /** Sets the schedule; by default linear for an encoder, and otherwise constant. */
    public FitOptions schedule(Schedule schedule) {
        this.schedule = Codes.of(schedule);
        return this;
    }

    /** Sets the steps in which the rate rises from 0; by default a tenth of a linear schedule. */
    public FitOptions warmupSteps(int steps) {
        this.warmupSteps = (long) Codes.zeroOrMore(steps, "warmupSteps");
        return this;
    }

    /** Sets whether each epoch takes the examples in a new order, as it does by default. */
    public FitOptions shuffle(boolean shuffle) {
        this.keepOrder = !shuffle;
        return this;
    }

    /** Sets examples to evaluate on after each epoch. */
    public FitOptions eval(Examples examples) {
        this.eval = Objects.requireNonNull(examples, "examples");
        return this;
    }

    /** Holds out a share of the examples, to evaluate on after each epoch. */
    public FitOptions evalSplit(double share) {
        this.evalSplit = Codes.zeroOrMore(share, "evalSplit");
        return this;
    }

    /**
     * Sets the file to keep the state of training in. It is written at intervals, and when the fit
     * is stopped or cancelled. Delete it once the trained model is saved.
     */
    public FitOptions checkpoint(Path file) {
        this.checkpoint = Utf8.path(file);
        return this;
    }

    /** Sets the time between two checkpoints; by default 10 minutes. */
    public FitOptions checkpointEvery(Duration interval) {
        this.checkpointSeconds =
                Codes.aboveZero(
                        interval.getSeconds() + interval.getNano() / 1e9, "checkpointEvery");
        return this;
    }

    /** Sets whether to go on from the {@link #checkpoint}, if it exists, rather than replace it. */
    public FitOptions resume(boolean resume) {
        this.resume = resume;
        return this;
    }

    /** Sets a folder for TensorBoard's event files. */
    public FitOptions logdir(Path folder) {
        this.logdir = Utf8.path(folder);
        return this;
    }

    /** Adds a listener that hears of every step. */
    public FitOptions onStep(Consumer<FitEvent> listener) {
        listeners = listeners.andThen(listener);
        return this;
    }

    /** Adds a listener that hears of each epoch's last step, and of the fit's. */
    public FitOptions onEpoch(Consumer<FitEvent> listener) {
        Objects.requireNonNull(listener, "listener");
        return onStep(
                event -> {
                    if (event.endsEpoch()) {
                        listener.accept(event);
                    }
                });
    }

    /** Adds a condition, asked after each step's listeners, on which the fit returns early. */
    public FitOptions stopWhen(Predicate<FitEvent> condition) {
        stop = stop.or(condition);
        return this;
    }
}
