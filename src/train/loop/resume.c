#include "train/loop/resume.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/checksum.h"
#include "base/fingerprint.h"
#include "base/json.h"
#include "formats/thaw/layout.h"
#include "formats/thaw/native.h"
#include "train/loop/adam_state.h"
#include "train/loop/recipe.h"

/* The moments are named as in TensorFlow, so that adam_state_find() knows them, and a checkpoint
 * can be the model of a new run too. */
#define STATE_NAME "training/state"
static const char *const moment_names[ADAM_MOMENTS] = {"adam_m", "adam_v"};

/* The members of a run's record that are hashes, and so mean nothing to a reader. */
#define MODEL_KEY "the model"
#define DATA_KEY "the data"

enum { MAX_STATE_BYTES = 1 << 24 };

static float *moment_of(const parameter *p, int moment) {
    return moment == ADAM_FIRST ? p->first_moment : p->second_moment;
}

/* ---- The record of a run ---- */

typedef struct running_crc {
    uint32_t crc;
    size_t element_size;
} running_crc;

static thaw_status add_to_crc(void *context, const void *elements, size_t first, size_t count,
                              thaw_error *err) {
    (void)first;
    (void)err;
    running_crc *sum = context;
    sum->crc = crc32c(sum->crc, elements, count * sum->element_size);
    return THAW_OK;
}

/* All that a `.thaw` file of the model would hold, with a checksum in place of each weight. */
static thaw_status summarise_model(buffer *out, stored_tensors *stored, const thaw_model *m,
                                   thaw_error *err) {
    TRY(native_write_graph(out, stored, m, err));
    if (m->text.tokenizer)
        tokenizer_serialize(out, m->text.tokenizer);
    for (size_t i = 0; i < stored->list.count; i++) {
        const weight *w = &stored->list.items[i];
        running_crc sum = {0, dtype_size(w->dtype)};
        TRY(weight_stream(w, w->dtype, 1, add_to_crc, &sum, err));
        buffer_append(out, &sum.crc, sizeof sum.crc);
    }
    return out->failed ? FAIL_MEMORY(err) : THAW_OK;
}

static thaw_status fingerprint_model(uint64_t *out, const thaw_model *m, thaw_error *err) {
    buffer summary = {0};
    stored_tensors stored = {0};
    thaw_status status = summarise_model(&summary, &stored, m, err);
    *out = status == THAW_OK ? fingerprint64(summary.data, summary.size) : 0;
    free(stored.list.items);
    arena_free(&stored.names);
    buffer_free(&summary);
    return status;
}

thaw_status resume_describe_run(resume_file *f, thaw_error *err) {
    const thaw_trainer *t = f->trainer;
    uint64_t model;
    TRY(fingerprint_model(&model, t->source, err));
    buffer_printf(&f->run, "{\"" MODEL_KEY "\":\"%016" PRIx64 "\",", model);
    buffer_printf(&f->run, "\"" DATA_KEY "\":\"%016" PRIx64 "\",",
                  examples_fingerprint(f->examples));
    buffer_printf(&f->run, "\"the number of examples\":%zu,", examples_count(f->examples));
    buffer_printf(&f->run, "\"--max-tokens\":%d,", t->model->text.max_tokens);
    recipe_describe(&f->run, &t->options, f->options);
    buffer_printf(&f->run, "\"the number of steps in earlier fits\":%" PRIu64 "}",
                  f->updates_before);
    return f->run.failed ? FAIL_MEMORY(err) : THAW_OK;
}

/* ---- Writing ---- */

static thaw_status add_state(thaw_model *m, weight w, thaw_error *err) {
    const weight *added;
    w.role = ROLE_OPTIMIZER;
    return w.name ? model_add_weight(&added, m, &w, err) : arena_fail(&m->memory, err);
}

static thaw_status add_slots(thaw_model *m, const parameter *p, uint64_t updates, thaw_error *err) {
    const char *name = p->source->name;
    for (int moment = 0; moment < ADAM_MOMENTS; moment++) {
        weight w = {arena_printf(&m->memory, "%s/%s", name, moment_names[moment]),
                    .dtype = THAW_FLOAT32, .shape = p->source->shape, .data = moment_of(p, moment)};
        TRY(add_state(m, w, err));
    }
    int64_t steps = (int64_t)(p->earlier_updates + updates);
    weight w = {arena_printf(&m->memory, "%s/" ADAM_STEPS_SLOT, name), .dtype = THAW_INT64,
                .data = arena_copy(&m->memory, &steps, sizeof steps)};
    return w.data ? add_state(m, w, err) : arena_fail(&m->memory, err);
}

static thaw_status save(thaw_model *m, const resume_file *f, const buffer *state, thaw_error *err) {
    size_t count;
    const parameter *parameters = engine_parameters(f->trainer->engine, &count);
    for (const parameter *p = parameters; p < parameters + count; p++)
        if (p->first_moment)
            TRY(add_slots(m, p, f->trainer->updates, err));
    TRY(add_state(m,
                  (weight){STATE_NAME, .dtype = THAW_UINT8, .shape = {1, {(int64_t)state->size}},
                           .data = state->data},
                  err));
    output_set files = {.replace = true};
    return output_set_finish(&files, native_write(&files, m, f->options->checkpoint, true, err),
                             err);
}

thaw_status resume_write(resume_file *f, const fit_position *at, thaw_error *err) {
    thaw_model *m;
    TRY(trainer_model(&m, f->trainer, true, err));
    buffer state = {0};
    buffer_printf(&state,
                  "{\"step\":%" PRIu64 ",\"epoch_counted\":%" PRIu64 ",\"epoch_loss\":", at->step,
                  at->epoch_counted);
    json_put_double(&state, at->epoch_loss);
    buffer_printf(&state, ",\"run\":%s}", f->run.data);
    thaw_status status = state.failed ? FAIL_MEMORY(err) : save(m, f, &state, err);
    model_release(m);
    buffer_free(&state);
    return status;
}

/* ---- Reading ---- */

typedef struct reading {
    resume_file *file;
    thaw_model *saved;
    name_table by_name;
    json_object *state, *run; /* The checkpoint's, and the record of this run. */
} reading;

static thaw_status fail_foreign(const reading *r, const char *missing, thaw_error *err) {
    return FAIL(err, THAW_ERROR_MODEL,
                "%s is not a checkpoint of this training: it has no fitting \"%s\"", r->saved->name,
                missing);
}

static const weight *find_saved(const reading *r, const char *name) {
    size_t at = name_table_get(&r->by_name, name, strlen(name));
    return at == NAME_ABSENT ? NULL : r->saved->weights.items[at];
}

static thaw_status open_saved(reading *r, const char *path, thaw_error *err) {
    TRY(model_create(&r->saved, path, 0, err));
    return native_import(r->saved, path, &(import_options){.skip_tokenizer = true}, err);
}

static thaw_status read_state(reading *r, const char *path, thaw_error *err) {
    for (size_t i = 0; i < r->saved->weights.count; i++) {
        const char *name = r->saved->weights.items[i]->name;
        if (!name_table_put(&r->by_name, name, strlen(name), i))
            return FAIL_MEMORY(err);
    }
    const weight *w = find_saved(r, STATE_NAME);
    if (!w || w->dtype != THAW_UINT8 || weight_bytes(w) > MAX_STATE_BYTES)
        return fail_foreign(r, STATE_NAME, err);
    char *text = arena_alloc(&r->saved->memory, weight_bytes(w) + 1, 1);
    if (!text)
        return arena_fail(&r->saved->memory, err);
    TRY(weight_load(w, THAW_UINT8, text, err));
    return error_at(json_parse(&r->state, text, weight_bytes(w), THAW_ERROR_MODEL, err), err, path);
}

static const char *shown(json_object *setting) {
    return json_object_to_json_string_ext(setting, JSON_C_TO_STRING_NOSLASHESCAPE);
}

static thaw_status check_same_run(reading *r, json_object *saved, thaw_error *err) {
    TRY(json_parse(&r->run, r->file->run.data, r->file->run.size, THAW_ERROR_MEMORY, err));
    if (json_object_equal(saved, r->run))
        return THAW_OK;
    error_set(err, THAW_ERROR_DATA,
              "%s is from another run, so this one cannot go on from it:", r->saved->name);
    json_object_object_foreach(r->run, key, now) {
        json_object *then = json_object_object_get(saved, key);
        if (json_object_equal(then, now))
            continue;
        if (strcmp(key, MODEL_KEY) == 0 || strcmp(key, DATA_KEY) == 0)
            error_append(err, "\n%s differs", key);
        else
            error_append(err, "\n%s was %.100s, and is now %.100s", key, shown(then), shown(now));
    }
    error_append(err, "\nRepeat that run's command, or start again with --force and no --resume.");
    return THAW_ERROR_DATA;
}

static thaw_status read_position(fit_position *at, const reading *r, thaw_error *err) {
    json_object *step = json_member(r->state, "step", json_type_int);
    json_object *counted = json_member(r->state, "epoch_counted", json_type_int);
    json_object *loss = json_member(r->state, "epoch_loss", json_type_double);
    *at = (fit_position){json_object_get_uint64(step), json_object_get_double(loss),
                         json_object_get_uint64(counted)};
    if (!step || !counted || !loss || at->step > (uint64_t)r->file->options->steps)
        return fail_foreign(r, STATE_NAME, err);
    return THAW_OK;
}

/* If `into` is NULL, only checks that the tensor is there and sound. */
static thaw_status read_tensor(float *into, const reading *r, const char *name, const parameter *p,
                               thaw_error *err) {
    const weight *w = find_saved(r, name);
    if (!w || w->dtype != THAW_FLOAT32 || !shape_equal(&w->shape, &p->source->shape))
        return fail_foreign(r, name, err);
    return into ? weight_load(w, THAW_FLOAT32, into, err)
                : weight_stream(w, THAW_FLOAT32, 1, NULL, NULL, err);
}

static thaw_status read_parameters(const reading *r, bool only_checks, thaw_error *err) {
    size_t count;
    const parameter *parameters = engine_parameters(r->file->trainer->engine, &count);
    for (const parameter *p = parameters; p < parameters + count; p++) {
        TRY(read_tensor(only_checks ? NULL : p->values, r, p->source->name, p, err));
        for (int moment = 0; moment < ADAM_MOMENTS && moment_of(p, moment); moment++) {
            path_buffer name;
            TRY(path_format(name, err, "%s/%s", p->source->name, moment_names[moment]));
            TRY(read_tensor(only_checks ? NULL : moment_of(p, moment), r, name, p, err));
        }
    }
    return THAW_OK;
}

static thaw_status restore(fit_position *at, reading *r, thaw_error *err) {
    const char *path = r->file->options->checkpoint;
    TRY(open_saved(r, path, err));
    TRY(read_state(r, path, err));
    json_object *saved_run = json_member(r->state, "run", json_type_object);
    if (!saved_run)
        return fail_foreign(r, STATE_NAME, err);
    TRY(check_same_run(r, saved_run, err));
    TRY(read_position(at, r, err));
    TRY(read_parameters(r, true, err));
    TRY(read_parameters(r, false, err));
    r->file->trainer->updates = r->file->updates_before + at->step;
    return THAW_OK;
}

static thaw_status finish_reading(reading *r, thaw_status status) {
    json_object_put(r->state);
    json_object_put(r->run);
    name_table_free(&r->by_name);
    model_release(r->saved);
    return status;
}

thaw_status resume_read(fit_position *at, resume_file *f, thaw_error *err) {
    reading r = {f};
    return finish_reading(&r, restore(at, &r, err));
}

/* ---- The result of a run that has ended ---- */

static thaw_status fail_no_result(const char *path, thaw_error *err) {
    return FAIL(err, THAW_ERROR_DATA,
                "%s already exists, and is not the result of training; pass --force to replace it",
                path);
}

static thaw_status check_result(reading *r, const char *path, thaw_error *err) {
    if (path_is_file(path) && !native_is_file(path))
        return fail_no_result(path, err);
    TRY(open_saved(r, path, err));
    const char *run = r->saved->training.run;
    if (!run || json_parse(&r->state, run, strlen(run), THAW_ERROR_MODEL, NULL) != THAW_OK ||
        !json_object_is_type(r->state, json_type_object))
        return fail_no_result(path, err);
    TRY(check_same_run(r, r->state, err));
    for (size_t i = 0; i < r->saved->weights.count; i++) {
        const weight *w = r->saved->weights.items[i];
        if (dtype_is_float(w->dtype))
            TRY(weight_stream(w, w->dtype, 1, NULL, NULL, err));
    }
    return THAW_OK;
}

thaw_status resume_check_result(resume_file *f, const char *path, thaw_error *err) {
    reading r = {f};
    return finish_reading(&r, check_result(&r, path, err));
}

void resume_free(resume_file *f) {
    buffer_free(&f->run);
}
