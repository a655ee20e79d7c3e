/* Building a BERT from its weights' names, whatever kind of file they are in.
 *
 * Whatever builds reports to the builder and goes on after a failure, so that one walk over the
 * model finds every weight that is missing. A `module` lasts as long as the model. */
#ifndef THAW_FORMATS_BERT_IMPORTER_H
#define THAW_FORMATS_BERT_IMPORTER_H

#include "formats/bert/config.h"
#include "formats/bert/names.h"

typedef struct bert_weight {
    const weight *stored;
    const char *key; /* What it is looked up by. */
    value *constant; /* Once it is in the graph. */
    bool expected;   /* Used, or known to be of no use. */
} bert_weight;

/* Names for one message: as many as fit, and how many there are. */
typedef struct name_list {
    buffer text;
    size_t shown, count;
} name_list;

typedef struct bert_importer {
    thaw_model *model;
    const reporter *reporter;
    builder b;
    bert_names names;
    bert_config config;
    VEC(bert_weight) weights;
    name_table places; /* From keys to indices into `weights`. */
    name_list missing;
} bert_importer;

/* ---- weights.c ---- */

/* The importer must not move afterwards. */
void bert_start(bert_importer *im, thaw_model *m, const reporter *to, thaw_error *err);
void bert_finish(bert_importer *im);

/* Offers one of the model's weights under `key`, which is borrowed. */
thaw_status bert_add(bert_importer *im, const weight *w, const char *key, thaw_error *err);

/* The same for the name of a Keras variable, whose outer scopes may be anything. */
thaw_status bert_add_variable(bert_importer *im, const weight *w, const char *name,
                              thaw_error *err);

/* A name in the model's memory; "" if there is no room, which the builder is told. */
#define BERT_NAME(im, ...) bert_keep_name((im), arena_printf(&(im)->model->memory, __VA_ARGS__))
const char *bert_keep_name(bert_importer *im, const char *name);

/* The full names of one of the encoder's modules, and of one in a layer. */
const char *bert_module(bert_importer *im, const char *name);
const char *bert_layer_module(bert_importer *im, int64_t layer, const char *name);

/* The weight, or NULL. `module` may be NULL. */
bert_weight *bert_find(bert_importer *im, const char *module, bert_part part);

/* Whether a matrix is stored as [in, out]. */
bool bert_is_kernel(const bert_weight *w);

/* The weight as float32, which must be there and have that shape, or have it but for an axis that
 * is split by attention head. */
value *bert_constant(bert_importer *im, const char *module, bert_part part, shape wanted);

/* Keep weights from being reported as unused: one, or all with `text` in their keys. */
void bert_pass_over(bert_importer *im, const char *module, bert_part part);
void bert_pass_over_all(bert_importer *im, const char *text);

/* Ends the building: fails for missing weights, with `advice`, or with the builder. */
thaw_status bert_check_built(bert_importer *im, const char *what, const char *advice,
                             thaw_error *err);

void bert_report_unused(const bert_importer *im);

/* ---- encoder.c ---- */

typedef struct bert_encoding {
    value *states;
    value *mask;   /* float32. */
    value *pooled; /* NULL where there is no pooler. */
} bert_encoding;

/* Adds the inputs to the signature. Unless `needs_pooler`, the pooler's weights may be absent. */
bert_encoding bert_build_encoder(bert_importer *im, bool needs_pooler);

value *bert_linear(bert_importer *im, const char *module, value *x, int64_t in, int64_t out);
value *bert_layer_norm(bert_importer *im, const char *module, value *x);

/* Adds an output to the signature, and gives it that name in the graph unless it has one. */
void bert_add_output(bert_importer *im, const char *name, value *v);

/* ---- heads.c ---- */

typedef enum bert_head {
    BERT_BARE,
    BERT_CLASSIFIER,
    BERT_TAGGER,
    BERT_ANSWERER,
    BERT_FILLER,
    BERT_PRETRAINING,
    BERT_HEAD_KINDS
} bert_head;

/* Builds the encoder with that head, and sets the model's task. Leaves the number of labels, or 0,
 * in the config. */
void bert_build(bert_importer *im, bert_head head);

#endif
