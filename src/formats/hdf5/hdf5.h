/* The part of HDF5 that Keras and h5py write by default: groups, datasets that lie in one piece,
 * and attributes that hold text. The rest is refused by name.
 *
 * A path has no leading slash, as in "model_weights/dense/kernel:0"; the root is "". All that these
 * functions hand out lasts until hdf5_close(). */
#ifndef THAW_FORMATS_HDF5_HDF5_H
#define THAW_FORMATS_HDF5_HDF5_H

#include "graph/weight.h"

typedef struct hdf5_file hdf5_file;

typedef struct hdf5_dataset {
    weight weight;       /* A place in the file, named by its path. */
    const char *refusal; /* If not NULL, only the name counts: the dataset "is compressed", say. */
} hdf5_dataset;

typedef struct hdf5_texts {
    const char *const *items; /* NULL if there is no such attribute. */
    size_t count;
} hdf5_texts;

bool hdf5_looks_like(const void *head, size_t size);

/* Reads the structure, and no dataset, of the HDF5 file that is `size` bytes of `f` from `start`.
 * `f` is borrowed. */
thaw_status hdf5_open(hdf5_file **out, const file *f, uint64_t start, uint64_t size,
                      thaw_error *err);
void hdf5_close(hdf5_file *h);

const hdf5_dataset *hdf5_datasets(const hdf5_file *h, size_t *count);

/* The dataset at `path`, or NULL. */
const hdf5_dataset *hdf5_find(const hdf5_file *h, const char *path);

/* Fails, naming the dataset, if it has a refusal. */
thaw_status hdf5_check(const hdf5_file *h, const hdf5_dataset *dataset, thaw_error *err);

bool hdf5_has_group(const hdf5_file *h, const char *path);

/* The strings of attribute `name` of the object at `path`; or of `name`0, `name`1... together,
 * which is how Keras stores a long list. */
thaw_status hdf5_attribute(hdf5_texts *out, hdf5_file *h, const char *path, const char *name,
                           thaw_error *err);

#endif
