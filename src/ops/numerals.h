/* Numbers as text, whatever the host program's locale. */
#ifndef THAW_OPS_NUMERALS_H
#define THAW_OPS_NUMERALS_H

#include "base/error.h"
#include "graph/dtype.h"

/* Stores one element of a numeric `dtype`. Spaces may stand around the number. */
thaw_status numeral_parse(void *out, thaw_dtype dtype, byte_string text, thaw_error *err);

#endif
