#include "graph/weight_view.h"

#include <stdlib.h>

#include "base/checked.h"

/* A transpose takes a read for each row of the source and each piece, so pieces are large. */
enum { PIECE_ELEMENTS = 1 << 20, ROWS_AT_ONCE = 16 };

typedef struct {
    const weight_view *view;
    weight_piece_fn take;
    void *context;
    float *piece, *strip;
} stream;

static thaw_status pass_on(const stream *s, size_t first, size_t count, thaw_error *err) {
    for (size_t i = 0; s->view->factor != 1 && i < count; i++)
        s->piece[i] *= s->view->factor;
    return s->take(s->context, s->piece, first, count, err);
}

static thaw_status stream_run(const stream *s, size_t total, thaw_error *err) {
    const weight_view *v = s->view;
    for (size_t done = 0, part; done < total; done += part) {
        size_t at = done % v->count;
        part = size_min(size_min(total - done, v->count - at), PIECE_ELEMENTS);
        if (v->source)
            TRY(weight_read(v->source, v->first + at, part, THAW_FLOAT32, s->piece, err));
        for (size_t i = 0; !v->source && i < part; i++)
            s->piece[i] = 1;
        TRY(pass_on(s, done, part, err));
    }
    return THAW_OK;
}

/* Fills the piece with `count` rows of the view, from row `first`: columns of the source. */
static thaw_status gather_columns(const stream *s, size_t first, size_t count, thaw_error *err) {
    const int64_t *dims = s->view->header.shape.dims;
    size_t source_width = (size_t)dims[0], width = (size_t)dims[1];
    for (size_t top = 0, rows; top < width; top += rows) {
        rows = size_min(width - top, ROWS_AT_ONCE);
        for (size_t row = 0; row < rows; row++)
            TRY(weight_read(s->view->source, (top + row) * source_width + first, count,
                            THAW_FLOAT32, s->strip + row * count, err));
        for (size_t column = 0; column < count; column++)
            for (size_t row = 0; row < rows; row++)
                s->piece[column * width + top + row] = s->strip[row * count + column];
    }
    return THAW_OK;
}

static thaw_status stream_transposed(const stream *s, size_t band, thaw_error *err) {
    const int64_t *dims = s->view->header.shape.dims;
    size_t rows = (size_t)dims[0], width = (size_t)dims[1];
    for (size_t first = 0, count; first < rows; first += count) {
        count = size_min(rows - first, band);
        TRY(gather_columns(s, first, count, err));
        TRY(pass_on(s, first * width, count * width, err));
    }
    return THAW_OK;
}

thaw_status weight_view_stream(const weight_view *v, weight_piece_fn take, void *context,
                               thaw_error *err) {
    size_t total = shape_count(&v->header.shape);
    if (total == 0)
        return THAW_OK;
    if (v->source && (v->source->has_checksum || v->source->parts))
        TRY(weight_stream(v->source, v->source->dtype, 1, NULL, NULL, err));
    size_t width = v->transposed ? (size_t)v->header.shape.dims[1] : 1;
    size_t band = size_divide_up(size_min(total, PIECE_ELEMENTS), width);
    stream s = {v, take, context, malloc(band * width * sizeof(float)),
                malloc(band * size_min(width, ROWS_AT_ONCE) * sizeof(float))};
    thaw_status status = !s.piece || !s.strip ? FAIL_MEMORY(err)
                         : v->transposed      ? stream_transposed(&s, band, err)
                                              : stream_run(&s, total, err);
    free(s.piece);
    free(s.strip);
    return status;
}
