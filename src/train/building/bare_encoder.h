/* An encoder without its heads, as the start of a new model. Its graph stays the source's own, so
 * its weights keep their names; the passes only show where to cut it. */
#ifndef THAW_TRAIN_BUILDING_BARE_ENCODER_H
#define THAW_TRAIN_BUILDING_BARE_ENCODER_H

#include "formats/hf/config.h"

typedef struct bare_encoder {
    thaw_model *model; /* With no outputs, task or labels. */
    builder b;         /* On its graph. */
    const hf_family *family;
    int64_t width;
    value *states;     /* float32 [batch, tokens, width]. */
    value *ids, *mask; /* [batch, tokens]. The mask may be NULL. */
    value *pooled;     /* float32 [batch, width]; NULL if there is no pooler, or none was wanted. */
} bare_encoder;

/* On success, add to `out` through its builder, without moving it, and then finish it. */
thaw_status bare_encoder_cut(bare_encoder *out, thaw_model *m, bool wants_pooler, thaw_error *err);

/* The vector that stands for a whole text: the pooler's, or else the first token's. */
value *bare_encoder_text_vector(bare_encoder *e);

/* Gives the model, with that one output; or releases it, if the builder has failed. */
thaw_status bare_encoder_finish(thaw_model **out, bare_encoder *e, const char *name, value *output);

#endif
