/* Saving, stripping and publishing models, over earlier files that must come to no harm. */
#include "faults/injector.h"
#include "faults/scenarios.h"

static void save(const thaw_model *model, const char *path, int format) {
    thaw_save_options options = {sizeof options, .replace = true, .format = (thaw_format)format};
    CALL(thaw_model_save(model, path, &options, &test_error));
}

static void save_over(const scenario *s, const char *earlier) {
    const char *path = "out/deep/model";
    thaw_model *model;
    if (earlier) {
        model = open_model(earlier, (thaw_open_options){0});
        save(model, path, s->variant);
        thaw_model_free(model);
    }
    model = open_model(s->path, s->options);
    sweep_from_here();
    save(model, path, s->variant);
    thaw_model_free(model);
}

static void save_anew(const scenario *s) {
    save_over(s, NULL);
}

/* This one leaves files that the next model has no use for. */
static void save_over_embedder(const scenario *s) {
    save_over(s, FIXTURES "/hf/embedder");
}

static void save_over_tagger(const scenario *s) {
    save_over(s, FIXTURES "/hf/tagger");
}

static void save_with_named_temporaries(const scenario *s) {
    injector.lacks_nameless = true;
    save_over_tagger(s);
}

/* The earlier files differ, since they keep everything. */
static void strip(const scenario *s) {
    thaw_strip_options options = {sizeof options, (const char *[]){"*"}, 1, .replace = true};
    char *report;
    CALL(thaw_strip(&report, s->path, "out/model", &options, &test_error));
    thaw_string_free(report);
    options.keep_count = 0;
    sweep_from_here();
    CALL(thaw_strip(&report, s->path, "out/model", &options, &test_error));
    sweep_record_string(report);
}

static void record_listing(void) {
    thaw_listing *listing;
    CALL(thaw_repository_list(&listing, "out", &test_error));
    for (size_t i = 0; i < thaw_listing_count(listing); i++)
        sweep_record(&thaw_listing_at(listing, i)->version, sizeof(int64_t));
    thaw_listing_free(listing);
}

static void add_to_repository(const scenario *s) {
    thaw_open_options options = s->options;
    options.struct_size = sizeof options;
    options.repository = "out";
    CALL(thaw_repository_add(NULL, "a", FIXTURES "/keras/trained.keras",
                             &(thaw_open_options){sizeof options, .repository = "out"},
                             &test_error));
    sweep_from_here();
    CALL(thaw_repository_add(NULL, s->variant ? "new" : "a", s->path, &options, &test_error));
    record_listing();
    thaw_model_free(open_model("a", (thaw_open_options){.repository = "out"}));
}

#define ANSWERER FIXTURES "/hf/answerer"

const scenario writing_scenarios[] = {
    {"save/thaw", save_over_tagger, ANSWERER, {.precision = THAW_PRECISION_INT8}},
    {"save/thaw_named", save_with_named_temporaries, FIXTURES "/saved/tables"},
    {"save/safetensors", save_over_embedder, ANSWERER, .variant = THAW_FORMAT_SAFETENSORS},
    {"save/safetensors_new", save_anew, FIXTURES "/hf/embedder",
     .variant = THAW_FORMAT_SAFETENSORS},
    {"save/checkpoint", save_with_named_temporaries, ANSWERER, .variant = THAW_FORMAT_CHECKPOINT},
    {"save/saved_model", save_over_tagger, ANSWERER, .variant = THAW_FORMAT_SAVED_MODEL},
    {"strip/checkpoint", strip, FIXTURES "/checkpoints/sharded"},
    {"strip/saved_model", strip, FIXTURES "/checkpoints/saved_model"},
    {"repository/copy", add_to_repository, ANSWERER},
    {"repository/checkpoint", add_to_repository, FIXTURES "/slots/tf1"},
    {"repository/convert",
     add_to_repository,
     FIXTURES "/keras/trained.keras",
     {.precision = THAW_PRECISION_BF16},
     .variant = true},
    {0}};
