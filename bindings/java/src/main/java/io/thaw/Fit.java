package io.thaw;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.DoubleStream;

/** A fit under way: C tells it of each step, and it keeps the history. */
final class Fit {
    private final Predicate<FitEvent> stopsAfter;
    private final List<FitEvent> epochs = new ArrayList<>();
    private final DoubleStream.Builder losses = DoubleStream.builder();
    private boolean stopped; // Read by C.

    Fit(Predicate<FitEvent> stopsAfter) {
        this.stopsAfter = stopsAfter;
    }

    /** Called from C. */
    private void step(FitEvent event) {
        losses.add(event.loss());
        if (event.endsEpoch()) {
            epochs.add(event);
        }
        // After the last step there is nothing to stop, and the fit counts as finished.
        stopped = stopsAfter.test(event) && event.step() < event.steps();
    }

    History history() {
        return new History(epochs, losses.build().toArray(), stopped);
    }
}
