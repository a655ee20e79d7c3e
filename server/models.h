/* The served models, as a route sees them. The rules of request.h hold here too. */
#ifndef THAW_SERVER_MODELS_H
#define THAW_SERVER_MODELS_H

#include "request.h"

/* One loaded version of a model. A request holds it, so it lasts though a newer one is taken up. */
typedef struct served_version served_version;

/* The version that the path names, or else its model's newest that works. */
served_version *request_version(request *r);

/* The same for a model that a body names, as `NAME` or `NAME@VERSION`. NULL stands for the only
 * model, if only one is served. */
served_version *request_version_named(request *r, const char *name);

const char *version_name(const served_version *v);
int64_t version_number(const served_version *v);

/* What it does with text; THAW_TASK_AUTO if it has no known task. */
thaw_task version_task(const served_version *v);

/* What thaw_model_inspect() says of the model, without `tensors`. Threads share it, so only read
 * it: no json_object_get(), and no json_object_get_string() of what is not a string. */
const json_object *version_description(const served_version *v);

/* Waits for the version's turn, and does thaw_session_run_signature(). Takes over `inputs`, even on
 * failure. Answers 429 if the queue is full, and 504 when time is up. */
const thaw_tensors *request_run(request *r, served_version *v, const char *signature_name,
                                thaw_tensors *inputs, const char *const *outputs,
                                size_t output_count);

/* The request's texts are rows `first` and on of `predictions`; the others are other requests'. */
typedef struct prediction_slice {
    const thaw_predictions *predictions;
    size_t first;
} prediction_slice;

/* Does thaw_session_predict() on `count` texts, at least one, in a batch with those of other
 * requests. It calls request_admit_rows(). An error is about this request's texts alone. */
bool request_predict(prediction_slice *out, request *r, served_version *v, const thaw_text *texts,
                     size_t count);

typedef enum version_state {
    VERSION_LOADING,
    VERSION_AVAILABLE,
    VERSION_BROKEN /* It is tried again when its files change. */
} version_state;

typedef struct version_status {
    const char *name;
    int64_t number;
    version_state state;
    thaw_task task;    /* As version_task(), if it is available. */
    thaw_status fault; /* Why it is broken; or why its changed files, if any, were not taken up. */
    const char *message; /* Of that fault, or "". */
} version_status;

/* By name, and then the newest first. */
typedef struct status_list {
    const version_status *items;
    size_t count;
} status_list;

/* The versions of the model that the path names, or just the version that it names; 404 if there
 * are none. On a path that names no model, those of every model, which may be none. */
bool request_statuses(status_list *out, request *r);

#endif
