package io.thaw;

import java.util.Objects;

/** How to evaluate. Each method changes this object and returns it. */
public final class EvaluateOptions {
    int loss;
    Progress progress;

    /** Starts with nothing set. */
    public EvaluateOptions() {}

    /** Sets the loss; by default the compiled one, or else the one that fits the targets. */
    public EvaluateOptions loss(Loss loss) {
        this.loss = Codes.of(loss);
        return this;
    }

    /** Sets who hears how many examples are done. */
    public EvaluateOptions progress(Progress listener) {
        this.progress = Objects.requireNonNull(listener, "listener");
        return this;
    }
}
