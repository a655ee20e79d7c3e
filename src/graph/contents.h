/* Graphs compute their shapes with ordinary ops. To see through that, the builder works out the
 * elements of tiny tensors as it goes: as numbers where it can, and else as symbolic sizes. */
#ifndef THAW_GRAPH_CONTENTS_H
#define THAW_GRAPH_CONTENTS_H

#include "graph/op.h"

enum { TINY_COUNT = 32 };

/* Sets `data` or `sizes` of the output, in `memory`, if the inputs tell enough. */
thaw_status contents_infer(const op_typing *t, arena *memory);

#endif
