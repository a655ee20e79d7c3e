#include <inttypes.h>
#include <json.h>
#include <string.h>

#include "command.h"
#include "terminal.h"

static const char *check(const arguments *args) {
    if (args->out || GIVEN(args, DRY_RUN))
        return NULL;
    return "strip needs -o OUT, the new prefix, folder or file; or else --dry-run";
}

static json_object *field(const json_object *object, const char *key) {
    return json_object_object_get(object, key);
}

static void print_total(const char *verb, const json_object *tensors, json_object *total) {
    int count = json_object_object_length(tensors);
    uint64_t bytes = json_object_get_uint64(total);
    printf("%s %d tensor%s: %" PRIu64 " bytes (%s).\n", verb, count, count == 1 ? "" : "s", bytes,
           size_text(bytes).text);
}

static void print_tensors(const json_object *report, bool is_dry) {
    json_object *dropped = field(report, "dropped"), *nodes = field(report, "nodes_removed");
    json_object_object_foreach(dropped, name, facts) {
        printf("%12" PRIu64 "  %-9s  ", json_object_get_uint64(field(facts, "bytes")),
               json_object_get_string(field(facts, "role")));
        put_text(stdout, name);
        putchar('\n');
    }
    print_total(is_dry ? "Would drop" : "Dropped", dropped, field(report, "dropped_bytes"));
    print_total(is_dry ? "Would keep" : "Kept", field(report, "kept"), field(report, "kept_bytes"));
    if (json_object_get_uint64(nodes) > 0)
        printf("%s %" PRIu64 " nodes from the graph.\n", is_dry ? "Would remove" : "Removed",
               json_object_get_uint64(nodes));
}

static void print_outcome(const json_object *report) {
    fputs("Wrote ", stdout);
    put_text(stdout, json_object_get_string(field(report, "out")));
    putchar('\n');
    if (strcmp(json_object_get_string(field(report, "format")), "checkpoint") != 0)
        return;
    puts(
        json_object_get_boolean(field(report, "object_graph"))
            ? "To train on from it in TensorFlow, restore it as before, and save to a new folder;\n"
              "the optimizer starts afresh."
            : "To train on from it in TensorFlow, give it as init_checkpoint, with a new "
              "model_dir\n"
              "(output_dir in BERT's scripts): resuming in its folder would ask for the slots.");
}

static void give_notices(const json_object *report, bool is_dry) {
    json_object *unmatched = field(report, "unmatched");
    for (size_t i = 0; i < json_object_array_length(unmatched); i++)
        say("no tensor's name matches \"%s\"",
            json_object_get_string(json_object_array_get_idx(unmatched, i)));
    if (!is_dry && json_object_get_boolean(field(report, "state_file_left")))
        say("the folder's `checkpoint` file is left as it was, so name the result by its prefix");
}

static thaw_status strip(job *j) {
    const arguments *args = j->args;
    thaw_strip_options options = THAW_STRIP_OPTIONS_INIT;
    options.keep = args->keep.items;
    options.keep_count = args->keep.count;
    options.drop = args->drop.items;
    options.drop_count = args->drop.count;
    options.dry_run = GIVEN(args, DRY_RUN);
    options.replace = GIVEN(args, FORCE);
    options.repository = args->repository;
    char *json;
    TRY(thaw_strip(&json, args->words.items[WORD_MODEL], args->out, &options, &j->error));
    json_object *report = json_tokener_parse(json);
    if (GIVEN(args, JSON))
        put_json(json);
    thaw_string_free(json);
    if (!report)
        return job_fail(j, THAW_ERROR_MEMORY, "out of memory");
    give_notices(report, options.dry_run);
    if (!GIVEN(args, JSON))
        print_tensors(report, options.dry_run);
    if (!GIVEN(args, JSON) && !options.dry_run)
        print_outcome(report);
    json_object_put(report);
    return THAW_OK;
}

const command strip_command = {
    .name = "strip",
    .usage = "MODEL -o OUT [--dry-run] [--keep GLOB] [--drop GLOB]",
    .summary = "writes a checkpoint again without its optimizer's state",
    .details = "Writes a TensorFlow checkpoint, a SavedModel or a .thaw file again without its\n"
               "optimizer's state, and lists what went. For a checkpoint, OUT is the new prefix.\n"
               "The source is never changed.",
    .options = {WITH(OUT), WITH(FORCE), WITH(DRY_RUN), WITH(KEEP), WITH(DROP), WITH(JSON),
                WITH(REPOSITORY)},
    .check = check,
    .run = strip,
};
