#include "train/engine/engine.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/pool.h"
#include "base/system.h"
#include "runtime/executor.h"
#include "train/engine/feeder.h"
#include "train/engine/optimizer.h"
#include "train/engine/parameters.h"
#include "train/engine/unfollowed.h"

struct engine {
    thaw_model *model;
    training_graph training; /* Its graph has gone to the program. */
    weight_store frozen;
    program *program;
    executor executor;
    parameter_set parameters;
    optimizer optimizer;
    feeder feeder;

    /* The scalars that a run reads. */
    uint64_t seed;
    float scale;
    bool has_gradients;

    double squared_norm; /* Of the gradients so far. */
};

static thaw_status connect_inputs(engine *e, thaw_error *err) {
    const training_graph *t = &e->training;
    tensor *inputs = calloc(e->program->graph.inputs.count, sizeof *inputs);
    if (!inputs)
        return FAIL_MEMORY(err);
    e->feeder = (feeder){&t->forward, inputs};
    tensor *of_run = inputs + t->forward.input_count;
    of_run[RUN_SEED] = (tensor){THAW_INT64, .data = &e->seed};
    of_run[RUN_SCALE] = (tensor){THAW_FLOAT32, .data = &e->scale};
    of_run[RUN_ADDS] = (tensor){THAW_BOOL, .data = &e->has_gradients};
    for (size_t i = 0; i < t->weights.count; i++) {
        const weight_places *w = &t->weights.items[i];
        const parameter *p = &e->parameters.items[i];
        if (w->values != NO_PLACE)
            inputs[w->values] = (tensor){THAW_FLOAT32, p->source->shape, p->values};
        if (w->gradient != NO_PLACE)
            inputs[w->gradient] =
                (tensor){THAW_FLOAT32, p->source->shape, e->parameters.pending[i]};
    }
    return THAW_OK;
}

static thaw_status load_weights(engine *e, thaw_error *err) {
    bool with_moments = optimizer_has_moments(&e->optimizer);
    int threads = e->executor.on.threads;
    size_t need = size_add(weight_store_need(&e->program->weights),
                           parameters_bytes(&e->training, with_moments));
    TRY(meter_check(e->model->meter, need, err));
    TRY(weight_store_load(&e->frozen, &e->program->weights, threads, err));
    return parameters_load(&e->parameters, &e->training, with_moments, threads, err);
}

static thaw_status start(engine *e, const engine_settings *settings, thaw_error *err) {
    meter *counted_by = e->model->meter;
    const kernel_set *kernels;
    TRY(kernels_choose(&kernels, err));
    int threads = settings->threads > 0 ? settings->threads : system_usable_cores();
    e->executor = (executor){.on = {kernels, (int)size_min((size_t)threads, POOL_MAX_THREADS)},
                             .workspace = {.meter = counted_by, .precision = settings->precision}};
    e->frozen = (weight_store){
        .memory.meter = counted_by, .kernels = kernels, .precision = settings->precision};
    e->optimizer = (optimizer){settings->optimizer, settings->epsilon, settings->weight_decay,
                               settings->clip_norm};
    TRY(training_graph_build(&e->training, e->model, settings, err));
    TRY(program_create(&e->program, &e->training.graph, &e->frozen, err));
    TRY(load_weights(e, err));
    unfollowed_report(e->model, settings);
    return connect_inputs(e, err);
}

thaw_status engine_create(engine **out, thaw_model *m, const engine_settings *settings,
                          thaw_error *err) {
    *out = NULL;
    engine *e = calloc(1, sizeof *e);
    if (!e)
        return FAIL_MEMORY(err);
    model_hold(m);
    e->model = m;
    thaw_status status = start(e, settings, err);
    if (status == THAW_OK)
        *out = e;
    else
        engine_free(e);
    return status;
}

void engine_free(engine *e) {
    if (!e)
        return;
    free(e->feeder.inputs);
    feeder_free(&e->feeder);
    parameters_free(&e->parameters);
    executor_free(&e->executor);
    program_free(e->program);
    weight_store_free(&e->frozen);
    training_graph_free(&e->training);
    model_release(e->model);
    free(e);
}

const parameter *engine_parameters(const engine *e, size_t *count) {
    *count = e->parameters.count;
    return e->parameters.items;
}

void engine_set_earlier_updates(engine *e, size_t index, uint64_t count) {
    e->parameters.items[index].earlier_updates = count;
}

void engine_watch(engine *e, const reporter *to) {
    e->executor.reporter = to;
}

const float *engine_gradient(const engine *e, size_t index) {
    bool has_one = e->has_gradients && e->training.weights.items[index].gradient != NO_PLACE;
    return has_one ? e->parameters.pending[index] : NULL;
}

static const tensor *output_at(const engine *e, size_t index) {
    return executor_output(&e->executor, e->program, index);
}

static void start_statistics(const engine *e) {
    const parameter_set *set = &e->parameters;
    for (size_t i = 0; i < set->count; i++)
        if (e->training.weights.items[i].weight->is_statistic)
            memcpy(set->pending[i], set->items[i].values, set->items[i].count * sizeof(float));
}

/* By Keras's rule, once for each run. The weights themselves follow at the update. */
static void move_statistics(const engine *e) {
    for (size_t i = 0; i < e->training.statistics.count; i++) {
        const moving_statistic *s = &e->training.statistics.items[i];
        size_t index = training_graph_find(&e->training, s->weight);
        float *moving = e->parameters.pending[index];
        const float *of_batch = output_at(e, RUN_STATISTICS + i)->data;
        for (size_t k = 0; k < e->parameters.items[index].count; k++)
            moving[k] = (float)(moving[k] * s->momentum + of_batch[k] * (1 - s->momentum));
    }
}

static thaw_status run_once(double *summed_loss, engine *e, thaw_error *err) {
    size_t buffers;
    TRY(executor_bind(&buffers, &e->executor, e->program, e->feeder.inputs, err));
    TRY(meter_check(e->model->meter, buffers, err));
    e->executor.workspace.random_state = e->seed;
    TRY(executor_run(&e->executor, e->program, err));
    if (!e->has_gradients)
        start_statistics(e);
    e->has_gradients = true;
    move_statistics(e);
    e->squared_norm = 0;
    size_t first_norm = RUN_STATISTICS + e->training.statistics.count;
    for (size_t i = first_norm; i < e->program->graph.outputs.count; i++)
        e->squared_norm += *(const double *)output_at(e, i)->data;
    const tensor *losses = output_at(e, RUN_LOSSES);
    for (size_t i = 0, count = tensor_count(losses); i < count; i++)
        *summed_loss += ((const float *)losses->data)[i];
    return THAW_OK;
}

/* A batch that takes several runs must not drop the same elements in each. */
static uint64_t seed_from(uint64_t seed, size_t first_example) {
    return seed ^ first_example * UINT64_C(0xd1342543de82ef95);
}

thaw_status engine_add_batch(double *loss, engine *e, const batch *b, size_t total, uint64_t seed,
                             thaw_error *err) {
    double sum = 0, scale = 1 / (double)size_max(total, 1);
    e->scale = (float)scale;
    thaw_status status = THAW_OK;
    for (size_t next = 0; status == THAW_OK && next < b->examples;) {
        e->seed = seed_from(seed, next);
        status = feeder_next(&next, &e->feeder, b, err);
        if (status == THAW_OK)
            status = run_once(&sum, e, err);
    }
    if (status != THAW_OK)
        engine_discard(e);
    *loss = sum * scale;
    return error_at(status, err, e->model->name);
}

double engine_update(engine *e, double learning_rate, uint64_t number) {
    optimizer_step now = {number, learning_rate, sqrt(e->squared_norm)};
    const parameter_set *set = &e->parameters;
    for (size_t i = 0; e->has_gradients && isfinite(now.gradient_norm) && i < set->count; i++) {
        const weight_places *w = &e->training.weights.items[i];
        if (w->weight->is_statistic)
            memcpy(set->items[i].values, set->pending[i], set->items[i].count * sizeof(float));
        else if (w->gradient != NO_PLACE)
            optimizer_apply(&e->optimizer, e->executor.on, &now, &set->items[i], set->pending[i]);
    }
    engine_discard(e);
    return now.gradient_norm;
}

/* The next run writes over the sums, so they need no pass of their own. */
void engine_discard(engine *e) {
    e->has_gradients = false;
    e->squared_norm = 0;
}
