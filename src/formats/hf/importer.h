/* What the files of the Hugging Face importer share. */
#ifndef THAW_FORMATS_HF_IMPORTER_H
#define THAW_FORMATS_HF_IMPORTER_H

#include "formats/bert/importer.h"
#include "formats/formats.h"
#include "formats/hf/config.h"

/* ---- weights.c ---- */

/* Lists the weights in a folder's one file or its shards, with `scope` before each name. */
thaw_status hf_list_weights(bert_importer *im, const char *folder, const char *scope,
                            thaw_error *err);

/* ---- classes.c ---- */

/* The head of the class that the config names, or else the one that the weights show. */
bert_head hf_choose_head(bert_importer *im, const hf_config *c);

/* The same for variables from TensorFlow, whose scope names the class. */
bert_head hf_head_of_variables(bert_importer *im, const hf_config *c);

/* ---- labels.c ---- */

/* How many labels id2label names, or 0. */
int64_t hf_count_labels(const hf_config *c);

/* Names the labels of the head that was built: by id2label if it has as many, or else by number. */
void hf_read_labels(bert_importer *im, const hf_config *c);

/* Whether some label is of the kind B-PER. */
bool hf_labels_are_tags(const hf_config *c);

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
void hf_build_sentence_model(bert_importer *im, const hf_layout *layout);

#endif
