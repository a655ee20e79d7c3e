/* A shortage is a failure of the machine and not of the input: no memory, the model's limit on it,
 * no descriptor, a failing disk. Much of the library tries something, and takes a failure for a
 * "no": this is not a checkpoint, the model has no head, the op is unsupported. After a shortage
 * that answer is unfounded. So, while a call is watched:
 *
 *  1. Every shortage is noted, even one that is reported to no `err`.
 *  2. Whatever will outlast the call, as a result, a cached program or a file does, is kept only
 *     if shortage_check() passes.
 *  3. If the call fails, it fails with the first shortage.
 *
 * A watch lies on its caller's stack, and only that thread sees it, so nothing is shared or
 * outlasts the call. Watches nest, and only the innermost hears of a shortage. */
#ifndef THAW_BASE_SHORTAGE_H
#define THAW_BASE_SHORTAGE_H

#include "base/error.h"

typedef struct shortage_watch {
    struct shortage_watch *outer;
    thaw_error first;
} shortage_watch;

thaw_status shortage_begin(shortage_watch *w, thaw_error *err);

/* Passes on `status`, the outcome of the call; but a failure gives way to the first shortage. */
thaw_status shortage_end(shortage_watch *w, thaw_status status, thaw_error *err);

/* Fails with the first shortage, if there has been one. */
thaw_status shortage_check(thaw_error *err);

/* Returns from the enclosing function with the outcome of `call`, which is watched. */
#define RETURN_WATCHED(call, err)                                                                  \
    do {                                                                                           \
        shortage_watch watch_;                                                                     \
        TRY(shortage_begin(&watch_, (err)));                                                       \
        return shortage_end(&watch_, (call), (err));                                               \
    } while (0)

/* The same for a call that makes `*out`, which is released if there was a shortage. */
#define RETURN_WATCHED_RESULT(call, out, release, err)                                             \
    do {                                                                                           \
        shortage_watch watch_;                                                                     \
        TRY(shortage_begin(&watch_, (err)));                                                       \
        thaw_status made_ = (call);                                                                \
        if (made_ == THAW_OK && (made_ = shortage_check(err)) != THAW_OK) {                        \
            release(*(out));                                                                       \
            *(out) = NULL;                                                                         \
        }                                                                                          \
        return shortage_end(&watch_, made_, (err));                                                \
    } while (0)

/* error_set() and error_set_errno() note what they report. These are for failures that pass
 * neither, or another library's, which say their cause only in errno. */
void shortage_note(const thaw_error *cause);
void shortage_note_memory(void);
void shortage_note_errno(void);

bool shortage_is_errno(int code);

#endif
