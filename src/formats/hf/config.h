/* The families of models that thaw builds, and what a config.json says of one. */
#ifndef THAW_FORMATS_HF_CONFIG_H
#define THAW_FORMATS_HF_CONFIG_H

#include "base/json.h"
#include "base/path.h"
#include "base/reporter.h"
#include "ops/build.h"

typedef enum hf_size {
    HF_WORDS,
    HF_POSITIONS,
    HF_SEGMENTS,
    HF_WIDTH,
    HF_INNER_WIDTH,
    HF_LAYERS,
    HF_HEADS,
    HF_SIZES
} hf_size;

/* All that sets one family apart. A NULL name is a part or a setting that it does not have. */
typedef struct hf_family {
    const char *model_type;
    const char *class_prefix;
    const char *weight_prefix; /* Before the encoder's names, in a model with a head. */
    struct {
        const char *key;
        int64_t usual;
    } sizes[HF_SIZES];
    const char *activation_key, *epsilon_key;
    bool mask_is_boolean; /* All but 0 counts as 1. */

    /* The encoder's modules. */
    const char *segments, *pooler, *layers;
    const char *query, *key, *value, *attention_out, *attention_norm, *expand, *contract, *out_norm;

    /* The heads' modules. */
    const char *pre_classifier, *next_sentence;
    const char *fill_transform, *fill_norm, *fill_decoder, *fill_bias;
} hf_family;

typedef struct hf_activation {
    const char *name;
    const op_def *op; /* NULL for none at all. */
    bool gates;       /* x op(x), not op(x). */
} hf_activation;

/* By the name that `transformers` gives it, or that of its torch class; NULL if it is unknown. */
const hf_activation *hf_find_activation(const char *name);
value *hf_activate(builder *b, const hf_activation *f, value *x);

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
    int64_t sizes[HF_SIZES];
    const hf_activation *activation;
    double epsilon;
} hf_config;

/* Release `file.root` whatever the outcome. */
thaw_status hf_config_read(hf_config *out, const char *folder, const reporter *to, thaw_error *err);

#endif
