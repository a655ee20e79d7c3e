/* Running a model. A session holds one caller's buffers: use it from one thread at a time, and
 * give each thread its own. Sessions of a model share its weights. */
#ifndef THAW_SESSION_H
#define THAW_SESSION_H

#include <thaw/model.h>
#include <thaw/prediction.h>
#include <thaw/tensor.h>

typedef struct thaw_session thaw_session;

/* One output of one op, just computed. Valid only during the callback. */
typedef struct thaw_trace_event {
    const char *name; /* The source's name for the tensor, or "". */
    const char *op;
    thaw_dtype dtype;
    int rank;
    const int64_t *shape;
    double min, max; /* Of the finite elements; NaN if there are none. */
    bool finite;     /* False if any element is NaN or infinite. */
    double seconds;
} thaw_trace_event;

typedef void (*thaw_trace_fn)(void *user, const thaw_trace_event *event);

typedef struct thaw_session_options {
    size_t struct_size;
    int threads; /* 0: the cores that the CPU set and the cgroup quota allow. */
    thaw_notice_fn notice;
    thaw_trace_fn trace;
    thaw_cancelled_fn cancelled;
    void *user; /* Passed to the callbacks, for as long as the session lives. */
} thaw_session_options;

#define THAW_SESSION_OPTIONS_INIT                                                                  \
    { .struct_size = sizeof(thaw_session_options) }

THAW_API thaw_status thaw_session_create(thaw_session **out, thaw_model *model,
                                         const thaw_session_options *options, thaw_error *err);
THAW_API void thaw_session_free(thaw_session *session);

/* Does now what a first call would do: compiles the model for its task, or else for its own inputs
 * and outputs, and reads and checks the weights. So a model that cannot run fails here. */
THAW_API thaw_status thaw_session_prepare(thaw_session *session, thaw_error *err);

/* Computes the tensors named in `outputs`, or the model's own outputs if `output_count` is 0.
 * Any named tensor of the graph may be fed or fetched. An input of another numeric type than the
 * model's is converted, unless that would change a whole number or drop a fraction.
 * A scalar string is a batch of one where the model takes a list of strings.
 * The results outlive the session and the model. */
THAW_API thaw_status thaw_session_run(thaw_tensors **out, thaw_session *session,
                                      const thaw_tensors *inputs, const char *const *outputs,
                                      size_t output_count, thaw_error *err);

/* The same for the signature `name`, or for NULL the one that it was opened with. All of
 * a model's signatures share its weights. As in TensorFlow Serving, outputs that are computed
 * element by element take inputs of any shape, whatever the graph declares. */
THAW_API thaw_status thaw_session_run_signature(thaw_tensors **out, thaw_session *session,
                                                const char *name, const thaw_tensors *inputs,
                                                const char *const *outputs, size_t output_count,
                                                thaw_error *err);

/* Does the model's task on each of `count` texts, in batches of a bounded size. A text longer than
 * the model takes is windowed for tagging and answering; otherwise it is cut, with a notice.
 * A text's answer does not depend on the others. The results outlive the session and the model. */
THAW_API thaw_status thaw_session_predict(thaw_predictions **out, thaw_session *session,
                                          const thaw_text *texts, size_t count, thaw_error *err);

/* Makes inputs for timing thaw_session_run() on a text model: `*batch` rows of `*tokens` real
 * tokens. A size of 0 becomes the model's fixed size, or else 1 and 128. */
THAW_API thaw_status thaw_model_sample_inputs(thaw_tensors **out, const thaw_model *model,
                                              int *batch, int *tokens, thaw_error *err);

/* What a session has done so far. Later versions may add fields at the end. */
typedef struct thaw_session_stats {
    const char *kernels; /* The kernel set, such as "avx2"; docs/precision.md lists them. */
    int threads;
    double compile_seconds; /* Passes and planning. */
    double load_seconds;    /* Reading and packing weights. */
    double tokenize_seconds;
    double compute_seconds;
    double decode_seconds; /* From outputs to labels, entities and answers. */
    uint64_t texts;
    uint64_t tokens;
    const char *precision; /* "fp32", "bf16" or "int8". */
} thaw_session_stats;

THAW_API const thaw_session_stats *thaw_session_get_stats(const thaw_session *session);

#endif
