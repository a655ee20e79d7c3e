/* What the engine's tests ask of any model. */
#ifndef THAW_TESTS_ENGINE_CHECKS_H
#define THAW_TESTS_ENGINE_CHECKS_H

#include "support/support.h"
#include "train/engine/engine.h"

/* Plain SGD on one thread, with the model's own dropout. */
engine_settings settings_for(const goal *g);
engine *start_engine(thaw_model *m, const engine_settings *settings);

/* The batch's mean loss. It leaves no gradients. */
double loss_of(engine *e, const batch *b, uint64_t seed);

/* NULL if the weight of that name does not train. */
const parameter *find_parameter(const engine *e, const char *name);
const float *find_gradient(const engine *e, const char *name);

/* Holds each parameter's gradient to the loss's slope, along it and along a random direction. */
void assert_gradients_match_differences(engine *e, const batch *b);

/* The engines must have the same parameters. A `tolerance` is relative to the largest element. */
void assert_same_gradients(const engine *a, const engine *b, double tolerance);

void assert_near(double got, double wanted, double tolerance);

#endif
