#include <thaw/prediction.h>

#include "text/predictions.h"

void thaw_predictions_free(thaw_predictions *predictions) {
    predictions_free(predictions);
}

thaw_task thaw_predictions_task(const thaw_predictions *predictions) {
    return predictions ? predictions->task : THAW_TASK_AUTO;
}

size_t thaw_predictions_count(const thaw_predictions *predictions, size_t row) {
    return predictions && row < predictions->row_count ? predictions->rows[row].count : 0;
}

const thaw_finding *thaw_predictions_at(const thaw_predictions *predictions, size_t row,
                                        size_t index) {
    if (index >= thaw_predictions_count(predictions, row))
        return NULL;
    return &predictions->rows[row].items[index].shown;
}

const thaw_coverage *thaw_predictions_coverage(const thaw_predictions *predictions, size_t row) {
    return predictions && row < predictions->row_count ? &predictions->coverage[row] : NULL;
}

thaw_status thaw_predictions_json(char **out, const thaw_predictions *predictions, size_t row,
                                  thaw_error *err) {
    if (out)
        *out = NULL;
    if (!out || !predictions)
        return FAIL(err, THAW_ERROR_ARGUMENT, "thaw_predictions_json: an argument is NULL");
    if (row >= predictions->row_count)
        return FAIL(err, THAW_ERROR_ARGUMENT,
                    "thaw_predictions_json: there is no row %zu among %zu", row,
                    predictions->row_count);
    buffer json = {0};
    predictions_put_json(&json, predictions, row);
    return buffer_finish(out, &json, err);
}
