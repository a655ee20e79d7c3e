/* What the targets share. Each input is unpacked into an empty working folder. */
#ifndef THAW_TESTS_FUZZ_HARNESS_H
#define THAW_TESTS_FUZZ_HARNESS_H

#include <thaw/thaw.h>

#include "fuzz/pack.h"

typedef struct fuzz_input {
    pack pack;
    const char *subject; /* The path of the first file, or of the outermost folder around it. */
    size_t variant;      /* Follows from the input, to choose among things to try. */
} fuzz_input;

/* Each target defines this. */
void fuzz_target(const fuzz_input *input);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Makes a finding of a promise that the library broke. */
#define EXPECT(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *source, int line);

/* Whether a call that was given `&fuzz_error` went well. If not, it must have said why. */
bool succeeded(thaw_status status);
extern thaw_error fuzz_error;

/* Where a sanitizer sees each byte read. */
void fuzz_read(const void *bytes, size_t size);
void fuzz_read_tensors(const thaw_tensors *set);

/* For a call that gave a string: reads and frees it, if the call went well. */
void fuzz_take_string(thaw_status status, char **string);

/* Callbacks. The second cancels once an input has had its share of work. */
void fuzz_notice(void *user, const char *message);
bool fuzz_cancelled(void *user);

/* `name` if the input has such a file or folder, or else NULL. */
const char *fuzz_path(const char *name);

/* A pack names its encoding by having a file called "utf-16" or "cp1252". Otherwise NULL. */
const char *fuzz_encoding(void);

#endif
