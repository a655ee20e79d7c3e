/* What the files of the importer of BERT checkpoints share. */
#ifndef THAW_FORMATS_BERT_CHECKPOINT_IMPORTER_H
#define THAW_FORMATS_BERT_CHECKPOINT_IMPORTER_H

#include "formats/bert_checkpoint/bert_checkpoint.h"
#include "formats/hf/importer.h"

typedef struct checkpoint_importer {
    bert_importer bert;
    const checkpoint *source;
    const import_options *options;
    const char *prefix;
    path_buffer folder;
    hf_config own, base; /* Either may be zeroed; a base that is a graph has only `bert`. */
    bool settled;        /* It is to be built from its names. */
} checkpoint_importer;

/* Neither settles anything if the names are not of its kind. */
thaw_status import_google_bert(checkpoint_importer *im, thaw_error *err);
thaw_status import_keras_bert(checkpoint_importer *im, thaw_error *err);

/* ---- settings.c ---- */

/* Starts the config from the weights' shapes. False if they are no encoder by the importer's names.
 */
bool measure_encoder(bert_importer *im);

/* Completes it from the config beside the checkpoint, and from the base. Fails if these disagree
 * with it, or leave the number of heads unknown. */
thaw_status settle_config(checkpoint_importer *im, thaw_error *err);

/* The first of those configs that was read, or NULL. */
const hf_config *stated_config(const checkpoint_importer *im);

/* Builds the model, with the labels of a config that has as many as the head. */
thaw_status build_checkpoint(checkpoint_importer *im, bert_head head, thaw_error *err);

/* ---- base.c ---- */

/* Reads the config in a folder, if it has one. */
thaw_status read_folder_config(hf_config *out, const char *folder, const reporter *to,
                               thaw_error *err);

/* Reads what the model at `path` says of its encoder, in its config or else in its graph. */
thaw_status read_base_config(hf_config *out, const char *path, const reporter *to, thaw_error *err);

/* ---- training_graph.c ---- */

typedef enum head_input { FED_UNSEEN, FED_POOLED, FED_TOKENS, FED_OTHERWISE } head_input;

/* What only the graph tells of a model made with Google's modeling.py; zero if it does not. */
typedef struct graph_facts {
    int64_t heads;
    const bert_activation *activation;
    head_input head;   /* What output_weights is applied to, and its bias then added. */
    score_kind scores; /* What follows that. */
} graph_facts;

/* Reads PREFIX.meta, or else graph.pbtxt, if either is there. `head` is the name of the head's
 * matrix, or NULL. The width and the number of layers must be in the config. */
thaw_status read_graph_facts(graph_facts *out, const checkpoint_importer *im, const char *head,
                             thaw_error *err);

#endif
