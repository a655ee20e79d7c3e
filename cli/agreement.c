#include "agreement.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LISTED = sizeof(((agreement *)0)->first_lines) / sizeof(uint64_t) };

static bool same_finding(const thaw_finding *x, const thaw_finding *y) {
    return strcmp(x->label, y->label) == 0 && x->start == y->start && x->end == y->end &&
           x->vector_size == y->vector_size;
}

static void compare_vectors(agreement *so_far, const thaw_finding *x, const thaw_finding *y) {
    double product = 0, x_squares = 0, y_squares = 0;
    for (size_t i = 0; i < x->vector_size; i++) {
        double p = x->vector[i], q = y->vector[i];
        product += p * q;
        x_squares += p * p;
        y_squares += q * q;
        so_far->largest_gap = fmax(so_far->largest_gap, fabs(p - q));
    }
    double lengths = sqrt(x_squares * y_squares);
    double cosine = lengths > 0 ? product / lengths : x_squares == y_squares;
    so_far->least_cosine = so_far->vectors++ ? fmin(so_far->least_cosine, cosine) : cosine;
    so_far->cosine_sum += cosine;
}

/* Labels and candidates come ranked, and only the best of each place is the answer. */
static bool is_answer(const thaw_predictions *p, size_t row, size_t index) {
    thaw_task task = thaw_predictions_task(p);
    if (index == 0 || (task != THAW_TASK_CLASSIFY && task != THAW_TASK_FILL))
        return true;
    return thaw_predictions_at(p, row, index)->start !=
           thaw_predictions_at(p, row, index - 1)->start;
}

/* The same finding in `p`, or NULL. It is most likely at `near`, but a changed answer moves it. */
static const thaw_finding *counterpart(const thaw_finding *x, const thaw_predictions *p, size_t row,
                                       size_t near) {
    size_t count = thaw_predictions_count(p, row);
    for (size_t i = 0; i < count; i++) {
        const thaw_finding *y = thaw_predictions_at(p, row, (near + i) % count);
        if (same_finding(x, y))
            return y;
    }
    return NULL;
}

void agreement_add(agreement *so_far, const thaw_predictions *a, const thaw_predictions *b,
                   size_t row, uint64_t line) {
    size_t count = thaw_predictions_count(a, row);
    bool same = count == thaw_predictions_count(b, row);
    for (size_t i = 0; i < count; i++) {
        const thaw_finding *x = thaw_predictions_at(a, row, i), *y = counterpart(x, b, row, i);
        same &= y == thaw_predictions_at(b, row, i) || !is_answer(a, row, i);
        if (y && x->vector_size > 0)
            compare_vectors(so_far, x, y);
        else if (y)
            so_far->largest_gap = fmax(so_far->largest_gap, fabsf(x->score - y->score));
    }
    uint64_t different = so_far->texts++ - so_far->same;
    so_far->same += same;
    if (!same && different < LISTED)
        so_far->first_lines[different] = line;
}

static size_t count_listed(const agreement *all) {
    return all->texts - all->same < LISTED ? all->texts - all->same : LISTED;
}

json_object *agreement_json(const agreement *all) {
    json_object *out = json_object_new_object(), *lines = json_object_new_array();
    for (size_t i = 0; i < count_listed(all); i++)
        json_object_array_add(lines, json_object_new_uint64(all->first_lines[i]));
    json_object *precisions = json_object_new_array();
    for (size_t i = 0; i < 2; i++)
        json_object_array_add(precisions, json_object_new_string(all->precisions[i]));
    json_object_object_add(out, "precisions", precisions);
    json_object_object_add(out, "texts", json_object_new_uint64(all->texts));
    json_object_object_add(out, "same", json_object_new_uint64(all->same));
    json_object_object_add(out, "first_different_lines", lines);
    json_object_object_add(out, "largest", json_object_new_double(all->largest_gap));
    if (all->vectors > 0) {
        double mean = all->cosine_sum / (double)all->vectors;
        json_object_object_add(out, "mean_cosine", json_object_new_double(mean));
        json_object_object_add(out, "least_cosine", json_object_new_double(all->least_cosine));
    }
    return out;
}

void agreement_print(const agreement *all) {
    if (strcmp(all->precisions[0], all->precisions[1]) != 0)
        printf("%s against %s: ", all->precisions[0], all->precisions[1]);
    if (all->vectors > 0) {
        printf("the vectors of %" PRIu64 " texts have a mean cosine of %.6f, and at least %.6f; "
               "elements differ by up to %.3g\n",
               all->texts, all->cosine_sum / (double)all->vectors, all->least_cosine,
               all->largest_gap);
    } else {
        printf("%" PRIu64 " of %" PRIu64
               " texts get the same answer; scores differ by up to %.3g\n",
               all->same, all->texts, all->largest_gap);
    }
    for (size_t i = 0; i < count_listed(all); i++)
        printf("%s%" PRIu64 "%s", i ? ", " : "the first that differ are on lines ",
               all->first_lines[i], i + 1 == count_listed(all) ? "\n" : "");
}
