/* Checkpoints: taking out what only training needs. */
#ifndef THAW_CHECKPOINT_H
#define THAW_CHECKPOINT_H

#include <thaw/common.h>

typedef struct thaw_strip_options {
    size_t struct_size;

    /* Globs on tensors' names, in which * crosses slashes. `drop` names more to take out, and
     * `keep`, which wins, what is to stay. */
    const char *const *keep;
    size_t keep_count;
    const char *const *drop;
    size_t drop_count;

    bool dry_run; /* Only report. */
    bool replace; /* Without it, an existing file is an error. */

    const char *repository; /* As in thaw_open_options. */
    thaw_cancelled_fn cancelled;
    void *user;
} thaw_strip_options;

#define THAW_STRIP_OPTIONS_INIT                                                                    \
    { .struct_size = sizeof(thaw_strip_options) }

/* Writes the TensorFlow checkpoint, SavedModel or `.thaw` file `source` again without its
 * optimizer's state, to the prefix, folder or file `out`, which may be NULL in a dry run. The files
 * appear together or not at all, and the source is never changed.
 * `*report` is JSON, which docs/strip.md describes; release it with thaw_string_free(). */
THAW_API thaw_status thaw_strip(char **report, const char *source, const char *out,
                                const thaw_strip_options *options, thaw_error *err);

#endif
