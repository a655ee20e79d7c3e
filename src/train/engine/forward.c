#include "train/engine/forward.h"

#include "ops/ops.h"
#include "train/engine/dropout.h"
#include "train/engine/stops.h"
#include "train/engine/trainable.h"

typedef struct {
    const thaw_model *model;
    const engine_settings *settings;
    arena *lasting;
    dropout_plan dropout;
} planning;

static thaw_status prepare(void *context, graph *g, thaw_error *err) {
    planning *p = context;
    TRY(trainable_mark(g, p->model, p->settings, p->lasting, err));
    TRY(stops_keep(g, p->lasting, err));
    return dropout_switch_on(&p->dropout, g, p->lasting, err);
}

static thaw_status plan_tokens(forward *f, graph *g, planning *p, thaw_error *err) {
    TRY(text_program_plan_prepared(&f->text, g, p->model, &(graph_preparation){prepare, p},
                                   p->lasting, NULL, err));
    if (f->text.by_token != (p->settings->goal->task == THAW_TASK_TAG))
        return FAIL(err, THAW_ERROR_MODEL, "%s has scores for each %s, which the task does not fit",
                    p->model->name, f->text.by_token ? "token" : "text");
    f->feeding = f->text.packed ? FEED_PACKED_TOKENS : FEED_PADDED_TOKENS;
    f->width = f->text.width;
    return THAW_OK;
}

/* The first axis counts the examples, in every input. Other open sizes need not be equal. */
static thaw_status open_feed(feed *out, forward *f, int *symbols, const port *input,
                             thaw_error *err) {
    const tensor_type *declared = &input->value->type;
    if (declared->rank < 1 || *symbols + declared->rank >= MAX_SYMBOLS)
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "the input \"%s\" has the shape %s, which is not that of a batch of examples",
                    input->name, type_text(declared).text);
    *out = (feed){input->value, {.dtype = declared->dtype}};
    type_copy_shape(&out->type, declared);
    for (int axis = 1; axis < declared->rank; axis++)
        if (!dim_is_number(declared->dims[axis]))
            out->type.dims[axis] = dim_symbol(++*symbols);
    if (dim_is_number(declared->dims[0]))
        f->fixed_examples = (size_t)declared->dims[0].factor;
    return THAW_OK;
}

static thaw_status cut_for_tensors(forward *f, graph *g, const planning *p, thaw_error *err) {
    const signature *s = model_signature(p->model);
    feed *feeds = arena_alloc(p->lasting, s->inputs.count + 1, sizeof *feeds);
    size_t *ports = arena_alloc(p->lasting, s->inputs.count + 1, sizeof *ports), count = 0;
    if (!feeds || !ports)
        return arena_fail(p->lasting, err);
    int symbols = 1;
    for (size_t i = 0; i < s->inputs.count; i++) {
        const port *input = &s->inputs.items[i];
        if (value_is(input->value, &op_default) && input->value->type.rank < 1)
            continue;
        ports[count] = i;
        TRY(open_feed(&feeds[count++], f, &symbols, input, err));
    }
    if (count == 0 || s->outputs.count == 0)
        return FAIL(err, THAW_ERROR_MODEL, "training needs a model with an input and an output");
    for (size_t i = 0; i < count; i++)
        feeds[i].type.dims[0] =
            f->fixed_examples ? dim_of((int64_t)f->fixed_examples) : dim_symbol(1);
    f->ports = ports;
    f->feeding = f->fixed_examples ? FEED_FIXED_TENSORS : FEED_TENSORS;
    graph_cut cut = {feeds, count, &s->outputs.items[0].value, 1};
    return passes_specialize(g, &p->model->graph, &cut, p->lasting, err);
}

static thaw_status plan_tensors(forward *f, graph *g, planning *p, thaw_error *err) {
    TRY(cut_for_tensors(f, g, p, err));
    TRY(prepare(p, g, err));
    TRY(passes_optimize(g, p->lasting, err));
    const tensor_type *scores = &g->outputs.items[0]->type;
    dim width = scores->rank == 1 ? dim_of(1) : type_width(scores);
    if (scores->dtype != THAW_FLOAT32 || !dim_is_number(width) || width.factor == 0)
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "the output \"%s\" is %s %s, but a loss needs float32 rows of a known width",
                    model_signature(p->model)->outputs.items[0].name, dtype_name(scores->dtype),
                    type_text(scores).text);
    f->width = (size_t)width.factor;
    return THAW_OK;
}

thaw_status forward_plan(forward *out, graph *g, const thaw_model *m,
                         const engine_settings *settings, arena *lasting, thaw_error *err) {
    *out = (forward){0};
    TRY(model_check_graph(m, err));
    TRY(model_require_signature(m, err));
    planning p = {m, settings, lasting, dropout_plan_for(&m->training, settings->dropout)};
    if (settings->goal->task == THAW_TASK_AUTO)
        TRY(error_at(plan_tensors(out, g, &p, err), err, m->name));
    else
        TRY(plan_tokens(out, g, &p, err));
    out->input_count = g->inputs.count;
    return dropout_add_to_encoder(&p.dropout, g, lasting, err);
}
