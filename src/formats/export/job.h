/* What the exporters share: the folder that they write to. */
#ifndef THAW_FORMATS_EXPORT_JOB_H
#define THAW_FORMATS_EXPORT_JOB_H

#include "base/path.h"
#include "formats/checkpoint/writer.h"
#include "model/anatomy/anatomy.h"

typedef struct export_job {
    const thaw_model *model;
    const reporter *reporter;
    path_buffer folder;
    output_set files;
    arena memory;
} export_job;

/* In all of these, a `name` is inside the folder. None touches a file that the model came from. */
thaw_status export_open(output_file **out, export_job *j, const char *name, thaw_error *err);

/* Adds a whole file, and frees `text`. */
thaw_status export_put(export_job *j, const char *name, buffer *text, thaw_error *err);

thaw_status export_put_bundle(export_job *j, const char *name, checkpoint_item *items, size_t count,
                              thaw_error *err);

/* For a file that is not written, but would be read as part of what is. It counts as replaced. */
thaw_status export_displace(export_job *j, const char *name, thaw_error *err);

/* For files with fixed names: fails if the folder is where a source of several files lies. */
thaw_status export_check_folder(const export_job *j, thaw_error *err);

/* vocab.txt and tokenizer_config.json, in `folder`, which is "" or ends in a slash. */
thaw_status export_put_vocabulary(export_job *j, const char *folder, const char *class_prefix,
                                  int64_t max_tokens, thaw_error *err);

/* Tells of the model's outputs that a graph made for text does not have. */
void export_report_left_out(const export_job *j, const fused_model *f);

/* ---- a file each ---- */

thaw_status export_transformers(export_job *j, thaw_error *err);
thaw_status export_checkpoint(export_job *j, const char *name, thaw_error *err);
thaw_status export_saved_model(export_job *j, thaw_error *err);

/* The modules of sentence-transformers, or none if the model has no sentence vector. */
thaw_status export_sentence_modules(export_job *j, const anatomy *bert, int64_t max_tokens,
                                    thaw_error *err);

#endif
