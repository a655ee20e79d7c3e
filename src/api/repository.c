#include <stdlib.h>

#include "api/locate.h"
#include "api/options.h"
#include "base/shortage.h"
#include "formats/copy.h"
#include "formats/thaw/native.h"
#include "store/repository_change.h"

typedef thaw_status (*lister)(thaw_listing *into, const char *folder, thaw_error *err);

static thaw_status make_listing(thaw_listing **out, lister list, const char *folder,
                                thaw_error *err) {
    thaw_listing *l = calloc(1, sizeof *l);
    thaw_status status = l ? list(l, folder, err) : FAIL_MEMORY(err);
    if (status == THAW_OK)
        *out = l;
    else
        thaw_listing_free(l);
    return status;
}

thaw_status thaw_repository_list(thaw_listing **out, const char *repository, thaw_error *err) {
    REQUIRE_OUT(out, err);
    RETURN_WATCHED_RESULT(make_listing(out, repository_list, repository, err), out,
                          thaw_listing_free, err);
}

thaw_status thaw_repository_versions(thaw_listing **out, const char *base_path, thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(base_path, err);
    RETURN_WATCHED_RESULT(make_listing(out, repository_list_versions, base_path, err), out,
                          thaw_listing_free, err);
}

void thaw_listing_free(thaw_listing *listing) {
    if (listing)
        listing_clear(listing);
    free(listing);
}

const char *thaw_listing_folder(const thaw_listing *listing) {
    return listing ? listing->folder : NULL;
}

size_t thaw_listing_count(const thaw_listing *listing) {
    return listing ? listing->entries.count : 0;
}

const thaw_listing_entry *thaw_listing_at(const thaw_listing *listing, size_t index) {
    return index < thaw_listing_count(listing) ? &listing->entries.items[index] : NULL;
}

typedef struct {
    const char *model;
    thaw_open_options options;
    reporter reporter;
} addition;

/* Whether the model's own files would not open as what was asked for. */
static bool describes_model(const thaw_open_options *o) {
    return o->vocab || o->labels || o->ids_input || o->mask_input || o->segments_input ||
           o->output_count > 0 || o->task || o->pooling || o->casing || o->max_tokens ||
           o->signature || o->tags || o->base || o->precision || o->weights || o->vocab_encoding;
}

static thaw_status save_model(output_set *files, const thaw_model *m, const char *folder,
                              thaw_error *err) {
    path_buffer path;
    TRY(path_inside(path, folder, "model.thaw", err));
    return native_write(files, m, path, false, err);
}

/* Opening reads no weights, so damage would show only once the version was in use. */
static thaw_status verify_weights(const thaw_model *m, const reporter *to, thaw_error *err) {
    for (size_t i = 0; i < m->weights.count; i++) {
        const weight *w = m->weights.items[i];
        TRY(reporter_poll(to, err));
        if (!w->data && (w->has_checksum || w->parts))
            TRY(weight_stream(w, w->dtype, 1, NULL, NULL, err));
    }
    return THAW_OK;
}

static thaw_status copy_model(output_set *files, const thaw_model *m, const char *source,
                              const char *folder, thaw_error *err) {
    TRY(verify_weights(m, files->reporter, err));
    return formats_copy(files, m, source, folder, err);
}

static thaw_status write_model(const addition *a, const char *source, const char *folder,
                               thaw_error *err) {
    thaw_model *m;
    thaw_error lack;
    TRY(thaw_model_open(&m, source, &a->options, err));
    if (model_check_graph(m, &lack) != THAW_OK)
        report_notice(&a->reporter, "this version will not run by its name alone: %s",
                      lack.message);
    output_set files = {.reporter = &a->reporter};
    thaw_status status = describes_model(&a->options) ? save_model(&files, m, folder, err)
                                                      : copy_model(&files, m, source, folder, err);
    status = output_set_finish(&files, status, err);
    thaw_model_free(m);
    return status;
}

/* The source may have changed while it was copied, as a training run's folder does. */
static thaw_status check_copy(const char *folder, thaw_error *err) {
    thaw_model *m;
    TRY(error_at(thaw_model_open(&m, folder, NULL, err), err, "the copy does not open"));
    thaw_model_free(m);
    return THAW_OK;
}

static thaw_status fill_version(void *context, const char *folder, thaw_error *err) {
    const addition *a = context;
    location source = {0};
    thaw_status status =
        locate(&source, a->model, a->options.repository, STORE_WHOLE_MODEL, &a->reporter, err);
    if (status == THAW_OK)
        status = write_model(a, source.path, folder, err);
    location_release(&source);
    TRY(status);
    TRY(check_copy(folder, err));
    return reporter_poll(&a->reporter, err);
}

static thaw_status add_version(int64_t *number, const repository_name *name, addition *a,
                               thaw_error *err) {
    RETURN_WATCHED(repository_add(number, a->options.repository, name, fill_version, a, err), err);
}

thaw_status thaw_repository_add(int64_t *version, const char *name, const char *model,
                                const thaw_open_options *options, thaw_error *err) {
    REQUIRE(name && model, err);
    addition a = {model};
    repository_name parsed;
    int64_t number;
    TRY(options_read(&a.options, sizeof a.options, options, err));
    TRY(repository_name_parse(&parsed, name, err));
    a.options.struct_size = sizeof a.options;
    a.reporter =
        (reporter){a.options.notice, a.options.progress, a.options.user, a.options.cancelled};
    TRY(add_version(&number, &parsed, &a, err));
    if (version)
        *version = number;
    return THAW_OK;
}

thaw_status thaw_repository_remove(const char *name, bool all_versions, const char *repository,
                                   thaw_error *err) {
    REQUIRE(name, err);
    repository_name parsed;
    TRY(repository_name_parse(&parsed, name, err));
    if (all_versions != (parsed.version == NO_VERSION))
        return FAIL(err, THAW_ERROR_ARGUMENT,
                    "%s: name one version as %s@VERSION, or else ask for all versions of %s", name,
                    parsed.model, parsed.model);
    return repository_remove(repository, &parsed, err);
}
