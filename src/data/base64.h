/* Base64, in which JSON carries bytes that are not text. */
#ifndef THAW_DATA_BASE64_H
#define THAW_DATA_BASE64_H

#include "base/buffer.h"

void base64_encode(buffer *out, const char *bytes, size_t size);

/* Takes the standard and the URL-safe alphabet, padded or not. False if `text` is neither. */
bool base64_decode(buffer *out, const char *text, size_t size);

#endif
