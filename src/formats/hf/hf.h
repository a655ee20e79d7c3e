/* Hugging Face folders of BERT and DistilBERT, with or without sentence-transformers' modules. */
#ifndef THAW_FORMATS_HF_H
#define THAW_FORMATS_HF_H

#include "formats/formats.h"

/* Whether the folder has a config.json or a modules.json. */
bool hf_is_folder(const char *folder);

/* Whether it also has weights in a file that transformers names and thaw reads. */
bool hf_has_weights(const char *folder);

thaw_status hf_import(thaw_model *m, const char *folder, const import_options *options,
                      thaw_error *err);

/* The tokenizer that hf_import() would give the model. Needs neither config nor weights. */
thaw_status hf_load_tokenizer(thaw_tokenizer **out, const char *folder,
                              const import_options *options, thaw_error *err);

#endif
