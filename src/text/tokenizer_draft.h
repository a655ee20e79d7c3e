/* A tokenizer while its files are read: first the vocabulary, from vocab.txt or tokenizer.json;
 * then the settings; then draft_finish(). Errors leave it to the caller to name the file. */
#ifndef THAW_TEXT_TOKENIZER_DRAFT_H
#define THAW_TEXT_TOKENIZER_DRAFT_H

#include "base/json.h"
#include "base/name_table.h"
#include "text/vocabulary_json.h"
#include "text/wordpiece.h"

typedef struct tokenizer_draft {
    thaw_tokenizer *t;
    VEC(added_token) added;
    name_table added_places;
    int32_t next_id; /* For an added token that is not in the vocabulary. */
    bool from_json;  /* Then the unknown token, [CLS] and [SEP] are already settled. */
    bool casing_stated;
} tokenizer_draft;

/* The files beside the vocabulary. Each is an object, or NULL. */
typedef struct tokenizer_settings {
    const json_object *config;       /* tokenizer_config.json */
    const json_object *special;      /* special_tokens_map.json */
    const json_object *added;        /* added_tokens.json */
    const json_object *model_config; /* config.json */
} tokenizer_settings;

/* tokenizer.c */

thaw_status draft_start(tokenizer_draft *d, meter *m, thaw_error *err);

/* Copies the token and gives it its id. One that is there already keeps its id, and also its
 * flags unless `replace`. */
thaw_status draft_add_token(tokenizer_draft *d, added_token token, bool replace, thaw_error *err);

/* The id of an added token, or NO_TOKEN. */
int32_t draft_added_id(const tokenizer_draft *d, const char *content);

/* Frees the draft. If `status`, the outcome of the reading, is THAW_OK, it makes the tokenizer.
 * Returns the outcome of the whole. */
thaw_status draft_finish(thaw_tokenizer **out, tokenizer_draft *d, thaw_status status,
                         const tokenizer_options *options, thaw_error *err);

/* tokenizer_json.c */

thaw_status draft_read_json(tokenizer_draft *d, const json_object *root,
                            const vocabulary_json *vocab, thaw_error *err);

/* The settings that tokenizer_serialize() left in `root`, or NULL. */
const json_object *stored_config(const json_object *root);

/* A token given as a string, or as an object with flags. Its content is NULL if it is neither. */
added_token added_token_from_json(json_object *value, bool special);

/* tokenizer_settings.c */

thaw_status draft_apply_settings(tokenizer_draft *d, const tokenizer_settings *settings,
                                 thaw_error *err);

#endif
