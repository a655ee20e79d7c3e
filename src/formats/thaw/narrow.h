/* Storing a model in bf16 or int8: which of its weights are narrowed, and writing them. */
#ifndef THAW_FORMATS_NATIVE_NARROW_H
#define THAW_FORMATS_NATIVE_NARROW_H

#include "base/output_file.h"
#include "model/model.h"

typedef struct narrow_weight {
    const weight *source;
    size_t index;         /* In the plan's list. */
    weight_coding coding; /* Zero until a use narrows it. */
    shape scales_shape;   /* That of the source, with 1 for each axis that a scale spans. */
    bool stays_exact;
} narrow_weight;

/* A zeroed one narrows nothing. */
typedef struct narrow_plan {
    arena memory;
    VEC(narrow_weight *) weights; /* Those of the model's constants. */
    name_table index;             /* From a source's address. */
} narrow_plan;

/* Chooses the weights that a run in the model's precision narrows wherever it uses them, and reads
 * them for their scales. Free the plan whatever the outcome. */
thaw_status narrow_plan_make(narrow_plan *plan, const thaw_model *m, thaw_error *err);
void narrow_plan_free(narrow_plan *plan);

/* NULL for a weight that is stored as it is. */
const narrow_weight *narrow_plan_find(const narrow_plan *plan, const weight *w);

/* As safetensors_write_tensor(). */
thaw_status narrow_write(uint32_t *checksum, output_file *out, const narrow_weight *w,
                         thaw_error *err);

/* The channels of a weight whose scales have that shape. False unless the scales have the weight's
 * sizes on a run of neighbouring axes, and 1 on the others. */
bool narrow_channels(channel_layout *out, const shape *of_weight, const shape *of_scales);

#endif
