#include "formats/thaw/narrow.h"

#include <stdlib.h>

#include "base/checksum.h"
#include "graph/narrowing.h"
#include "model/trial.h"
#include "ops/ops.h"

bool narrow_channels(channel_layout *out, const shape *of_weight, const shape *of_scales) {
    if (of_scales->rank != of_weight->rank)
        return false;
    int first = 0, end = of_scales->rank;
    while (end > 0 && of_scales->dims[end - 1] == 1)
        end--;
    while (first < end && of_scales->dims[first] == 1)
        first++;
    for (int axis = first; axis < end; axis++)
        if (of_scales->dims[axis] != of_weight->dims[axis])
            return false;
    *out = (channel_layout){shape_span(of_weight, end, of_weight->rank), shape_count(of_scales)};
    return true;
}

static bool same_channels(channel_layout a, channel_layout b) {
    return a.span == b.span && a.count == b.count;
}

/* A graph may reshape a weight to a matrix whose channels are no run of the weight's own axes. */
static bool find_scales_shape(shape *out, const shape *s, channel_layout wanted) {
    for (int first = 0; first < s->rank; first++) {
        for (int end = first + 1; end <= s->rank; end++) {
            *out = (shape){s->rank};
            for (int axis = 0; axis < s->rank; axis++)
                out->dims[axis] = axis >= first && axis < end ? s->dims[axis] : 1;
            channel_layout found;
            if (narrow_channels(&found, s, out) && same_channels(found, wanted))
                return true;
        }
    }
    return false;
}

static narrow_weight *entry_for(const narrow_plan *plan, const weight *w) {
    size_t index = name_table_get(&plan->index, (const char *)&w, sizeof(void *));
    return index == NAME_ABSENT ? NULL : plan->weights.items[index];
}

static bool is_narrowed(const narrow_weight *entry) {
    return entry && entry->coding.dtype && !entry->stays_exact;
}

const narrow_weight *narrow_plan_find(const narrow_plan *plan, const weight *w) {
    const narrow_weight *entry = entry_for(plan, w);
    return is_narrowed(entry) ? entry : NULL;
}

static narrow_weight *add_entry(narrow_plan *plan, const weight *w) {
    narrow_weight *entry = entry_for(plan, w);
    if (entry)
        return entry;
    entry = arena_copy(&plan->memory, &(narrow_weight){w, plan->weights.count}, sizeof *entry);
    bool added =
        entry && VEC_PUSH(&plan->weights, entry) &&
        name_table_put(&plan->index, (const char *)&entry->source, sizeof(void *), entry->index);
    return added ? entry : NULL;
}

/* A narrowed weight reads as float32, which a constant of another type would round again. */
static thaw_status add_constants(narrow_plan *plan, const graph *g, thaw_error *err) {
    for (size_t i = 0; i < g->nodes.count; i++) {
        const node *n = g->nodes.items[i];
        for (size_t k = 0; k < op_subgraph_count(n->op); k++)
            TRY(add_constants(plan, n->attrs[k].graph, err));
        if (n->op != &op_constant)
            continue;
        narrow_weight *entry = add_entry(plan, n->attrs[CONSTANT_WEIGHT].weight);
        if (!entry)
            return FAIL_MEMORY(err);
        entry->stays_exact |= n->outputs->type.dtype != THAW_FLOAT32;
    }
    return THAW_OK;
}

static void narrow_to(narrow_weight *entry, thaw_dtype dtype, channel_layout channels) {
    const weight *w = entry->source;
    bool shrinks = dtype_is_float(w->dtype) && dtype_size(w->dtype) > dtype_size(dtype);
    bool agrees = !entry->coding.dtype || same_channels(entry->coding.channels, channels);
    bool has_scales = agrees && find_scales_shape(&entry->scales_shape, &w->shape, channels);
    entry->stays_exact |= !shrinks || (dtype == THAW_INT8 && !has_scales);
    entry->coding = (weight_coding){dtype, NULL, channels};
}

/* What the passes have folded into constants of their own has no entry. */
static void note_uses(const narrow_plan *plan, const held_list *uses, thaw_dtype dtype) {
    for (size_t i = 0; i < uses->count; i++) {
        narrow_weight *entry = entry_for(plan, uses->items[i]->source);
        channel_layout channels;
        if (entry && held_weight_narrows(&channels, uses->items[i]))
            narrow_to(entry, dtype, channels);
        else if (entry)
            entry->stays_exact = true;
    }
}

/* The uses are those of `run` and of `predict`. It is enough that one of the two can work. */
static thaw_status note_all_uses(const narrow_plan *plan, const thaw_model *m, thaw_error *err) {
    trial t;
    thaw_status status = trial_compile(&t, m, &(thaw_inspect_options){0}, err);
    if (status != THAW_ERROR_MEMORY) {
        thaw_status for_text = trial_compile_for_text(&t, m, NULL);
        if (for_text == THAW_ERROR_MEMORY)
            status = FAIL_MEMORY(err);
        else if (for_text == THAW_OK)
            status = THAW_OK;
        else if (status != THAW_OK)
            error_prefix(err, "only a model that can run can be stored in %s",
                         precision_name(m->precision));
    }
    note_uses(plan, &t.weights.all, precision_dtype(m->precision));
    trial_free(&t);
    return status;
}

static thaw_status find_scales(narrow_plan *plan, weight_coding *coding, const weight *w,
                               thaw_error *err) {
    float *scales = arena_alloc(&plan->memory, coding->channels.count, sizeof *scales);
    coding->scales = scales;
    return scales ? weight_find_scales(scales, w, coding->channels, err) : FAIL_MEMORY(err);
}

thaw_status narrow_plan_make(narrow_plan *plan, const thaw_model *m, thaw_error *err) {
    *plan = (narrow_plan){0};
    thaw_dtype dtype = precision_dtype(m->precision);
    if (dtype == THAW_FLOAT32)
        return THAW_OK;
    TRY(add_constants(plan, &m->graph, err));
    TRY(note_all_uses(plan, m, err));
    for (size_t i = 0; i < plan->weights.count; i++) {
        narrow_weight *entry = plan->weights.items[i];
        const weight *w = entry->source;
        if (!entry->coding.dtype && w->coding.dtype == dtype && !w->data)
            narrow_to(entry, dtype, w->coding.channels); /* Unused, but it has nothing to lose. */
        if (is_narrowed(entry) && dtype == THAW_INT8)
            TRY(find_scales(plan, &entry->coding, w, err));
    }
    return THAW_OK;
}

void narrow_plan_free(narrow_plan *plan) {
    arena_free(&plan->memory);
    free(plan->weights.items);
    name_table_free(&plan->index);
}

typedef struct {
    output_file *out;
    const weight_coding *coding;
    uint32_t checksum;
} narrow_copy;

static thaw_status write_piece(void *context, const void *elements, size_t first, size_t count,
                               thaw_error *err) {
    narrow_copy *copy = context;
    const weight_coding *coding = copy->coding;
    uint16_t narrow[16384];
    for (size_t done = 0, part; done < count; done += part) {
        part = size_min(count - done, COUNT_OF(narrow));
        const float *x = (const float *)elements + done;
        if (coding->dtype == THAW_INT8)
            quantize((int8_t *)narrow, coding->scales, coding->channels, x, first + done, part);
        else
            dtype_convert(narrow, coding->dtype, x, THAW_FLOAT32, part);
        copy->checksum = crc32c(copy->checksum, narrow, part * dtype_size(coding->dtype));
        TRY(output_file_write(copy->out, narrow, part * dtype_size(coding->dtype), err));
    }
    return THAW_OK;
}

thaw_status narrow_write(uint32_t *checksum, output_file *out, const narrow_weight *w,
                         thaw_error *err) {
    narrow_copy copy = {out, &w->coding};
    TRY(weight_stream(w->source, THAW_FLOAT32, 1, write_piece, &copy, err));
    *checksum = copy.checksum;
    return THAW_OK;
}
