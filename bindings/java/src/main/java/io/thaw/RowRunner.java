package io.thaw;

import java.util.Collections;
import java.util.Map;

/** Runs a model of one input and one output on any number of rows, in batches of a bounded size. */
final class RowRunner {
    private static final int BATCH_ROWS = 128;

    private final Model model;
    private final String input;
    private final boolean takesAnyBatch;

    RowRunner(Model model) {
        Map<String, TensorSpec> inputs = model.inputs();
        if (inputs.size() != 1 || model.outputs().size() != 1) {
            throw new IllegalArgumentException(
                    "this model goes from "
                            + inputs.keySet()
                            + " to "
                            + model.outputs().keySet()
                            + ", so name the tensors with model().run()");
        }
        this.model = model;
        input = inputs.keySet().iterator().next();
        takesAnyBatch = inputs.get(input).shape().filter(s -> s.length > 0 && s[0] < 0).isPresent();
    }

    Tensor run(Tensor inputs) {
        long rows = inputs.rank() > 0 ? inputs.shape()[0] : 0;
        if (rows <= BATCH_ROWS || !takesAnyBatch) {
            return runBatch(inputs);
        }
        Tensor outputs = null;
        for (long first = 0; first < rows; first += BATCH_ROWS) {
            long count = Math.min(BATCH_ROWS, rows - first);
            Tensor batch = withRows(inputs, count);
            copyRows(inputs, first, batch, 0, count);
            Tensor answers = runBatch(batch);
            if (answers.rank() == 0 || answers.shape()[0] != count) {
                return runBatch(inputs); // Its output does not go row by row.
            }
            outputs = outputs != null ? outputs : withRows(answers, rows);
            copyRows(answers, 0, outputs, first, count);
        }
        return outputs;
    }

    private Tensor runBatch(Tensor batch) {
        return model.run(Collections.singletonMap(input, batch)).values().iterator().next();
    }

    private static Tensor withRows(Tensor like, long rows) {
        long[] shape = like.shape();
        shape[0] = rows;
        return Tensor.zeros(like.dtype(), shape);
    }

    private static void copyRows(Tensor from, long fromRow, Tensor to, long toRow, long count) {
        for (long i = 0; i < count; i++) {
            to.setRow(toRow + i, from.row(fromRow + i));
        }
    }
}
