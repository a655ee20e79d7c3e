/* Versions, errors and callbacks. */
#ifndef THAW_COMMON_H
#define THAW_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define THAW_VERSION "0.1.0"

#ifdef __cplusplus
#define THAW_API extern "C" __attribute__((visibility("default")))
#else
#define THAW_API __attribute__((visibility("default")))
#endif

/* Later versions may add codes: treat an unknown one as a failure. */
typedef enum thaw_status {
    THAW_OK = 0,
    THAW_ERROR_ARGUMENT = 1,    /* The call itself is wrong. */
    THAW_ERROR_NOT_FOUND = 2,   /* No such file or model. */
    THAW_ERROR_IO = 3,          /* The system or the network failed. */
    THAW_ERROR_MODEL = 4,       /* A model's file is damaged, foreign or incomplete. */
    THAW_ERROR_UNSUPPORTED = 5, /* The model is sound, but needs something thaw lacks. */
    THAW_ERROR_DATA = 6,        /* The inputs are malformed, or do not fit the model. */
    THAW_ERROR_MEMORY = 7,      /* Memory ran out, or would pass the limit. */
    THAW_ERROR_CANCELLED = 8    /* A callback asked to stop. */
} thaw_status;

typedef struct thaw_error {
    thaw_status status;
    char message[2044]; /* Inline, so that reporting a failure never allocates. */
} thaw_error;

/* The numbers that a model's large matrices are held and multiplied in. docs/precision.md says what
 * each costs and gains. */
typedef enum thaw_precision {
    THAW_PRECISION_AUTO = 0, /* What a `.thaw` file was stored in; for any other model, fp32. */
    THAW_PRECISION_FP32 = 1,
    THAW_PRECISION_BF16 = 2,
    THAW_PRECISION_INT8 = 3
} thaw_precision;

/* One text, or two: a pair to classify, or a question (`text`) and its context (`pair`).
 * Neither needs a closing NUL, and both may hold NULs. `pair` is NULL when there is none. */
typedef struct thaw_text {
    const char *text;
    size_t text_size;
    const char *pair;
    size_t pair_size;
} thaw_text;

/* Callbacks run on the thread that made the call. */

/* Something the user should know, though the call goes on: a guess made, a text cut. */
typedef void (*thaw_notice_fn)(void *user, const char *message);

/* `done` of `total` bytes of `what` are in; `total` is 0 if unknown. Return false to cancel. */
typedef bool (*thaw_progress_fn)(void *user, const char *what, uint64_t done, uint64_t total);

/* Asked often during a long call, as between two ops, so it should be cheap. Return true to end the
 * call with THAW_ERROR_CANCELLED. No output is left half written, and every object stays usable. */
typedef bool (*thaw_cancelled_fn)(void *user);

/* The version of the library at run time; THAW_VERSION is that of the headers. */
THAW_API const char *thaw_version(void);

/* Frees a string that arrived through a `char **out`. */
THAW_API void thaw_string_free(char *string);

#endif
