/* One-layer Hugging Face folders with weights of zeros, made up piece by piece. */
#ifndef THAW_TESTS_TINY_FOLDER_H
#define THAW_TESTS_TINY_FOLDER_H

#include "formats/hf/hf.h"
#include "ops/ops.h"
#include "support/support.h"

enum { WORDS = 7, POSITIONS = 16, WIDTH = 4, INNER = 6 };

typedef struct tiny_folder {
    const char *name;
    weight weights[64]; /* Those not yet written. */
    size_t count;
    thaw_dtype dtype;
    bool old_names;
    arena names;
    thaw_model *model; /* From the last tiny_open(). */
    buffer notices;
} tiny_folder;

tiny_folder tiny_start(const char *name);
void tiny_end(tiny_folder *t);

void tiny_weight(tiny_folder *t, const char *module, const char *part, shape s);
void tiny_linear(tiny_folder *t, const char *module, int64_t in, int64_t out);
void tiny_norm(tiny_folder *t, const char *module);
void tiny_bert(tiny_folder *t, const char *prefix, bool pooler);
void tiny_distilbert(tiny_folder *t, const char *prefix);

/* Writes the weights that were added since the last call. */
void tiny_save(tiny_folder *t, const char *file_name);
void tiny_text(tiny_folder *t, const char *file_name, const char *text);

/* A config that fits both families. `more` is one or more members, which override the others. */
void tiny_config(tiny_folder *t, const char *file_name, const char *more);

thaw_status tiny_open(tiny_folder *t);

/* Each of the ports, as "name[?, 4] ". */
const char *tiny_ports(tiny_folder *t, const port_list *ports);

#define assert_outputs(t, text)                                                                    \
    assert_string_equal(tiny_ports((t), &model_signature((t)->model)->outputs), (text))

size_t tiny_count_ops(const tiny_folder *t, const op_def *op);

#endif
