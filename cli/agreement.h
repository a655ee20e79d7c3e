/* How far two models' answers to the same texts differ. */
#ifndef THAW_CLI_AGREEMENT_H
#define THAW_CLI_AGREEMENT_H

#include <json.h>

#include <thaw/thaw.h>

/* Set `precisions`; the rest starts as zeros. */
typedef struct agreement {
    const char *precisions[2];
    uint64_t texts, same;
    uint64_t first_lines[10]; /* Of the first texts that are not the same. */
    double largest_gap;       /* Between two scores of one finding, or two elements of a vector. */
    uint64_t vectors;
    double cosine_sum, least_cosine;
} agreement;

/* Adds one text, on `line`, whose findings are that row of `a` and of `b`. */
void agreement_add(agreement *so_far, const thaw_predictions *a, const thaw_predictions *b,
                   size_t row, uint64_t line);

json_object *agreement_json(const agreement *all);
void agreement_print(const agreement *all);

#endif
