/* Model folders in zip and tar archives. */
#ifndef THAW_ARCHIVE_H
#define THAW_ARCHIVE_H

#include <thaw/model.h>

/* thaw_model_open() unpacks an archive into the user's cache, where it stays. For one that will not
 * be seen again, this unpacks it under `folder`, which the caller may remove once the model is
 * open.
 * `*out` is the name to open: `path` itself if that is no such archive. Of the options, it heeds
 * only `cancelled`. */
THAW_API thaw_status thaw_archive_unpack(char **out, const char *path, const char *folder,
                                         const thaw_open_options *options, thaw_error *err);

#endif
