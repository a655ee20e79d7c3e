/* The options of training: their ranges, their defaults, and the learning rate that they give. */
#ifndef THAW_TRAIN_LOOP_RECIPE_H
#define THAW_TRAIN_LOOP_RECIPE_H

#include "model/model.h"

/* Where training cuts an encoder's texts, unless the user or the model has chosen a length. */
enum { RECIPE_MAX_TOKENS = 128 };

thaw_status recipe_check_compile(const thaw_compile_options *o, thaw_error *err);
thaw_status recipe_check_fit(const thaw_fit_options *o, thaw_error *err);

/* These put a default in each field that leaves the choice to thaw, `dropout` aside: BERT's usual
 * recipe for an encoder, and otherwise the model's own or Keras's. */
void recipe_settle_compile(thaw_compile_options *o, const training_hints *hints, bool is_encoder);
void recipe_settle_fit(thaw_fit_options *o, size_t examples, bool is_encoder);

/* The rest take settled options. */

size_t recipe_step_size(const thaw_fit_options *o);

/* For the step that follows `done` others. */
double recipe_rate(const thaw_compile_options *compile, const thaw_fit_options *fit, uint64_t done);

/* Appends a JSON member, and a comma, for each option that bears on the weights. */
void recipe_describe(buffer *out, const thaw_compile_options *compile, const thaw_fit_options *fit);

#endif
