/* The text file named `checkpoint`, in which TensorFlow notes the latest checkpoint of a folder. */
#ifndef THAW_FORMATS_CHECKPOINT_STATE_FILE_H
#define THAW_FORMATS_CHECKPOINT_STATE_FILE_H

#include "base/buffer.h"
#include "base/path.h"

#define STATE_FILE_NAME "checkpoint"

/* The prefix as the folder's file has it, which may be stale. Empty if there is no such file. */
thaw_status state_file_read(path_buffer latest, const char *folder, thaw_error *err);

/* Appends the text of a file that knows only the prefix `name`, which lies beside it. */
void state_file_put(buffer *out, const char *name);

#endif
