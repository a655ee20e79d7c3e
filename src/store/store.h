/* From the name of a model to local files. */
#ifndef THAW_STORE_STORE_H
#define THAW_STORE_STORE_H

#include "base/path.h"
#include "base/reporter.h"

typedef enum store_need {
    STORE_WHOLE_MODEL,
    STORE_WITHOUT_WEIGHTS,
    STORE_TOKENIZER_ONLY
} store_need;

/* A checkpoint is named by the common start of its files' names. */
bool store_is_checkpoint_prefix(const char *path);

/* Gives the file or folder that `name` stands for, downloading what `need` asks for if the name is
 * `hf:OWNER/NAME[@REVISION]`. What is no path is looked for in `repository`, which is NULL for the
 * default one. */
thaw_status store_resolve(path_buffer out, const char *name, const char *repository,
                          store_need need, const reporter *to, thaw_error *err);

#endif
