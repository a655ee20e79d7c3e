/* The families of models that thaw builds, and what a config.json says of one. */
#ifndef THAW_FORMATS_HF_CONFIG_H
#define THAW_FORMATS_HF_CONFIG_H

#include "base/json.h"
#include "base/path.h"
#include "formats/bert/config.h"
#include "formats/bert/names.h"
#include "model/anatomy/anatomy.h"

#define GOOGLE_CONFIG "bert_config.json"

/* Google's "gelu" is either form. thaw adds this key to such a config to say which it means. */
#define GOOGLE_TANH_GELU "gelu_approximate"

#define BERT_DEVIATION_KEY "initializer_range"

/* All that sets one family apart. A NULL key is a setting that it does not have. */
typedef struct hf_family {
    const char *model_type;
    const char *class_prefix;
    const bert_names *names;
    struct {
        const char *key;
        int64_t usual;
    } sizes[BERT_SIZES];
    const char *activation_key, *epsilon_key;
    /* Dropout. A classifier's usual rate is 0 where it is that of the hidden states. */
    const char *hidden_dropout_key, *attention_dropout_key;
    const char *classifier_dropout_key, *tagger_dropout_key;
    double usual_classifier_dropout;
} hf_family;

enum { HF_BERT, HF_DISTILBERT, HF_FAMILIES };

extern const hf_family hf_families[HF_FAMILIES];

/* DistilBERT if its classes can hold the encoder, and otherwise BERT. */
const hf_family *hf_family_of(const anatomy_encoder *e, bool has_pooler);

/* A file that holds one JSON object. */
typedef struct hf_settings {
    json_object *root; /* NULL for an optional file that is not there. */
    path_buffer path;
} hf_settings;

/* Release `root` whatever the outcome. */
thaw_status hf_settings_read(hf_settings *out, const char *folder, const char *name, bool required,
                             thaw_error *err);

/* A whole number from 1 up. Leaves `*out` alone if the key is absent or null. */
thaw_status hf_settings_size(int64_t *out, const hf_settings *s, const char *key, thaw_error *err);

/* The same for true or false. */
thaw_status hf_settings_flag(bool *out, const hf_settings *s, const char *key, thaw_error *err);

/* A setting that changes what a model computes, unless it is absent, null, false or empty, or has
 * the one text that thaw follows. */
typedef struct hf_limit {
    const char *key, *followed;
} hf_limit;

thaw_status hf_settings_check(const hf_settings *s, const hf_limit *limits, size_t count,
                              thaw_error *err);

typedef struct hf_config {
    hf_settings file;
    const hf_family *family;
    const char *architecture; /* Or NULL. */
    bert_config bert;
} hf_config;

/* Whether the folder's config.json is a transformer's: any program may have a file of that name. */
bool hf_has_config(const char *folder);

/* Release `file.root` whatever the outcome. */
thaw_status hf_config_read(hf_config *out, const char *folder, const reporter *to, thaw_error *err);

/* The same for Google's config, from which that of transformers' BERT grew. A size that it does not
 * state is left unknown. */
thaw_status hf_config_read_google(hf_config *out, const char *folder, thaw_error *err);

#endif
