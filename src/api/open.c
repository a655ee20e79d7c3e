/* From a name and options to a model or a tokenizer. */
#include <stdlib.h>

#include "api/locate.h"
#include "api/options.h"
#include "base/shortage.h"
#include "formats/formats.h"
#include "model/donor.h"

typedef struct {
    thaw_open_options given;
    reporter reporter;
    import_options import;
    location source, base;
} opening;

static thaw_status start(opening *o, const thaw_open_options *options, thaw_error *err) {
    const thaw_open_options *given = &o->given;
    TRY(options_read(&o->given, sizeof o->given, options, err));
    if ((unsigned)given->task > THAW_TASK_REGRESS || (unsigned)given->pooling > THAW_POOLING_NONE ||
        (unsigned)given->casing > THAW_CASING_KEEP ||
        (unsigned)given->precision > THAW_PRECISION_INT8 || given->max_tokens < 0)
        return FAIL(err, THAW_ERROR_ARGUMENT,
                    "the task, pooling, casing, precision or length is out of range");
    if (given->pooling && given->task && given->task != THAW_TASK_EMBED)
        return FAIL(err, THAW_ERROR_ARGUMENT, "pooling goes only with the task embed");
    for (size_t i = 0; i < given->output_count; i++)
        REQUIRE(given->outputs && given->outputs[i], err);
    o->reporter = (reporter){given->notice, given->progress, given->user, given->cancelled};
    o->import = (import_options){given->casing, given->vocab != NULL, &o->reporter};
    o->import.tags = given->tags;
    o->import.vocab_encoding = given->vocab_encoding;
    o->import.task = given->pooling ? THAW_TASK_EMBED : given->task;
    return THAW_OK;
}

static thaw_status find_base(opening *o, store_need need, thaw_error *err) {
    if (!o->given.base)
        return THAW_OK;
    o->import.base = o->base.path;
    return error_at(locate(&o->base, o->given.base, o->given.repository, need, &o->reporter, err),
                    err, "the base");
}

/* Passes `status` on. */
static thaw_status finish(opening *o, thaw_status status) {
    location_release(&o->source);
    location_release(&o->base);
    return status;
}

static thaw_status choose_outputs(thaw_model *m, const thaw_open_options *given, thaw_error *err) {
    port_list *own = &model_signature(m)->outputs, chosen = {0};
    thaw_status status = THAW_OK;
    for (size_t i = 0; i < given->output_count && status == THAW_OK; i++) {
        port p = {arena_strdup(&m->memory, given->outputs[i])};
        status = model_find(&p.value, m, own, "output", given->outputs[i], err);
        if (status == THAW_OK && (!p.name || !VEC_PUSH(&chosen, p)))
            status = arena_fail(&m->memory, err);
    }
    free(own->items);
    *own = chosen;
    return status;
}

static thaw_status choose_roles(thaw_model *m, const thaw_open_options *given, thaw_error *err) {
    const char *names[INPUT_ROLES] = {given->ids_input, given->mask_input, given->segments_input};
    for (input_role role = 0; role < INPUT_ROLES; role++) {
        if (!names[role])
            continue;
        value *input;
        TRY(model_find(&input, m, &model_signature(m)->inputs, "input", names[role], err));
        m->text.roles[role] = arena_strdup(&m->memory, names[role]);
        if (!m->text.roles[role])
            return arena_fail(&m->memory, err);
    }
    return THAW_OK;
}

/* What the user says takes the place of what the files said. */
static thaw_status apply_options(thaw_model *m, const opening *o, thaw_error *err) {
    const thaw_open_options *given = &o->given;
    text_settings *text = &m->text;
    if (given->vocab) {
        tokenizer_options how = {m->meter, given->casing, &o->reporter, given->vocab_encoding};
        TRY(tokenizer_load(&text->tokenizer, given->vocab, &how, err));
    }
    if (given->labels)
        TRY(labels_load(&text->labels, &m->memory, given->labels, given->labels_encoding, err));
    text->task = given->pooling ? THAW_TASK_EMBED : given->task ? given->task : text->task;
    if (given->output_count > 0) {
        TRY(choose_outputs(m, given, err));
        text->pooling = THAW_POOLING_AUTO;
    }
    text->outputs_are_vectors =
        text->task == THAW_TASK_EMBED && (given->output_count > 0 || text->outputs_are_vectors);
    text->pooling = given->pooling ? given->pooling : text->pooling;
    text->max_tokens = given->max_tokens ? given->max_tokens : text->max_tokens;
    m->precision = given->precision ? given->precision : m->precision;
    return choose_roles(m, given, err);
}

/* Release `*out` whatever the outcome. */
static thaw_status import_model(thaw_model **out, const char *name, opening *o, thaw_error *err) {
    TRY(model_create(out, name, o->given.max_memory, err));
    TRY(locate(&o->source, name, o->given.repository, STORE_WHOLE_MODEL, &o->reporter, err));
    TRY(find_base(o, STORE_WITHOUT_WEIGHTS, err));
    TRY(reporter_poll(&o->reporter, err));
    o->import.meter = (*out)->meter;
    TRY(formats_import(*out, o->source.path, &o->import, err));
    return model_choose_signature(*out, o->given.signature, err);
}

/* The donor is only compared and read, so what it lacks or does not use is no news. */
static thaw_status take_weights(thaw_model **m, const opening *o, thaw_error *err) {
    opening plain = {.given.max_memory = o->given.max_memory, .reporter = o->reporter};
    plain.given.repository = o->given.repository;
    plain.reporter.notice = NULL;
    plain.import = (import_options){.skip_tokenizer = !(*m)->text.tokenizer,
                                    .reporter = &plain.reporter,
                                    .takes_bare_weights = true,
                                    .task = o->import.task ? o->import.task : (*m)->text.task};
    thaw_model *donor, *loaded = NULL;
    thaw_status status = error_at(
        finish(&plain, import_model(&donor, o->given.weights, &plain, err)), err, "the weights");
    if (status == THAW_OK)
        status = model_take_weights(&loaded, *m, donor, !o->given.labels, err);
    model_release(donor);
    model_release(*m);
    *m = loaded;
    return status;
}

/* Release `*out` whatever the outcome. */
static thaw_status open_model(thaw_model **out, const char *name, opening *o, thaw_error *err) {
    TRY(import_model(out, name, o, err));
    if (o->given.weights)
        TRY(take_weights(out, o, err));
    return apply_options(*out, o, err);
}

static thaw_status open_whole(thaw_model **out, const char *name, opening *o, thaw_error *err) {
    thaw_model *m;
    thaw_status status = finish(o, open_model(&m, name, o, err));
    if (status == THAW_OK)
        *out = m;
    else
        model_release(m);
    return status;
}

thaw_status thaw_model_open(thaw_model **out, const char *name, const thaw_open_options *options,
                            thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(name, err);
    opening o = {0};
    TRY(start(&o, options, err));
    RETURN_WATCHED_RESULT(open_whole(out, name, &o, err), out, model_release, err);
}

static thaw_status open_tokenizer(thaw_tokenizer **out, const char *name, opening *o,
                                  thaw_error *err) {
    const char *vocab = o->given.vocab;
    TRY(locate(&o->source, name, o->given.repository, STORE_TOKENIZER_ONLY, &o->reporter, err));
    if (!vocab)
        TRY(find_base(o, STORE_TOKENIZER_ONLY, err));
    o->import.skip_tokenizer = false;
    return formats_load_tokenizer(out, vocab ? vocab : o->source.path, &o->import, err);
}

thaw_status thaw_tokenizer_open(thaw_tokenizer **out, const char *name,
                                const thaw_open_options *options, thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(name, err);
    opening o = {0};
    TRY(start(&o, options, err));
    RETURN_WATCHED_RESULT(finish(&o, open_tokenizer(out, name, &o, err)), out, thaw_tokenizer_free,
                          err);
}
