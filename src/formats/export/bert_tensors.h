/* A BERT's weights, named and laid out as `transformers` or Google's code has them. */
#ifndef THAW_FORMATS_EXPORT_BERT_TENSORS_H
#define THAW_FORMATS_EXPORT_BERT_TENSORS_H

#include "formats/export/job.h"
#include "formats/hf/config.h"
#include "graph/weight_view.h"

/* Set the first two fields. A failure sticks, and whatever writes the list reports it. */
typedef struct tensor_list {
    export_job *job;
    const bert_names *names;
    weight_view *views; /* In the job's memory. */
    size_t count, capacity;
    bool failed;
} tensor_list;

/* A name in the job's memory. */
#define TENSOR_NAME(l, ...) tensor_list_keep((l), arena_printf(&(l)->job->memory, __VA_ARGS__))
const char *tensor_list_keep(tensor_list *l, const char *name);

/* A part that the source lacks is written as what changes nothing: zeros, or for a scale ones. */
void tensor_list_add_dense(tensor_list *l, const char *module, const anatomy_dense *d);

/* `scope` comes before the names. */
void tensor_list_add_encoder(tensor_list *l, const char *scope, const anatomy_encoder *e);
void tensor_list_add_pooler(tensor_list *l, const char *scope, const anatomy_dense *pooler);

/* All but the pooler. */
void tensor_list_add_heads(tensor_list *l, const anatomy *bert);

thaw_status tensor_list_write_safetensors(tensor_list *l, const char *name, thaw_error *err);
thaw_status tensor_list_write_bundle(tensor_list *l, const char *name, thaw_error *err);

/* Appends the members of a config's JSON object, with no comma after the last: the sizes, the
 * activation under the name `function`, and epsilon. */
void bert_put_config(buffer *out, const hf_family *f, const anatomy_encoder *e,
                     const char *function);

/* Appends, each after a comma, what the source said of training. */
void bert_put_recipe(buffer *out, const hf_family *f, const anatomy_heads *h,
                     const training_hints *hints);

/* Adds the labels, ends the object, and writes the file. Frees `out`. */
thaw_status bert_finish_config(export_job *j, const char *name, buffer *out, const anatomy_heads *h,
                               thaw_error *err);

/* As `transformers` names it, or as PyTorch does its class; NULL if it has no such name. */
const char *bert_activation_name(anatomy_activation f, bool of_torch);

/* Whether the head for masked words scores them by the table of words itself. */
bool bert_ties_words(const anatomy *bert);

/* The length that the source cuts text to. */
int64_t bert_max_tokens(const anatomy *bert, const thaw_model *m);

#endif
