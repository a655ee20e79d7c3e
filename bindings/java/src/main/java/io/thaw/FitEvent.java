package io.thaw;

import java.util.Optional;

/** One step of training, which is one update of the weights. */
public final class FitEvent extends Value {
    private final long step;
    private final long steps;
    private final long epoch;
    private final long epochs;
    private final boolean endsEpoch;
    private final double loss;
    private final double epochLoss;
    private final double learningRate;
    private final double gradientNorm;
    private final long examples;
    private final long tokens;
    private final double seconds;
    private final Evaluation evaluation;

    /** Called from C. */
    private FitEvent(
            long step,
            long steps,
            long epoch,
            long epochs,
            boolean endsEpoch,
            double loss,
            double epochLoss,
            double learningRate,
            double gradientNorm,
            long examples,
            long tokens,
            double seconds,
            byte[] evaluation) {
        this.step = step;
        this.steps = steps;
        this.epoch = epoch;
        this.epochs = epochs;
        this.endsEpoch = endsEpoch;
        this.loss = loss;
        this.epochLoss = epochLoss;
        this.learningRate = learningRate;
        this.gradientNorm = gradientNorm;
        this.examples = examples;
        this.tokens = tokens;
        this.seconds = seconds;
        this.evaluation = evaluation == null ? null : new Evaluation(evaluation);
    }

    /** Returns the updates done so far in this fit, this one included. */
    public long step() {
        return step;
    }

    /** Returns the updates that the whole fit has. */
    public long steps() {
        return steps;
    }

    /** Returns the epoch that the step was in, counting from 1. */
    public long epoch() {
        return epoch;
    }

    /** Returns the number of the last epoch. */
    public long epochs() {
        return epochs;
    }

    /** Returns whether this is the last step of its epoch, or of the fit. */
    public boolean endsEpoch() {
        return endsEpoch;
    }

    /** Returns this step's loss, from before its update. */
    public double loss() {
        return loss;
    }

    /** Returns the mean loss of the epoch so far. */
    public double epochLoss() {
        return epochLoss;
    }

    /** Returns the rate that this step used. */
    public double learningRate() {
        return learningRate;
    }

    /** Returns the norm of all the gradients together, before clipping. */
    public double gradientNorm() {
        return gradientNorm;
    }

    /** Returns the examples in this step. */
    public long examples() {
        return examples;
    }

    /** Returns the tokens in this step. */
    public long tokens() {
        return tokens;
    }

    /** Returns how long the step took, without evaluation and checkpoints. */
    public double seconds() {
        return seconds;
    }

    /** Returns the scores at an epoch's end, if the fit has examples to evaluate on. */
    public Optional<Evaluation> evaluation() {
        return Optional.ofNullable(evaluation);
    }

    @Override
    Object[] fields() {
        return new Object[] {
            step,
            steps,
            epoch,
            epochs,
            endsEpoch,
            loss,
            epochLoss,
            learningRate,
            gradientNorm,
            examples,
            tokens,
            seconds,
            evaluation
        };
    }

    @Override
    public String toString() {
        String progress =
                format(
                        "epoch %d/%d, step %d/%d: mean loss %.4f",
                        epoch, epochs, step, steps, epochLoss);
        return evaluation == null ? progress : progress + "; on " + evaluation;
    }
}
