/* The paths that commands write to. Like the library, the command makes the folders they need. */
#ifndef THAW_CLI_OUT_PATH_H
#define THAW_CLI_OUT_PATH_H

#include <stdbool.h>

/* The .thaw file that -o stands for: itself, or model.thaw in it if it ends in a slash. Free it. */
char *out_path_of_model(const char *out);

/* Whether a new file could be made at `path`, and making its folders. Both set errno if false. */
bool out_path_is_writable(const char *path);
bool out_path_make_folders(const char *path);

#endif
