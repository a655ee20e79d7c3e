/* Resizing images. Each output row or column is a weighted sum of a few of the source's. The places
 * are worked out in float32, step for step as TensorFlow does, since rounding picks the pixel. */
#include <math.h>
#include <string.h>

#include "base/pool.h"
#include "ops/gradients.h"
#include "ops/operands.h"

static thaw_status infer_resize(const op_typing *t) {
    const tensor_type *x = t->in[0];
    int64_t method = t->attrs[RESIZE_METHOD].i;
    if ((uint64_t)method >= RESIZE_METHOD_COUNT ||
        (t->attrs[RESIZE_ALIGN_CORNERS].i && t->attrs[RESIZE_HALF_PIXEL_CENTERS].i))
        return FAIL(t->err, THAW_ERROR_MODEL, "resize needs a known method and one alignment");
    TRY(expect_rank(t, 0, 4, 4));
    if (method != RESIZE_NEAREST)
        TRY(expect_dtype(t, 0, THAW_FLOAT32));
    int_list sizes;
    TRY(read_int_list(&sizes, t, 1));
    if (sizes.count >= 0 && sizes.count != 2)
        return MISFIT(t, "resize is given %d sizes, not a height and a width", sizes.count);
    type_copy_shape(t->out, x);
    for (int axis = 1; axis <= 2; axis++) {
        t->out->dims[axis] = sizes.count < 0 ? dim_unknown() : sizes.items[axis - 1];
        if (dim_is(x->dims[axis], 0) || dim_is(t->out->dims[axis], 0))
            return MISFIT(t, "resize cannot take or make an image without pixels");
    }
    return THAW_OK;
}

enum { MOST_SOURCES = 4 };

typedef struct {
    size_t places[MOST_SOURCES];
    float weights[MOST_SOURCES];
} sources;

typedef struct {
    size_t length; /* Of the source. */
    float scale;
    bool align_corners, half_pixel_centers;
} scaling;

static scaling scaling_of(const op_call *c, int64_t from, int64_t to) {
    bool corners = c->attrs[RESIZE_ALIGN_CORNERS].i, spans = corners && to > 1;
    return (scaling){(size_t)from, (float)(from - spans) / (float)(to - spans), corners,
                     c->attrs[RESIZE_HALF_PIXEL_CENTERS].i};
}

static size_t nearest_inside(const scaling *s, double place) {
    return place < 0 ? 0 : size_min((size_t)place, s->length - 1);
}

static float scaled(const scaling *s, size_t index) {
    return ((float)index + (s->half_pixel_centers ? 0.5f : 0)) * s->scale;
}

static float place_of(const scaling *s, size_t index) {
    return scaled(s, index) - (s->half_pixel_centers ? 0.5f : 0);
}

static sources nearest_sources(const scaling *s, size_t index) {
    float place = scaled(s, index);
    return (sources){{nearest_inside(s, s->align_corners ? roundf(place) : floorf(place))}, {1}};
}

static sources linear_sources(const scaling *s, size_t index) {
    float place = place_of(s, index), below = floorf(place);
    return (sources){{nearest_inside(s, below), nearest_inside(s, ceilf(place))},
                     {1 - (place - below), place - below}};
}

/* Keys' cubic kernel, at a distance of at most 2. */
static double cubic_weight(double a, double x) {
    return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : ((a * x - 5 * a) * x + 8 * a) * x - 4 * a;
}

/* Distances are rounded to 1024ths. Beyond the edge lies the edge's own pixel, or with half-pixel
 * centres nothing. */
static sources cubic_sources(const scaling *s, size_t index) {
    float place = place_of(s, index), below = floorf(place), sum = 0;
    double fraction = rintf((place - below) * 1024) / 1024;
    sources found;
    for (int i = 0; i < MOST_SOURCES; i++) {
        double wanted = (double)below + i - 1;
        found.places[i] = nearest_inside(s, wanted);
        found.weights[i] =
            (float)cubic_weight(s->half_pixel_centers ? -0.5 : -0.75, fabs(i - 1 - fraction));
        if (s->half_pixel_centers && (double)found.places[i] != wanted)
            found.weights[i] = 0;
        sum += found.weights[i];
    }
    for (int i = 0; s->half_pixel_centers && sum != 0 && i < MOST_SOURCES; i++)
        found.weights[i] /= sum;
    return found;
}

static sources (*const finders[RESIZE_METHOD_COUNT])(const scaling *, size_t) = {
    nearest_sources, linear_sources, cubic_sources};

/* The two ends are blended by their difference, so that equal pixels stay exactly what they are. */
static float blend(const float values[MOST_SOURCES], const sources *s, bool cubic) {
    if (!cubic)
        return values[0] + (values[1] - values[0]) * s->weights[1];
    float sum = 0;
    for (int i = 0; i < MOST_SOURCES; i++)
        sum += values[i] * s->weights[i];
    return sum;
}

static void interpolate(float *pixel, const float *image, const shape *of, const sources *row,
                        const sources *column, bool cubic) {
    size_t width = (size_t)of->dims[2], channels = (size_t)of->dims[3], count = cubic ? 4 : 2;
    for (size_t channel = 0; channel < channels; channel++) {
        float across[MOST_SOURCES], down[MOST_SOURCES];
        for (size_t y = 0; y < count; y++) {
            for (size_t x = 0; x < count; x++)
                across[x] =
                    image[(row->places[y] * width + column->places[x]) * channels + channel];
            down[y] = blend(across, column, cubic);
        }
        pixel[channel] = blend(down, row, cubic);
    }
}

typedef struct {
    const op_call *call;
    const sources *rows, *columns;
} resize_job;

static void resize_row(void *context, size_t index, int seat) {
    (void)seat;
    const resize_job *job = context;
    const tensor *x = job->call->in[0], *out = job->call->out;
    int64_t method = job->call->attrs[RESIZE_METHOD].i;
    size_t height = (size_t)out->shape.dims[1], width = (size_t)out->shape.dims[2];
    size_t size = (size_t)x->shape.dims[3] * dtype_size(x->dtype);
    const char *image = (const char *)x->data + index / height * shape_span(&x->shape, 1, 3) * size;
    const sources *row = &job->rows[index % height];
    char *pixel = (char *)out->data + index * width * size;
    for (const sources *column = job->columns; column < job->columns + width; column++) {
        size_t nearest = row->places[0] * (size_t)x->shape.dims[2] + column->places[0];
        if (method == RESIZE_NEAREST)
            memcpy(pixel, image + nearest * size, size);
        else
            interpolate((float *)pixel, (const float *)image, &x->shape, row, column,
                        method == RESIZE_BICUBIC);
        pixel += size;
    }
}

/* Those of each row of `to` and then of each column, in scratch memory; NULL if there is none. */
static sources *find_sources(const op_call *c, const shape *from, const shape *to) {
    sources *all = op_scratch(c, (size_t)(to->dims[1] + to->dims[2]) * sizeof *all), *next = all;
    for (int axis = 1; all && axis <= 2; axis++) {
        scaling s = scaling_of(c, from->dims[axis], to->dims[axis]);
        for (size_t i = 0; i < (size_t)to->dims[axis]; i++)
            *next++ = finders[c->attrs[RESIZE_METHOD].i](&s, i);
    }
    return all;
}

static thaw_status eval_resize(const op_call *c) {
    if (tensor_count(c->out) == 0)
        return THAW_OK;
    const sources *rows = find_sources(c, &c->in[0]->shape, &c->out->shape);
    if (!rows)
        return THAW_ERROR_MEMORY;
    pool_run(c->on.threads, shape_span(&c->out->shape, 0, 2), resize_row,
             &(resize_job){c, rows, rows + c->out->shape.dims[1]});
    return THAW_OK;
}

/* Adds a pixel's gradient to those that it was made from. */
static void spread_pixel(float *image, const shape *of, const float *pixel, const sources *row,
                         const sources *column) {
    size_t width = (size_t)of->dims[2], channels = (size_t)of->dims[3];
    for (size_t y = 0; y < MOST_SOURCES; y++) {
        for (size_t x = 0; x < MOST_SOURCES; x++) {
            float share = row->weights[y] * column->weights[x];
            float *to = image + (row->places[y] * width + column->places[x]) * channels;
            for (size_t i = 0; share != 0 && i < channels; i++)
                to[i] += share * pixel[i];
        }
    }
}

static void spread_image(void *context, size_t index, int seat) {
    (void)seat;
    const resize_job *job = context;
    const tensor *dy = job->call->in[0], *dx = job->call->out;
    const float *pixel = (const float *)dy->data + index * shape_span(&dy->shape, 1, 4);
    float *image = (float *)dx->data + index * shape_span(&dx->shape, 1, 4);
    for (int64_t y = 0; y < dy->shape.dims[1]; y++)
        for (int64_t x = 0; x < dy->shape.dims[2]; x++, pixel += dy->shape.dims[3])
            spread_pixel(image, &dx->shape, pixel, &job->rows[y], &job->columns[x]);
}

static thaw_status infer_resize_gradient(const op_typing *t) {
    return infer_from_sizes(t, 1);
}

static thaw_status eval_resize_gradient(const op_call *c) {
    const shape *resized = &c->in[0]->shape;
    const sources *rows = find_sources(c, &c->out->shape, resized);
    if (!rows)
        return THAW_ERROR_MEMORY;
    clear_output(c);
    pool_run(c->on.threads, (size_t)resized->dims[0], spread_image,
             &(resize_job){c, rows, rows + resized->dims[1]});
    return THAW_OK;
}

/* The gradient of a resize's output, and all the sizes of its input; its attributes. */
static const op_def op_resize_gradient = {
    .name = "resize_gradient",
    .min_inputs = 2,
    .max_inputs = 2,
    .attrs = {{"method", ATTR_INT}, {"align_corners", ATTR_INT}, {"half_pixel_centers", ATTR_INT}},
    .infer = infer_resize_gradient,
    .eval = eval_resize_gradient};

static void resize_gradient(const op_backward *g) {
    g->in[0] = BUILD_WITH(g->b, &op_resize_gradient, g->node->attrs, g->out[0],
                          build_shape_of(g->b, g->node->inputs[0]));
}

const op_def op_resize = {
    .name = "resize",
    .min_inputs = 2,
    .max_inputs = 2,
    .attrs = {{"method", ATTR_INT}, {"align_corners", ATTR_INT}, {"half_pixel_centers", ATTR_INT}},
    .infer = infer_resize,
    .eval = eval_resize,
    .gradient = resize_gradient};
