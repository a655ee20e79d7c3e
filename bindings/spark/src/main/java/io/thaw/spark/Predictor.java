package io.thaw.spark;

import io.thaw.Model;
import io.thaw.Prediction;

import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Collectors;

/** What a task does: appends a prediction to each row of its partition, a batch at a time. */
final class Predictor implements MapPartitionsFunction<Row, Row> {
    static final int NO_PAIR = -1;
    private static final long serialVersionUID = 1;

    private final ModelFile file;
    private final int textIndex;
    private final int pairIndex;
    private final int batchSize;

    Predictor(ModelFile file, int textIndex, int pairIndex, int batchSize) {
        this.file = file;
        this.textIndex = textIndex;
        this.pairIndex = pairIndex;
        this.batchSize = batchSize;
    }

    @Override
    public Iterator<Row> call(Iterator<Row> rows) {
        TaskContext task = TaskContext.get();
        return new Iterator<Row>() {
            private Iterator<Row> ready = Collections.emptyIterator();

            @Override
            public boolean hasNext() {
                return ready.hasNext() || rows.hasNext();
            }

            @Override
            public Row next() {
                if (!ready.hasNext()) {
                    ready = extend(nextBatch(rows), task).iterator();
                }
                return ready.next();
            }
        };
    }

    private List<Row> nextBatch(Iterator<Row> rows) {
        List<Row> batch = new ArrayList<>();
        while (batch.size() < batchSize && rows.hasNext()) {
            batch.add(rows.next());
        }
        return batch;
    }

    private List<Row> extend(List<Row> batch, TaskContext task) {
        List<Row> whole = batch.stream().filter(this::isWhole).collect(Collectors.toList());
        Iterator<Prediction> found = predict(whole, task).iterator();
        List<Row> extended = new ArrayList<>(batch.size());
        for (Row row : batch) {
            Object value =
                    isWhole(row) ? file.result.value(found.next(), text(row), pair(row)) : null;
            extended.add(append(row, value));
        }
        return extended;
    }

    private List<Prediction> predict(List<Row> rows, TaskContext task) {
        if (rows.isEmpty()) {
            return Collections.emptyList();
        }
        Model model = file.open(task.cpus());
        List<String> texts = rows.stream().map(this::text).collect(Collectors.toList());
        List<String> pairs = rows.stream().map(this::pair).collect(Collectors.toList());
        return KillWatch.during(
                task,
                () -> pairIndex == NO_PAIR ? model.predict(texts) : model.predict(texts, pairs));
    }

    private boolean isWhole(Row row) {
        return !row.isNullAt(textIndex) && (pairIndex == NO_PAIR || !row.isNullAt(pairIndex));
    }

    private String text(Row row) {
        return row.getString(textIndex);
    }

    private String pair(Row row) {
        return pairIndex == NO_PAIR ? null : row.getString(pairIndex);
    }

    private static Row append(Row row, Object value) {
        Object[] values = new Object[row.size() + 1];
        Arrays.setAll(values, i -> i < row.size() ? row.get(i) : value);
        return RowFactory.create(values);
    }
}
