/* What a model found in texts. Predictions never change, so any number of threads may read them. */
#ifndef THAW_PREDICTION_H
#define THAW_PREDICTION_H

#include <thaw/model.h>

typedef struct thaw_predictions thaw_predictions;

/* Each text gets a list of findings:
 *
 *   task      findings                                     fields in use
 *   classify  every label, the best first                  label, score
 *   regress   the text's number                            score
 *   tag       the entities, in the order of the text       label, score, start, end
 *   answer    the best span of the context, if it has one  score, start, end
 *   fill      five tokens for each [MASK], the best first  label, score, start, end (of the mask)
 *   embed     the text's vector                            vector
 *             or, without pooling, one for each token      vector, label (the token), start, end
 *
 * Only the library makes these, and later versions may add fields at the end. */
typedef struct thaw_finding {
    const char *label; /* Never NULL. */
    float score;
    size_t start, end;
    const float *vector;
    size_t vector_size;
} thaw_finding;

THAW_API void thaw_predictions_free(thaw_predictions *predictions);

/* The task that was done; never THAW_TASK_AUTO. */
THAW_API thaw_task thaw_predictions_task(const thaw_predictions *predictions);

/* The number of findings for text number `row`. */
THAW_API size_t thaw_predictions_count(const thaw_predictions *predictions, size_t row);

/* NULL where there is no such finding. */
THAW_API const thaw_finding *thaw_predictions_at(const thaw_predictions *predictions, size_t row,
                                                 size_t index);

/* How much of a text the model read. Both are 0 for a model that splits its text itself.
 * Only the library makes these, and later versions may add fields at the end. */
typedef struct thaw_coverage {
    size_t tokens_read; /* With [CLS] and [SEP]. One that is in several windows counts once. */
    size_t tokens_cut;  /* Left out, because the text is longer than the model takes. */
} thaw_coverage;

/* NULL where there is no such text. */
THAW_API const thaw_coverage *thaw_predictions_coverage(const thaw_predictions *predictions,
                                                        size_t row);

/* One text's findings as a line of JSON, without the line break, with offsets in code points.
 * docs/text.md shows the forms. */
THAW_API thaw_status thaw_predictions_json(char **out, const thaw_predictions *predictions,
                                           size_t row, thaw_error *err);

#endif
