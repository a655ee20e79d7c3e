/* How far two models' answers to the same texts differ. */
#ifndef THAW_CLI_AGREEMENT_H
#define THAW_CLI_AGREEMENT_H

#include <json.h>

#include <thaw/thaw.h>

/* A zeroed one has seen no text. */
typedef struct agreement {
    uint64_t texts, same;
    uint64_t first_lines[10]; /* Of the first texts that are not the same. */
    double largest_gap;       /* Between two scores of one finding, or two elements of a vector. */
    uint64_t vectors;
    double cosine_sum, least_cosine;
} agreement;

/* Adds one text, on `line`, for which `a` and `b` hold the findings. */
void agreement_add(agreement *so_far, const thaw_predictions *a, const thaw_predictions *b,
                   uint64_t line);

json_object *agreement_json(const agreement *all);
void agreement_print(const agreement *all);

#endif
