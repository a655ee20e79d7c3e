/* Opening fixtures, reading their weights, and layers as plain loops. */
#ifndef THAW_TESTS_HEADS_HARNESS_H
#define THAW_TESTS_HEADS_HARNESS_H

#include <thaw/thaw.h>

#include "model/model.h"
#include "support/support.h"

enum { MOST_NUMBERS = 2048 };

typedef struct numbers {
    size_t count;
    float items[MOST_NUMBERS];
} numbers;

/* A text model under FIXTURES, with what it lacks for text. */
thaw_model *open_fixture(const char *name, thaw_pooling pooling);

/* Saves the model, releases it, and opens the file. */
thaw_model *reopen(thaw_model *m);

/* NULL if there is none. */
const weight *find_weight(const thaw_model *m, const char *name);
numbers read_weight(const thaw_model *m, const char *name);

/* What the model finds in the text, beside a longer one so that padding would show. */
thaw_predictions *predict_text(thaw_model *m, const char *text);

/* The layer of that module on a vector, with its matrix as PyTorch or as Keras stores it. */
numbers torch_dense(const thaw_model *m, const char *module, const numbers *x);
numbers keras_dense(const thaw_model *m, const char *module, const numbers *x);

numbers vector_of(const thaw_finding *f);
void apply(numbers *x, float (*function)(float));
float relu(float x);
void softmax(numbers *x);
void assert_near(double got, double wanted);

#endif
