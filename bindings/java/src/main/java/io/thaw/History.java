package io.thaw;

import java.util.Collections;
import java.util.List;
import java.util.StringJoiner;

/** What one call of {@code fit} did. A resumed fit has only the steps since its checkpoint. */
public final class History extends Value {
    private final List<FitEvent> epochs;
    private final double[] losses;
    private final boolean stopped;

    History(List<FitEvent> epochs, double[] losses, boolean stopped) {
        this.epochs = Collections.unmodifiableList(epochs);
        this.losses = losses;
        this.stopped = stopped;
    }

    /** Returns the last step of each epoch that ended, with its mean loss and any evaluation. */
    public List<FitEvent> epochs() {
        return epochs;
    }

    /** Returns the loss of every step. */
    public double[] losses() {
        return losses.clone();
    }

    /** Returns whether {@link FitOptions#stopWhen} ended the fit. */
    public boolean stopped() {
        return stopped;
    }

    @Override
    Object[] fields() {
        return new Object[] {epochs, losses, stopped};
    }

    /** Returns a line for each epoch. */
    @Override
    public String toString() {
        StringJoiner lines = new StringJoiner("\n");
        epochs.forEach(epoch -> lines.add(epoch.toString()));
        if (stopped) {
            lines.add("stopped after " + losses.length + " steps");
        }
        return lines.toString();
    }
}
