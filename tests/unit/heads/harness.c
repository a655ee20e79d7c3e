#include "harness.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

thaw_model *open_fixture(const char *name, thaw_pooling pooling) {
    char path[512];
    snprintf(path, sizeof path, FIXTURES "/%s", name);
    thaw_open_options options = THAW_OPEN_OPTIONS_INIT;
    options.pooling = pooling;
    if (strstr(name, "bert/") == name && !strstr(name, "_h5"))
        options.base = FIXTURES "/bert/base";
    else if (strstr(name, "hf/") != name)
        options.vocab = FIXTURES "/vocab.txt";
    thaw_model *m;
    assert_ok(thaw_model_open(&m, path, &options, &test_error));
    return m;
}

thaw_model *reopen(thaw_model *m) {
    static int files;
    char name[32];
    snprintf(name, sizeof name, "%d.thaw", files++);
    const char *path = scratch_path(name);
    assert_ok(thaw_model_save(m, path, NULL, &test_error));
    thaw_model_free(m);
    assert_ok(thaw_model_open(&m, path, NULL, &test_error));
    return m;
}

const weight *find_weight(const thaw_model *m, const char *name) {
    for (size_t i = 0; i < m->weights.count; i++)
        if (strcmp(m->weights.items[i]->name, name) == 0)
            return m->weights.items[i];
    return NULL;
}

numbers read_weight(const thaw_model *m, const char *name) {
    const weight *w = find_weight(m, name);
    numbers all = {w ? shape_count(&w->shape) : 0};
    if (!w || all.count > MOST_NUMBERS)
        fail_msg("%s has no small weight %s", m->name, name);
    else
        assert_ok(weight_load(w, THAW_FLOAT32, all.items, &test_error));
    return all;
}

thaw_predictions *predict_text(thaw_model *m, const char *text) {
    static const char longer[] = "in Paris Anna lives , in Paris";
    const thaw_text texts[] = {{text, strlen(text)}, {longer, strlen(longer)}};
    thaw_session *session;
    thaw_predictions *found;
    assert_ok(thaw_session_create(&session, m, NULL, &test_error));
    assert_ok(thaw_session_predict(&found, session, texts, COUNT_OF(texts), &test_error));
    thaw_session_free(session);
    return found;
}

static numbers dense(const thaw_model *m, const char *module, const numbers *x, bool of_keras) {
    char name[128];
    snprintf(name, sizeof name, "%s%s", module, of_keras ? "/kernel" : ".weight");
    numbers matrix = read_weight(m, name);
    snprintf(name, sizeof name, "%s%s", module, of_keras ? "/bias" : ".bias");
    numbers y = read_weight(m, name);
    assert_int_equal(matrix.count, x->count * y.count);
    for (size_t out = 0; out < y.count; out++)
        for (size_t in = 0; in < x->count; in++)
            y.items[out] +=
                x->items[in] * matrix.items[of_keras ? in * y.count + out : out * x->count + in];
    return y;
}

numbers torch_dense(const thaw_model *m, const char *module, const numbers *x) {
    return dense(m, module, x, false);
}

numbers keras_dense(const thaw_model *m, const char *module, const numbers *x) {
    return dense(m, module, x, true);
}

numbers vector_of(const thaw_finding *f) {
    numbers x = {f->vector_size};
    memcpy(x.items, f->vector, x.count * sizeof *x.items);
    return x;
}

void apply(numbers *x, float (*function)(float)) {
    for (size_t i = 0; i < x->count; i++)
        x->items[i] = function(x->items[i]);
}

float relu(float x) {
    return x > 0 ? x : 0;
}

void softmax(numbers *x) {
    float sum = 0;
    for (size_t i = 0; i < x->count; i++)
        sum += x->items[i] = expf(x->items[i]);
    for (size_t i = 0; i < x->count; i++)
        x->items[i] /= sum;
}

void assert_near(double got, double wanted) {
    if (!(fabs(got - wanted) <= 2e-6 + 2e-5 * fabs(wanted)))
        fail_msg("got %.9g, wanted %.9g", got, wanted);
}
