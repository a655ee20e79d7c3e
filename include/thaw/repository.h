/* The repository of named, versioned models: a plain folder of NAME/VERSION/, as TensorFlow Serving
 * lays it out. Any number of threads and processes may use one at once. docs/repository.md has the
 * rules for names and versions.
 *
 * Where a `repository` is NULL, it is $THAW_MODELS, or else $XDG_DATA_HOME/thaw/models, or else
 * ~/.local/share/thaw/models. */
#ifndef THAW_REPOSITORY_H
#define THAW_REPOSITORY_H

#include <thaw/model.h>

/* What a folder held at one moment. It never changes. */
typedef struct thaw_listing thaw_listing;

/* One version of one model. Only the library makes these, and later versions may add fields. */
typedef struct thaw_listing_entry {
    const char *name;
    int64_t version;  /* Never negative. */
    const char *path; /* The version's folder, for thaw_model_open(). */
} thaw_listing_entry;

/* Lists every version of every model, by name and then by rising version. It reads only folders'
 * names, so it is cheap enough to poll, and a listed version may yet fail to open.
 * A default repository that does not exist is empty; a named one is THAW_ERROR_NOT_FOUND. */
THAW_API thaw_status thaw_repository_list(thaw_listing **out, const char *repository,
                                          thaw_error *err);

/* The same for one model's folder of versions, which may be anywhere: what TensorFlow Serving calls
 * its base path. The entries have the folder's own name. */
THAW_API thaw_status thaw_repository_versions(thaw_listing **out, const char *base_path,
                                              thaw_error *err);

THAW_API void thaw_listing_free(thaw_listing *listing);

/* The folder that was listed, which is how to learn where the default repository is. */
THAW_API const char *thaw_listing_folder(const thaw_listing *listing);

THAW_API size_t thaw_listing_count(const thaw_listing *listing);

/* NULL where there is no such entry. */
THAW_API const thaw_listing_entry *thaw_listing_at(const thaw_listing *listing, size_t index);

/* Adds `model`, which is anything that thaw_model_open() takes, to the repository of `options`.
 * `name` is NAME@VERSION, which must not exist, or NAME for the next version. `*version`, if given,
 * is the one that it got. The version appears whole or not at all, and only if it opens.
 * The model's files are copied; but if `options` say anything about the model, as `vocab` or
 * `precision` do, it is saved as one `.thaw` file that keeps that too. */
THAW_API thaw_status thaw_repository_add(int64_t *version, const char *name, const char *model,
                                         const thaw_open_options *options, thaw_error *err);

/* Removes NAME@VERSION, or with `all_versions` every version of NAME. It waits for those who are
 * opening one, and models that are open stay usable. */
THAW_API thaw_status thaw_repository_remove(const char *name, bool all_versions,
                                            const char *repository, thaw_error *err);

#endif
