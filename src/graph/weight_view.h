/* A weight as another format lays it out, made a piece at a time while it is written. */
#ifndef THAW_GRAPH_WEIGHT_VIEW_H
#define THAW_GRAPH_WEIGHT_VIEW_H

#include "graph/weight.h"

typedef struct weight_view {
    weight header;        /* The name and the shape, in float32. It has no elements. */
    const weight *source; /* Of any numeric type and shape. NULL is all ones. */
    float factor;         /* Of every element. */
    bool transposed;      /* The view is a matrix, and the source holds its transpose. */
    /* Unless transposed, the view is this run of the source's elements, repeated to fill it. */
    size_t first, count;
} weight_view;

/* Passes the elements to `take` in small pieces, and verifies the source's checksum. */
thaw_status weight_view_stream(const weight_view *v, weight_piece_fn take, void *context,
                               thaw_error *err);

#endif
