/* What the files of the Hugging Face importer share.
 *
 * Whatever builds reports to the builder and goes on after a failure, so that one walk over the
 * model finds every weight that is missing. A `module` is PyTorch's dotted name for a layer, and
 * lasts as long as the model; a `part` is its "weight" or its "bias". */
#ifndef THAW_FORMATS_HF_IMPORTER_H
#define THAW_FORMATS_HF_IMPORTER_H

#include "formats/formats.h"
#include "formats/hf/config.h"

typedef struct hf_weight {
    const weight *stored;
    value *constant; /* Once it is in the graph. */
    bool expected;   /* Used, or known to be of no use. */
} hf_weight;

/* Names for one message: as many as fit, and how many there are. */
typedef struct name_list {
    buffer text;
    size_t shown, count;
} name_list;

typedef struct hf_importer {
    thaw_model *model;
    const import_options *options;
    builder b;
    hf_config config;
    VEC(hf_weight) weights;
    name_table places;  /* From names to indices into `weights`. */
    const char *prefix; /* Of the encoder's names: the family's, or "". */
    name_list missing;
} hf_importer;

/* ---- weights.c ---- */

/* Lists the weights in a folder's one file or its shards, with `scope` before each name. */
thaw_status hf_list_weights(hf_importer *im, const char *folder, const char *scope,
                            thaw_error *err);

/* A name in the model's memory; "" if there is no room, which the builder is told. */
#define HF_NAME(im, ...) hf_keep_name((im), arena_printf(&(im)->model->memory, __VA_ARGS__))
const char *hf_keep_name(hf_importer *im, const char *name);

/* The weight, or NULL. Layer norms' old names, gamma and beta, are found too. */
hf_weight *hf_find(const hf_importer *im, const char *module, const char *part);

/* The weight as float32, which must be there and have that shape. */
value *hf_constant(hf_importer *im, const char *module, const char *part, shape wanted);

/* Keeps a weight, if it is there, from being reported as unused. */
void hf_pass_over(hf_importer *im, const char *module, const char *part);

/* Ends the building: fails for missing weights or with the builder, or tells of unused weights. */
thaw_status hf_account_for_weights(hf_importer *im, const char *folder, thaw_error *err);

/* ---- encoder.c ---- */

typedef struct hf_encoding {
    value *states;
    value *mask;   /* float32. */
    value *pooled; /* NULL where there is no pooler. */
    const char *word_table;
} hf_encoding;

/* Adds the inputs to the signature. Unless `needs_pooler`, the pooler's weights may be absent. */
hf_encoding hf_build_encoder(hf_importer *im, bool needs_pooler);

value *hf_linear(hf_importer *im, const char *module, value *x, int64_t in, int64_t out);
value *hf_layer_norm(hf_importer *im, const char *module, value *x);

/* Adds an output to the signature, and gives it that name in the graph unless it has one. */
void hf_add_output(hf_importer *im, const char *name, value *v);

/* ---- heads.c ---- */

/* Builds the encoder with the head that the config names or the weights show. */
void hf_build_with_head(hf_importer *im);

/* ---- labels.c ---- */

/* How many labels the config states, or else the classifier's weights show. */
int64_t hf_count_labels(hf_importer *im);
void hf_read_labels(hf_importer *im, size_t count);

/* Whether some label is of the kind B-PER. */
bool hf_labels_are_tags(const hf_config *config);

/* ---- sentence.c ---- */

/* Where a folder's transformer is, and what sentence-transformers does round it. */
typedef struct hf_layout {
    const char *folder;
    path_buffer transformer;
    json_object *modules; /* NULL for a plain `transformers` model. */
    int64_t max_tokens;   /* Or 0. */
    bool lower_case;
} hf_layout;

/* Release `modules` whatever the outcome. */
thaw_status hf_layout_read(hf_layout *out, const char *folder, thaw_error *err);

/* Builds the bare encoder and the modules after it. */
void hf_build_sentence_model(hf_importer *im, const hf_layout *layout);

#endif
