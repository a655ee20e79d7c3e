/* The results of text_predict(), which own all that they point to. */
#ifndef THAW_TEXT_PREDICTIONS_H
#define THAW_TEXT_PREDICTIONS_H

#include <thaw/prediction.h>

#include "base/arena.h"
#include "base/buffer.h"

typedef struct finding {
    thaw_finding shown;
    size_t start_point, end_point; /* Its offsets in code points. */
    const char *quote;             /* For tag and answer: the text between the offsets. */
} finding;

typedef struct finding_list {
    const finding *items;
    size_t count;
} finding_list;

struct thaw_predictions {
    arena memory;
    thaw_task task;
    bool per_token;
    finding_list *rows;
    thaw_coverage *coverage; /* One for each row. */
    size_t row_count;
};

thaw_status predictions_create(thaw_predictions **out, meter *m, thaw_task task, size_t rows,
                               thaw_error *err);
void predictions_free(thaw_predictions *p);

void predictions_put_json(buffer *out, const thaw_predictions *p, size_t row);

#endif
