/* :classify and :regress. A signature that is made for them gets serialized examples; otherwise a
 * model that does that task on text gets the examples' texts. */
#include <string.h>

#include "json_text.h"
#include "tensorflow/examples.h"
#include "tensorflow/signature.h"
#include "tensorflow/tensorflow.h"
#include "tensorflow/tensors.h"

enum { MOST_OUTPUTS = 2 };

typedef struct {
    const char *name;
    thaw_task task;
    const char *outputs[MOST_OUTPUTS]; /* A signature for it has one of these, or both. */
    const char *need;                  /* Says what a model lacks. */
    bool (*check)(request *r, const thaw_tensors *outputs, size_t rows);
    bool (*write_output)(FILE *to, request *r, const thaw_tensors *outputs, size_t row);
    void (*write_findings)(FILE *to, const thaw_predictions *found, size_t row);
} method;

static bool is_rows_of(const thaw_tensor *t, thaw_dtype dtype, size_t rows, int rank) {
    return thaw_tensor_dtype(t) == dtype && thaw_tensor_rank(t) == rank &&
           (size_t)thaw_tensor_shape(t)[0] == rows;
}

static bool check_classes(request *r, const thaw_tensors *outputs, size_t rows) {
    const thaw_tensor *classes = thaw_tensors_find(outputs, "classes");
    const thaw_tensor *scores = thaw_tensors_find(outputs, "scores");
    if ((classes && !is_rows_of(classes, THAW_STRING, rows, 2)) ||
        (scores && !is_rows_of(scores, THAW_FLOAT32, rows, 2)) ||
        (classes && scores && thaw_tensor_count(classes) != thaw_tensor_count(scores)))
        return reply_error(r, HTTP_BAD_REQUEST,
                           "the model's \"classes\" must be strings and its \"scores\" float32, "
                           "both of the shape [examples, classes]; use :predict");
    return true;
}

static bool write_classes(FILE *to, request *r, const thaw_tensors *outputs, size_t row) {
    const thaw_tensor *classes = thaw_tensors_find(outputs, "classes");
    const float *scores = thaw_tensor_data(thaw_tensors_find(outputs, "scores"));
    size_t width = (size_t)thaw_tensor_shape(thaw_tensors_at(outputs, 0))[1];
    fputs("[", to);
    for (size_t i = 0; i < width; i++) {
        fputs(i ? ", [" : "[", to);
        if (!classes)
            json_write_text(to, "");
        else if (!write_tensor(to, r, "classes", classes, (int64_t[]){(int64_t)row, (int64_t)i}, 2))
            return false;
        fputs(", ", to);
        json_write_float(to, scores ? scores[row * width + i] : 0);
        fputs("]", to);
    }
    fputs("]", to);
    return true;
}

static void write_labels(FILE *to, const thaw_predictions *found, size_t row) {
    fputs("[", to);
    for (size_t i = 0; i < thaw_predictions_count(found, row); i++) {
        const thaw_finding *finding = thaw_predictions_at(found, row, i);
        fputs(i ? ", [" : "[", to);
        json_write_text(to, finding->label);
        fputs(", ", to);
        json_write_float(to, finding->score);
        fputs("]", to);
    }
    fputs("]", to);
}

static bool check_numbers(request *r, const thaw_tensors *outputs, size_t rows) {
    const thaw_tensor *t = thaw_tensors_at(outputs, 0);
    if (thaw_tensor_count(t) != rows ||
        !(is_rows_of(t, THAW_FLOAT32, rows, 1) || is_rows_of(t, THAW_FLOAT32, rows, 2)))
        return reply_error(r, HTTP_BAD_REQUEST,
                           "the model's \"outputs\" must be float32, of the shape [examples] or "
                           "[examples, 1]; use :predict");
    return true;
}

static bool write_number(FILE *to, request *r, const thaw_tensors *outputs, size_t row) {
    (void)r;
    json_write_float(to, ((const float *)thaw_tensor_data(thaw_tensors_at(outputs, 0)))[row]);
    return true;
}

static void write_score(FILE *to, const thaw_predictions *found, size_t row) {
    json_write_float(to, thaw_predictions_at(found, row, 0)->score);
}

/* What the model gave: tensors, or else findings. */
typedef struct {
    const thaw_tensors *outputs;
    prediction_slice found;
} results;

static bool write_results(request *r, const method *m, const results *got, size_t count) {
    FILE *to = reply_start_json(r);
    if (!to)
        return false;
    fputs("{\"results\": [", to);
    for (size_t row = 0; row < count; row++) {
        fputs(row ? ", " : "", to);
        if (!got->outputs)
            m->write_findings(to, got->found.predictions, got->found.first + row);
        else if (!m->write_output(to, r, got->outputs, row))
            return false;
    }
    fputs("]}\n", to);
    return true;
}

/* Lists the outputs to fetch, if the signature is made for the method. TensorFlow 2 calls every
 * method "predict", and early exports declare their examples as floats, so either sign will do. */
static size_t find_outputs(const char *out[MOST_OUTPUTS], const signature *s, const method *m) {
    const json_object *input = json_object_object_get(s->inputs, "inputs");
    if (!input || json_object_object_length(s->inputs) != 1 ||
        (port_dtype(input) != THAW_STRING && strcmp(s->method, m->name) != 0))
        return 0;
    size_t count = 0;
    for (size_t i = 0; i < MOST_OUTPUTS; i++)
        if (m->outputs[i] && json_object_object_get(s->outputs, m->outputs[i]))
            out[count++] = m->outputs[i];
    return count;
}

static const thaw_tensors *run_examples(request *r, const signature *s, const example_list *list,
                                        const char *const *outputs, size_t output_count) {
    thaw_tensors *inputs;
    if (thaw_tensors_create(&inputs, NULL) != THAW_OK) {
        reply_out_of_memory(r);
        return NULL;
    }
    if (examples_serialize(inputs, "inputs", r, list))
        return request_run(r, s->version, s->own_name, inputs, outputs, output_count);
    thaw_tensors_free(inputs);
    return NULL;
}

static bool compute(results *out, request *r, const method *m, const signature *s,
                    const example_list *list) {
    const char *outputs[MOST_OUTPUTS];
    size_t output_count = find_outputs(outputs, s, m);
    if (output_count > 0) {
        out->outputs = run_examples(r, s, list, outputs, output_count);
        return out->outputs && m->check(r, out->outputs, list->count);
    }
    if (!s->is_default || version_task(s->version) != m->task)
        return signature_refuse(r, s, m->need);
    const thaw_text *texts = examples_texts(r, list);
    return texts && request_predict(&out->found, r, s->version, texts, list->count);
}

static bool answer(request *r, const method *m) {
    signature s;
    example_list list = {0};
    results got = {0};
    return signature_choose(&s, r) && examples_find(&list, r) && compute(&got, r, m, &s, &list) &&
           write_results(r, m, &got, list.count);
}

bool answer_classify(request *r) {
    static const method classify = {
        "tensorflow/serving/classify",
        THAW_TASK_CLASSIFY,
        {"classes", "scores"},
        ":classify needs a classifier of text, or a signature from the strings \"inputs\" to "
        "\"classes\" or \"scores\"",
        check_classes,
        write_classes,
        write_labels};
    return answer(r, &classify);
}

bool answer_regress(request *r) {
    static const method regress = {
        "tensorflow/serving/regress",
        THAW_TASK_REGRESS,
        {"outputs"},
        ":regress needs a model that gives a text one number, or a signature from the strings "
        "\"inputs\" to \"outputs\"",
        check_numbers,
        write_number,
        write_score};
    return answer(r, &regress);
}
