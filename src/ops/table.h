/* A lookup table is one uint8 tensor that holds its keys, its values and a hash index. So it is
 * built once, passes into functions and loops as any tensor does, and is stored as any constant is.
 *
 * The tensor is little-endian uint32s, and then bytes:
 *   the number of entries N, and of slots S, which is a power of two
 *   S slots: 0, or 1 + an entry; a key's is the first from `fingerprint64(key) % S` on, in a ring
 *   2 N + 1 offsets into the bytes, which bound the key and then the value of each entry
 * A string is stored as its bytes, an integer or a bool as an int64, and a float as a float64. */
#ifndef THAW_OPS_TABLE_H
#define THAW_OPS_TABLE_H

#include "graph/tensor.h"

/* `keys` and `values` have equally many elements. A key may come twice with one value; with two it
 * is an error, unless `last_wins`. The table's elements go in `memory`. */
thaw_status table_create(tensor *out, const tensor *keys, const tensor *values, bool last_wins,
                         arena *memory, thaw_error *err);

#endif
