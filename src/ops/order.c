/* Ops that sort and search. All give positions, from which a gather takes the elements. */
#include <math.h>
#include <string.h>

#include "ops/operands.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_strings(byte_string a, byte_string b) {
    size_t common = size_min(a.size, b.size);
    int order = common > 0 ? memcmp(a.data, b.data, common) : 0;
    return order != 0 ? order : COMPARE(a.size, b.size);
}

static double real_at(const tensor *t, size_t index) {
    return t->dtype == THAW_FLOAT32 ? ((const float *)t->data)[index]
                                    : dtype_read_double(t->data, t->dtype, index);
}

/* A total order of elements of one type, with NaN last. */
static int compare(const tensor *a, size_t i, const tensor *b, size_t k) {
    if (a->dtype == THAW_STRING)
        return compare_strings(((const byte_string *)a->data)[i],
                               ((const byte_string *)b->data)[k]);
    if (a->dtype == THAW_UINT64)
        return COMPARE((uint64_t)int_at(a, i), (uint64_t)int_at(b, k));
    if (!dtype_is_float(a->dtype))
        return COMPARE(int_at(a, i), int_at(b, k));
    double x = real_at(a, i), y = real_at(b, k);
    return isnan(x) || isnan(y) ? COMPARE(isnan(x) != 0, isnan(y) != 0) : COMPARE(x, y);
}

/* A tensor seen as its slices along one axis. */
typedef struct {
    const tensor *t;
    size_t first; /* Element. */
    size_t blocks, count, inner;
} slices;

static slices slices_along(const tensor *t, int axis) {
    return (slices){t, 0, shape_span(&t->shape, 0, axis), (size_t)t->shape.dims[axis],
                    shape_span(&t->shape, axis + 1, t->shape.rank)};
}

static slices elements_of_row(const tensor *t, size_t row) {
    size_t width = (size_t)t->shape.dims[t->shape.rank - 1];
    return (slices){t, row * width, 1, width, 1};
}

static size_t element_of(const slices *s, size_t slice, size_t index) {
    return s->first + (index / s->inner * s->count + slice) * s->inner + index % s->inner;
}

static int compare_slices(const slices *a, size_t i, const slices *b, size_t k) {
    int order = 0;
    for (size_t at = 0; order == 0 && at < a->blocks * a->inner; at++)
        order = compare(a->t, element_of(a, i, at), b->t, element_of(b, k, at));
    return order;
}

/* The larger leads, or of equals the earlier. */
static bool leads(const slices *s, int64_t a, int64_t b) {
    int order = compare_slices(s, (size_t)a, s, (size_t)b);
    return order != 0 ? order > 0 : a < b;
}

/* Puts `item` at `at` or below, in a heap where no item leads its children. */
static void sift(int64_t *heap, size_t size, size_t at, int64_t item, const slices *s) {
    for (size_t child; (child = 2 * at + 1) < size; at = child) {
        child += child + 1 < size && leads(s, heap[child], heap[child + 1]);
        if (!leads(s, item, heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = item;
}

/* The positions of the `wanted` leading slices, in order. */
static void find_leaders(int64_t *out, size_t wanted, const slices *s) {
    for (size_t i = wanted; i-- > 0;)
        sift(out, wanted, i, (int64_t)i, s);
    for (size_t i = wanted; wanted > 0 && i < s->count; i++)
        if (leads(s, (int64_t)i, out[0]))
            sift(out, wanted, 0, (int64_t)i, s);
    for (size_t left = wanted; left-- > 1;) {
        int64_t last = out[0];
        sift(out, left, 0, out[left], s);
        out[left] = last;
    }
}

static thaw_status infer_top_k(const op_typing *t) {
    const tensor_type *x = t->in[0];
    t->out->dtype = THAW_INT64;
    TRY(expect_rank(t, 0, 1, THAW_MAX_RANK));
    TRY(expect_integers(t, 1));
    TRY(expect_single(t, 1));
    if (x->rank == RANK_UNKNOWN)
        return THAW_OK;
    dim k = type_element(t->in[1], 0), width = type_width(x);
    if (k.factor < 0 || (dim_differs(k, width) && k.factor > width.factor))
        return MISFIT(t, "rows of the shape %s do not have a top %" PRId64, type_text(x).text,
                      k.factor);
    type_copy_shape(t->out, x);
    t->out->dims[x->rank - 1] = k;
    return THAW_OK;
}

static thaw_status eval_top_k(const op_call *c) {
    size_t k = (size_t)int_at(c->in[1], 0);
    for (size_t row = 0; row * k < tensor_count(c->out); row++) {
        slices elements = elements_of_row(c->in[0], row);
        find_leaders((int64_t *)c->out->data + row * k, k, &elements);
    }
    return THAW_OK;
}

const op_def op_top_k = {.name = "top_k",
                         .min_inputs = 2,
                         .max_inputs = 2,
                         .flags = OP_TAKES_UNRANKED,
                         .infer = infer_top_k,
                         .eval = eval_top_k};

/* Input 1 must have the type and shape of input 0, but for one axis. */
static thaw_status expect_alike_but(const op_typing *t, int axis) {
    tensor_type like = *t->in[0];
    like.dims[axis] = dim_unknown();
    TRY(expect_dtype(t, 1, like.dtype));
    return expect_shape(t, 1, &like);
}

static thaw_status infer_index_of(const op_typing *t) {
    *t->out = (tensor_type){THAW_INT64, 1, {dim_unknown()}};
    int axis = AXIS_UNKNOWN;
    if (t->in[0]->rank != RANK_UNKNOWN)
        TRY(read_axis(&axis, t, 2, t->in[0]->rank));
    if (axis == AXIS_UNKNOWN)
        return THAW_OK;
    t->out->dims[0] = t->in[0]->dims[axis];
    return expect_alike_but(t, axis);
}

static bool holds_nan(const slices *s, size_t slice) {
    for (size_t at = 0; dtype_is_float(s->t->dtype) && at < s->blocks * s->inner; at++)
        if (isnan(real_at(s->t, element_of(s, slice, at))))
            return true;
    return false;
}

static int64_t index_of(const slices *x, size_t slice, const slices *among, const int64_t *order) {
    size_t low = 0, high = among->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_slices(among, (size_t)order[middle], x, slice) > 0)
            low = middle + 1;
        else
            high = middle;
    }
    bool found = low < among->count && compare_slices(among, (size_t)order[low], x, slice) == 0;
    return found && !holds_nan(x, slice) ? order[low] : -1;
}

static thaw_status eval_index_of(const op_call *c) {
    int axis = axis_at(c->in[2], 0, c->in[0]->shape.rank);
    slices x = slices_along(c->in[0], axis), among = slices_along(c->in[1], axis);
    int64_t *order = op_scratch(c, among.count * sizeof *order);
    if (!order)
        return THAW_ERROR_MEMORY;
    find_leaders(order, among.count, &among);
    for (size_t i = 0; i < x.count; i++)
        ((int64_t *)c->out->data)[i] = index_of(&x, i, &among, order);
    return THAW_OK;
}

const op_def op_index_of = {.name = "index_of",
                            .min_inputs = 3,
                            .max_inputs = 3,
                            .flags = OP_TAKES_UNRANKED,
                            .infer = infer_index_of,
                            .eval = eval_index_of};

static thaw_status infer_search_sorted(const op_typing *t) {
    t->out->dtype = THAW_INT64;
    TRY(expect_rank(t, 0, 1, THAW_MAX_RANK));
    type_copy_shape(t->out, t->in[1]);
    return t->in[0]->rank == RANK_UNKNOWN ? THAW_OK : expect_alike_but(t, t->in[0]->rank - 1);
}

static thaw_status eval_search_sorted(const op_call *c) {
    const tensor *x = c->in[1];
    int most_passed = c->attrs[0].i ? 0 : -1;
    for (size_t i = 0, count = tensor_count(x); i < count; i++) {
        slices sorted = elements_of_row(c->in[0], i / (size_t)x->shape.dims[x->shape.rank - 1]);
        size_t low = 0, high = sorted.count;
        while (low < high) {
            size_t middle = low + (high - low) / 2;
            if (compare(sorted.t, sorted.first + middle, x, i) <= most_passed)
                low = middle + 1;
            else
                high = middle;
        }
        ((int64_t *)c->out->data)[i] = (int64_t)low;
    }
    return THAW_OK;
}

const op_def op_search_sorted = {.name = "search_sorted",
                                 .min_inputs = 2,
                                 .max_inputs = 2,
                                 .attrs = {{"after_equals", ATTR_INT}},
                                 .flags = OP_TAKES_UNRANKED,
                                 .infer = infer_search_sorted,
                                 .eval = eval_search_sorted};
