/* WordPiece, as the fast BERT tokenizer of `transformers` does it. A tokenizer never changes. */
#ifndef THAW_TEXT_TOKENIZER_H
#define THAW_TEXT_TOKENIZER_H

#include <thaw/tokenizer.h>

#include "base/buffer.h"
#include "base/meter.h"
#include "base/reporter.h"

typedef struct tokenizer_options {
    meter *meter;
    thaw_casing casing;
    const reporter *reporter; /* Hears of settings that had to be inferred. */
    const char *encoding;     /* Of the vocabulary's file; NULL for UTF-8. */
} tokenizer_options;

bool tokenizer_in_folder(const char *folder);

/* Reads a folder with tokenizer.json or vocab.txt and their settings, or one such file. */
thaw_status tokenizer_load(thaw_tokenizer **out, const char *path, const tokenizer_options *options,
                           thaw_error *err);

/* The tokenizer as the text of a tokenizer.json, always the same bytes; and back. */
void tokenizer_serialize(buffer *out, const thaw_tokenizer *t);
thaw_status tokenizer_parse(thaw_tokenizer **out, const char *json, size_t size,
                            const tokenizer_options *options, thaw_error *err);

/* The texts of a vocab.txt, and of a tokenizer_config.json for a class such as "Bert". */
void tokenizer_write_vocabulary(buffer *out, const thaw_tokenizer *t);
void tokenizer_write_settings(buffer *out, const thaw_tokenizer *t, const char *class_prefix,
                              int64_t max_tokens);

void tokenizer_free(thaw_tokenizer *t);

/* One more than the largest id. */
size_t tokenizer_size(const thaw_tokenizer *t);

/* The id that pads a row. */
int32_t tokenizer_pad_id(const thaw_tokenizer *t);

/* The `model_max_length` of the tokenizer's settings, or 0. */
int tokenizer_max_tokens(const thaw_tokenizer *t);

#endif
