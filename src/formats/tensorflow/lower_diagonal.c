/* The diagonals and bands of matrices. Diagonal k lies k columns right of the main one. */
#include "formats/tensorflow/lower.h"

/* The numbers of a matrix's rows and columns, which broadcast to its shape. */
typedef struct {
    value *row, *column;
} grid;

static grid make_grid(builder *b, value *rows, value *columns) {
    value *row = BUILD(b, &op_expand_dims, build_positions(b, rows), build_int(b, -1));
    return (grid){row, build_positions(b, columns)};
}

static grid grid_of(builder *b, value *x) {
    value *rows = build_size(b, x, -2);
    return make_grid(b, rows, build_size(b, x, -1));
}

static value *number_input(tf_lowering *l, size_t input, int64_t fallback) {
    if (input >= l->inputs.count)
        return build_int(l->b, fallback);
    return build_cast(l->b, tf_input(l, input), THAW_INT64);
}

static value *is_negative(builder *b, value *x) {
    return BUILD(b, &op_less, x, build_int(b, 0));
}

/* Whether `far` is at most `limit` more than `near`. A negative limit is none. */
static value *is_within(builder *b, value *far, value *near, value *limit) {
    value *within = BUILD(b, &op_less_equal, BUILD(b, &op_sub, far, near), limit);
    return BUILD(b, &op_or, within, is_negative(b, limit));
}

static void lower_band_part(tf_lowering *l) {
    builder *b = l->b;
    grid g = grid_of(b, tf_input(l, 0));
    value *below = is_within(b, g.row, g.column, number_input(l, 1, 0));
    value *above = is_within(b, g.column, g.row, number_input(l, 2, 0));
    tf_give(l, BUILD(b, &op_select, BUILD(b, &op_and, below, above), tf_input(l, 0), tf_zero(l)));
}

/* The ops take one k, or the first and last of a band. */
static value *diagonal_input(tf_lowering *l, size_t input) {
    builder *b = l->b;
    value *ends = build_flatten(b, number_input(l, input, 0)), *k = build_take(b, ends, 0, 0);
    return build_checked(b, k, BUILD(b, &op_equal, ends, k),
                         "thaw takes one diagonal at a time, not those from and to", ends);
}

static value *first_column(builder *b, value *k) {
    return BUILD(b, &op_maximum, k, build_int(b, 0));
}

static value *first_row(builder *b, value *k) {
    return first_column(b, BUILD(b, &op_neg, k));
}

/* `elements` on diagonal k, and `rest` elsewhere. */
static value *set_diagonal(builder *b, grid g, value *k, value *elements, value *rest) {
    value *on_it = BUILD(b, &op_equal, BUILD(b, &op_sub, g.column, g.row), k);
    value *along =
        BUILD(b, &op_select, on_it, BUILD(b, &op_minimum, g.row, g.column), build_int(b, 0));
    return BUILD(b, &op_select, on_it, BUILD(b, &op_gather, elements, along, build_int(b, -1)),
                 rest);
}

static void lower_set_diag(tf_lowering *l) {
    grid g = grid_of(l->b, tf_input(l, 0));
    tf_give(l, set_diagonal(l->b, g, diagonal_input(l, 2), tf_input(l, 1), tf_input(l, 0)));
}

/* A side that is given as -1 is as short as can be; but if both are, the matrix is square. */
static value *side_of(builder *b, value *given, value *other_given, value *least,
                      value *other_least) {
    value *square = BUILD(b, &op_maximum, least, other_least);
    value *chosen = BUILD(b, &op_select, is_negative(b, other_given), square, least);
    return BUILD(b, &op_select, is_negative(b, given), chosen, given);
}

static void lower_matrix_diag(tf_lowering *l) {
    builder *b = l->b;
    value *elements = tf_input(l, 0), *k = diagonal_input(l, 1);
    value *length = build_size(b, elements, -1);
    value *rows = number_input(l, 2, -1), *least_rows = BUILD(b, &op_add, length, first_row(b, k));
    value *columns = number_input(l, 3, -1);
    value *least_columns = BUILD(b, &op_add, length, first_column(b, k));
    value *height = side_of(b, rows, columns, least_rows, least_columns);
    grid g = make_grid(b, height, side_of(b, columns, rows, least_columns, least_rows));
    tf_give(l, set_diagonal(b, g, k, elements, l->inputs.count > 4 ? tf_input(l, 4) : tf_zero(l)));
}

static value *take_diagonal(builder *b, value *x, value *k) {
    value *row = first_row(b, k), *column = first_column(b, k), *width = build_size(b, x, -1);
    value *rows_left = BUILD(b, &op_sub, build_size(b, x, -2), row);
    value *length = BUILD(b, &op_minimum, rows_left, BUILD(b, &op_sub, width, column));
    value *along = build_positions(b, length);
    value *row_starts = BUILD(b, &op_mul, BUILD(b, &op_add, along, row), width);
    value *positions = BUILD(b, &op_add, row_starts, BUILD(b, &op_add, along, column));
    value *batch = BUILD(b, &op_strided_slice, BUILD(b, &op_shape, x), BUILD_INTS(b, 0),
                         BUILD_INTS(b, -2), BUILD_INTS(b, 1));
    value *area = build_flatten(b, BUILD(b, &op_mul, build_size(b, x, -2), width));
    value *flat = BUILD(b, &op_reshape, x, BUILD(b, &op_concat, batch, area, build_int(b, 0)));
    return BUILD(b, &op_gather, flat, positions, build_int(b, -1));
}

static void lower_matrix_diag_part(tf_lowering *l) {
    tf_give(l, take_diagonal(l->b, tf_input(l, 0), diagonal_input(l, 1)));
}

/* In these two the matrix's rows and columns each have a whole shape. */
static void lower_diag(tf_lowering *l) {
    builder *b = l->b;
    value *x = tf_input(l, 0), *sizes = BUILD(b, &op_shape, x), *zero = build_int(b, 0);
    value *count = build_count(b, x), *elements = build_flatten(b, x);
    grid g = make_grid(b, count, count);
    value *matrix = set_diagonal(b, g, zero, elements, tf_zero(l));
    tf_give(l, BUILD(b, &op_reshape, matrix, BUILD(b, &op_concat, sizes, sizes, zero)));
}

static void lower_diag_part(tf_lowering *l) {
    builder *b = l->b;
    value *x = tf_input(l, 0), *zero = build_int(b, 0);
    value *halves = BUILD(b, &op_reshape, BUILD(b, &op_shape, x), BUILD_INTS(b, 2, -1));
    value *matrix = BUILD(b, &op_reshape, x, BUILD(b, &op_reduce_prod, halves, build_int(b, 1)));
    value *elements = take_diagonal(b, matrix, zero);
    tf_give(l, BUILD(b, &op_reshape, elements, build_take(b, halves, 0, 0)));
}

const tf_op tf_diagonal_ops[] = {
    {"MatrixBandPart", lower_band_part},
    {"MatrixDiag", lower_matrix_diag},
    {"MatrixDiagV2", lower_matrix_diag},
    {"MatrixDiagV3", lower_matrix_diag},
    {"MatrixSetDiag", lower_set_diag},
    {"MatrixSetDiagV2", lower_set_diag},
    {"MatrixSetDiagV3", lower_set_diag},
    {"MatrixDiagPart", lower_matrix_diag_part},
    {"MatrixDiagPartV2", lower_matrix_diag_part},
    {"MatrixDiagPartV3", lower_matrix_diag_part},
    {"Diag", lower_diag},
    {"DiagPart", lower_diag_part},
    {0},
};
