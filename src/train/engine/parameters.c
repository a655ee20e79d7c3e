#include "train/engine/parameters.h"

#include <stdlib.h>
#include <string.h>

#include "base/pool.h"

/* A parameter's arrays lie one after another, each starting on a cache line. */
enum { ARRAY_VALUES, ARRAY_PENDING, ARRAY_FIRST_MOMENT, ARRAY_SECOND_MOMENT, ARRAYS };

static size_t array_floats(const weight_places *w) {
    return size_round_up(shape_count(&w->weight->source->shape), METER_ALIGNMENT / sizeof(float));
}

static size_t array_count(const weight_places *w, bool with_moments) {
    return with_moments && !w->weight->is_statistic ? ARRAYS : ARRAY_FIRST_MOMENT;
}

size_t parameters_bytes(const training_graph *t, bool with_moments) {
    size_t floats = 0;
    for (size_t i = 0; i < t->weights.count; i++) {
        const weight_places *w = &t->weights.items[i];
        floats = size_add(floats, array_floats(w) * array_count(w, with_moments));
    }
    return size_mul(floats, sizeof(float));
}

static void lay_out(parameter_set *set, const training_graph *t, bool with_moments) {
    float *next = set->block;
    for (size_t i = 0; i < set->count; i++) {
        const weight_places *w = &t->weights.items[i];
        float *arrays[ARRAYS] = {0};
        for (size_t k = 0; k < array_count(w, with_moments); k++, next += array_floats(w))
            arrays[k] = next;
        const weight *source = w->weight->source;
        set->items[i] = (parameter){source, shape_count(&source->shape), arrays[ARRAY_VALUES],
                                    arrays[ARRAY_FIRST_MOMENT], arrays[ARRAY_SECOND_MOMENT]};
        set->pending[i] = arrays[ARRAY_PENDING];
    }
}

static thaw_status load_task(void *context, size_t index, thaw_error *err) {
    const parameter *p = &((const parameter_set *)context)->items[index];
    if (p->first_moment) {
        memset(p->first_moment, 0, p->count * sizeof(float));
        memset(p->second_moment, 0, p->count * sizeof(float));
    }
    return weight_load(p->source, THAW_FLOAT32, p->values, err);
}

thaw_status parameters_load(parameter_set *out, const training_graph *t, bool with_moments,
                            int threads, thaw_error *err) {
    size_t count = t->weights.count;
    *out = (parameter_set){calloc(count, sizeof *out->items), calloc(count, sizeof *out->pending),
                           count};
    if (!out->items || !out->pending)
        return FAIL_MEMORY(err);
    out->block =
        meter_alloc(t->memory.meter, THAW_MEMORY_WEIGHTS, parameters_bytes(t, with_moments), err);
    if (!out->block)
        return THAW_ERROR_MEMORY;
    lay_out(out, t, with_moments);
    return pool_try(threads, count, load_task, out, err);
}

void parameters_free(parameter_set *set) {
    meter_free(set->block);
    free(set->items);
    free(set->pending);
}
