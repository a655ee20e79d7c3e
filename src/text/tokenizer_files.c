/* Finding and reading a tokenizer's files. */
#include <libgen.h>

#include "base/checked.h"
#include "base/path.h"
#include "text/text_file.h"
#include "text/tokenizer_draft.h"

enum { CONFIG, SPECIAL, ADDED, MODEL_CONFIG, NEIGHBOURS };

bool tokenizer_in_folder(const char *folder) {
    return folder_has_file(folder, "tokenizer.json") || folder_has_file(folder, "vocab.txt");
}

static thaw_status fail_without_vocabulary(const char *folder, thaw_error *err) {
    static const char *const others[][2] = {{"merges.txt", "BPE"},
                                            {"spiece.model", "SentencePiece"},
                                            {"sentencepiece.bpe.model", "SentencePiece"},
                                            {"tokenizer.model", "SentencePiece"}};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (folder_has_file(folder, others[i][0]))
            return FAIL(err, THAW_ERROR_UNSUPPORTED,
                        "%s: the tokenizer is %s (%s), and thaw has only WordPiece", folder,
                        others[i][1], others[i][0]);
    return FAIL(err, THAW_ERROR_NOT_FOUND, "%s: there is no tokenizer.json or vocab.txt", folder);
}

static thaw_status find_vocabulary(path_buffer out, const char *path, thaw_error *err) {
    if (!path_is_folder(path))
        return path_format(out, err, "%s", path);
    if (!tokenizer_in_folder(path))
        return fail_without_vocabulary(path, err);
    bool has_json = folder_has_file(path, "tokenizer.json");
    return path_inside(out, path, has_json ? "tokenizer.json" : "vocab.txt", err);
}

static thaw_status read_object(json_object **out, const char *folder, const char *name,
                               thaw_error *err) {
    if (!folder_has_file(folder, name))
        return THAW_OK;
    path_buffer path;
    TRY(path_inside(path, folder, name, err));
    TRY(json_read_file(out, path, THAW_ERROR_MODEL, err));
    if (!json_object_is_type(*out, json_type_object))
        return FAIL(err, THAW_ERROR_MODEL, "%s: not a JSON object", path);
    return THAW_OK;
}

static thaw_status read_neighbours(json_object *out[NEIGHBOURS], const char *path,
                                   thaw_error *err) {
    path_buffer copy;
    TRY(path_format(copy, err, "%s", path));
    const char *folder = dirname(copy);
    TRY(read_object(&out[CONFIG], folder, "tokenizer_config.json", err));
    TRY(read_object(&out[SPECIAL], folder, "special_tokens_map.json", err));
    TRY(read_object(&out[ADDED], folder, "added_tokens.json", err));
    /* Any program may have a config.json, so one that cannot be read is not the tokenizer's. */
    (void)read_object(&out[MODEL_CONFIG], folder, "config.json", NULL);
    return THAW_OK;
}

/* No word ends in a space, so one that does is the editor's. A token may be only a space. */
static size_t token_size(const line_reader *r) {
    size_t size = r->size;
    while (size > 0 && (r->line[size - 1] == ' ' || r->line[size - 1] == '\t'))
        size--;
    return size > 0 ? size : r->size;
}

/* A line is a token, and its id is its place. */
static thaw_status read_lines(tokenizer_draft *d, const buffer *text,
                              const tokenizer_settings *settings, thaw_error *err) {
    line_reader r = {.rest = text->data};
    while (next_line(&r))
        continue;
    TRY(vocabulary_reserve(&d->t->pieces, &d->t->memory, r.number, text->size, err));
    for (r = (line_reader){.rest = text->data}; next_line(&r);)
        vocabulary_put(&d->t->pieces, r.line, token_size(&r), (int32_t)r.number - 1);
    return draft_apply_settings(d, settings, err);
}

static thaw_status read_json(tokenizer_draft *d, const char *json, size_t size,
                             tokenizer_settings settings, thaw_error *err) {
    json_object *root;
    vocabulary_json vocab;
    TRY(parse_around_vocabulary(&root, &vocab, json, size, err));
    if (!settings.config)
        settings.config = stored_config(root);
    thaw_status status = draft_read_json(d, root, &vocab, err);
    if (status == THAW_OK)
        status = draft_apply_settings(d, &settings, err);
    json_object_put(root);
    return status;
}

static bool looks_like_json(const char *text) {
    text = skip_blanks(text);
    return *text == '{' && (*skip_blanks(text + 1) == '"' || *skip_blanks(text + 1) == '}');
}

static thaw_status make_from_text(thaw_tokenizer **out, const buffer *text, bool is_json,
                                  const tokenizer_settings *settings,
                                  const tokenizer_options *options, thaw_error *err) {
    tokenizer_draft d;
    TRY(draft_start(&d, options->meter, err));
    thaw_status status = is_json ? read_json(&d, text->data, text->size, *settings, err)
                                 : read_lines(&d, text, settings, err);
    return draft_finish(out, &d, status, options, err);
}

thaw_status tokenizer_load(thaw_tokenizer **out, const char *path, const tokenizer_options *options,
                           thaw_error *err) {
    *out = NULL;
    path_buffer source;
    TRY(find_vocabulary(source, path, err));
    buffer text = {0};
    json_object *files[NEIGHBOURS] = {0};
    thaw_status status = text_file_read(&text, source, options->encoding, "--encoding vocab=", err);
    if (status == THAW_OK)
        status = read_neighbours(files, source, err);
    if (status == THAW_OK) {
        tokenizer_settings settings = {files[CONFIG], files[SPECIAL], files[ADDED],
                                       files[MODEL_CONFIG]};
        bool is_json = path_ends_with(source, ".json") || looks_like_json(text.data);
        status =
            error_at(make_from_text(out, &text, is_json, &settings, options, err), err, source);
    }
    for (size_t i = 0; i < NEIGHBOURS; i++)
        json_object_put(files[i]);
    buffer_free(&text);
    return status;
}

thaw_status tokenizer_parse(thaw_tokenizer **out, const char *json, size_t size,
                            const tokenizer_options *options, thaw_error *err) {
    *out = NULL;
    tokenizer_draft d;
    TRY(draft_start(&d, options->meter, err));
    thaw_status status = read_json(&d, json, size, (tokenizer_settings){0}, err);
    return draft_finish(out, &d, status, options, err);
}
