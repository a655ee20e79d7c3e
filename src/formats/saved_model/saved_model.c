#include "formats/saved_model/saved_model.h"

#include <stdlib.h>
#include <string.h>

#include "formats/saved_model/extras.h"
#include "formats/saved_model/meta_graph.h"
#include "formats/tensorflow/text_format.h"

enum { SCHEMA_VERSION = 1, SAVED_META_GRAPH = 2, INFO_TAG = 4 };

static bool find_in(path_buffer out, const char *folder, const char *version) {
    static const char *const names[] = {"saved_model.pb", "saved_model.pbtxt"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (path_format(out, NULL, "%s/%s%s%s", folder, version, *version ? "/" : "", names[i]) ==
                THAW_OK &&
            path_is_file(out))
            return true;
    return false;
}

typedef struct {
    const char *folder;
    char *found;
    long long highest;
} version_search;

static thaw_status note_version(void *context, const char *path, const char *name,
                                thaw_error *err) {
    (void)path;
    version_search *s = context;
    path_buffer candidate;
    long long version = name[strspn(name, "0123456789")] ? -1 : strtoll(name, NULL, 10);
    if (version <= s->highest || !find_in(candidate, s->folder, name))
        return THAW_OK;
    s->highest = version;
    return path_format(s->found, err, "%s", candidate);
}

bool saved_model_find(path_buffer out, const char *folder) {
    version_search s = {folder, out, -1};
    return find_in(out, folder, "") ||
           (folder_visit(folder, note_version, &s, NULL) == THAW_OK && s.highest >= 0);
}

bool saved_model_looks_like(const void *head, size_t size) {
    static const char start[] = {SCHEMA_VERSION << 3, 1, SAVED_META_GRAPH << 3 | WIRE_BYTES};
    return size > sizeof start && memcmp(head, start, sizeof start) == 0;
}

/* It starts with its information, and that with the list of ops, the tags or a version. */
bool meta_file_looks_like(const void *head, size_t size) {
    const uint8_t *bytes = head;
    size_t at = 1;
    while (at < size && bytes[at] >= 0x80)
        at++;
    return at + 1 < size && bytes[0] == (META_INFO << 3 | WIRE_BYTES) &&
           (bytes[at + 1] & 7) == WIRE_BYTES && bytes[at + 1] >> 3 >= 2 && bytes[at + 1] >> 3 <= 6;
}

bool saved_model_find_vocabulary(path_buffer out, const char *path) {
    static const char *const places[] = {"vocab.txt", "assets/vocab.txt", "assets.extra/vocab.txt"};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (path_beside(out, path, places[i], NULL) == THAW_OK && path_is_file(out))
            return true;
    return false;
}

/* How well a graph's tags fit a list of them with commas between. */
typedef enum { TAGS_LACKING, TAGS_AMONG_OTHERS, TAGS_EXACT } tag_fit;

static bool has_tag(proto_cursor info, const char *tag, size_t size) {
    char text[256] = "";
    memcpy(text, tag, size_min(size, sizeof text - 1));
    for (proto_field field; proto_next_of(&info, INFO_TAG, &field);)
        if (proto_equals(field.bytes, text))
            return true;
    return false;
}

static tag_fit fit_tags(proto_cursor graph_message, const char *wanted) {
    proto_cursor info = proto_get(graph_message, META_INFO).bytes;
    size_t asked = 0, present = 0;
    for (size_t size; *(wanted += strspn(wanted, ", ")); wanted += size, asked++)
        if (!has_tag(info, wanted, size = strcspn(wanted, ", ")))
            return TAGS_LACKING;
    for (proto_field field; proto_next_of(&info, INFO_TAG, &field);)
        present++;
    return present == asked ? TAGS_EXACT : TAGS_AMONG_OTHERS;
}

static thaw_status refuse_tags(proto_cursor saved, const char *wanted, thaw_error *err) {
    arena memory = {0};
    if (wanted)
        error_set(err, THAW_ERROR_DATA, "%s has not just one graph with the tags \"%s\"",
                  saved.source->name, wanted);
    else
        error_set(err, THAW_ERROR_DATA, "%s has several graphs", saved.source->name);
    error_append(err, "; choose with --tags from");
    for (proto_field field, tag; proto_next_of(&saved, SAVED_META_GRAPH, &field);) {
        proto_cursor info = proto_get(field.bytes, META_INFO).bytes;
        error_append(err, " \"");
        for (size_t i = 0; proto_next_of(&info, INFO_TAG, &tag); i++)
            error_append(err, "%s%s", i ? "," : "", proto_text(tag.bytes, &memory));
        error_append(err, "\"");
    }
    arena_free(&memory);
    return THAW_ERROR_DATA;
}

/* Unasked, the graph for serving is taken, or else the only one. */
static thaw_status choose_graph(proto_cursor *out, proto_cursor saved, const char *wanted,
                                thaw_error *err) {
    tag_fit best = TAGS_LACKING;
    size_t equals = 0;
    proto_field field;
    for (proto_cursor rest = saved; proto_next_of(&rest, SAVED_META_GRAPH, &field);) {
        tag_fit fit = fit_tags(field.bytes, wanted ? wanted : "serve");
        if (fit < best)
            continue;
        equals = fit == best ? equals + 1 : 1;
        best = fit;
        *out = field.bytes;
    }
    TRY(saved.source->status);
    if (equals == 0)
        return FAIL(err, THAW_ERROR_MODEL, "%s holds no graph", saved.source->name);
    return equals == 1 && !(wanted && best == TAGS_LACKING) ? THAW_OK
                                                            : refuse_tags(saved, wanted, err);
}

static thaw_status open_variables(checkpoint **out, thaw_model *m, const char *path,
                                  thaw_error *err) {
    path_buffer given, prefix;
    *out = NULL;
    TRY(path_beside(given, path, "variables/variables", err));
    return checkpoint_find_prefix(prefix, given) ? checkpoint_open(out, m, prefix, err) : THAW_OK;
}

static thaw_status import_message(thaw_model *m, proto_cursor saved, const char *path,
                                  const import_options *options, thaw_error *err) {
    path_buffer assets;
    checkpoint *variables;
    meta_graph g = {.model = m, .assets = assets, .err = err};
    TRY(choose_graph(&g.message, saved, options->tags, err));
    TRY(path_beside(assets, path, "assets", err));
    TRY(open_variables(&variables, m, path, err));
    g.variables = variables;
    thaw_status status = meta_graph_import(&g);
    checkpoint_free(variables);
    m->format = "TensorFlow SavedModel";
    m->may_repeat_weights = true;
    if (status == THAW_OK && m->graph.nodes.count == 0)
        report_notice(options->reporter,
                      "%s has no signatures, so there is nothing to run; save it again with "
                      "tf.saved_model.save(..., signatures=...)",
                      path);
    return status;
}

/* A vocab.txt may be any table's, so one that is not WordPiece's is passed over. */
static thaw_status add_tokenizer(thaw_model *m, const char *path, const import_options *options,
                                 thaw_error *err) {
    path_buffer vocabulary;
    thaw_error own;
    if (options->skip_tokenizer || !saved_model_find_vocabulary(vocabulary, path))
        return THAW_OK;
    tokenizer_options how = {m->meter, options->casing, options->reporter, options->vocab_encoding};
    thaw_status status = tokenizer_load(&m->text.tokenizer, vocabulary, &how, &own);
    return status == THAW_ERROR_MEMORY ? FAIL(err, status, "%s", own.message) : THAW_OK;
}

/* A cursor on the file's message. One in text form is first turned into `binary`. */
static thaw_status open_message(proto_cursor *out, proto_source *source, buffer *binary,
                                thaw_model *m, const char *path, thaw_error *err) {
    const file *f;
    pbtxt_kind kind = pbtxt_identify(path);
    TRY(kind == PBTXT_NONE ? model_open_file(&f, m, path, err)
                           : pbtxt_read(binary, path, kind, err));
    *out = kind == PBTXT_NONE ? proto_open_file(source, f, err)
                              : proto_open_memory(source, binary->data, binary->size, path, err);
    return THAW_OK;
}

thaw_status saved_model_import(thaw_model *m, const char *path, const import_options *options,
                               thaw_error *err) {
    proto_source source;
    proto_cursor saved;
    buffer binary = {0};
    thaw_status status = open_message(&saved, &source, &binary, m, path, err);
    if (status == THAW_OK)
        status = import_message(m, saved, path, options, err);
    buffer_free(&binary);
    TRY(status);
    TRY(extras_read(m, path, err));
    return add_tokenizer(m, path, options, err);
}

thaw_status meta_file_import(thaw_model *m, const char *path, const checkpoint *variables,
                             thaw_error *err) {
    proto_source source;
    path_buffer folder;
    buffer binary = {0};
    meta_graph g = {m, .variables = variables, .assets = folder, .is_for_training = true,
                    .err = err};
    TRY(path_beside(folder, path, ".", err));
    thaw_status status = open_message(&g.message, &source, &binary, m, path, err);
    if (status == THAW_OK)
        status = meta_graph_import(&g);
    buffer_free(&binary);
    return status;
}
