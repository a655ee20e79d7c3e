/* The scenarios, and the steps that several of them take. */
#ifndef THAW_TESTS_FAULTS_SCENARIOS_H
#define THAW_TESTS_FAULTS_SCENARIOS_H

#include <thaw/thaw.h>

#include "faults/sweep.h"

typedef struct scenario {
    const char *name;
    void (*run)(const struct scenario *s);
    const char *path; /* Of its model or its file. */
    thaw_open_options options;
    int variant;
} scenario;

/* Each ends with a row of zeros. */
extern const scenario data_scenarios[], model_scenarios[], training_scenarios[],
    writing_scenarios[];

#define VOCAB FIXTURES "/vocab.txt"
#define BERT_BASE FIXTURES "/bert/base"

/* Writes a file in the scenario's folder, and returns `name`. */
const char *put_file(const char *name, const char *text);

/* `options` need no `struct_size`. */
thaw_model *open_model(const char *path, thaw_open_options options);
thaw_session *start_session(thaw_model *model);

/* These record what they get. */
void predict_texts(thaw_model *model, bool in_pairs);
void run_tensors(thaw_model *model, const thaw_tensors *inputs, const char *const *names,
                 size_t count);
void record_tensors(thaw_tensors *taken);

thaw_tensors *read_tensors(const char *json);

#endif
