/* Runs of neighbouring words, joined. */
#include "ops/text_operands.h"

enum { WORDS, SPLITS, WIDTHS, TEXTS };
enum { SEPARATOR, LEFT_PAD, RIGHT_PAD, TEXT_COUNT };
enum { WIDEST = 1 << 16 };

/* The n-grams of one width in one row. */
typedef struct {
    int64_t width, padding, count;
} gram_run;

/* Run `index` of a row, where the one after the last width is for a row too short for any. */
static gram_run run_of(size_t index, const tensor_type *widths, int64_t words, int64_t so_far,
                       const attr *attrs) {
    int64_t padding = attrs[NGRAMS_PADDING].i;
    if (index == (size_t)type_count(widths).factor)
        return (gram_run){words + 2 * padding, padding,
                          attrs[NGRAMS_KEEP_SHORT].i && so_far == 0 && words > 0 && padding >= 0};
    int64_t width = type_element(widths, index).factor;
    padding = padding < 0 || padding >= width ? width - 1 : padding;
    int64_t count = words + 2 * padding - width + 1;
    return (gram_run){width, padding, count > 0 ? count : 0};
}

static thaw_status check_widths(size_t *count, const op_typing *t) {
    TRY(expect_dtype(t, WIDTHS, THAW_INT64));
    bool fit = elements_known(count, t->in[WIDTHS]) && t->attrs[NGRAMS_PADDING].i <= WIDEST &&
               t->attrs[NGRAMS_PADDING].i >= -1;
    for (size_t i = 0; fit && i < *count; i++) {
        int64_t width = type_element(t->in[WIDTHS], i).factor;
        fit = width >= 1 && width <= WIDEST;
    }
    return fit ? THAW_OK
               : MISFIT(t, "the widths of n-grams must be constants from 1 to %d", WIDEST);
}

static thaw_status infer(const op_typing *t) {
    size_t widths, bounds;
    dim words = type_count(t->in[WORDS]), total = dim_unknown();
    TRY(expect_dtype(t, WORDS, THAW_STRING));
    TRY(check_row_splits(t, SPLITS, words));
    TRY(check_widths(&widths, t));
    TRY(expect_dtype(t, TEXTS, THAW_STRING));
    if (!dim_is(type_count(t->in[TEXTS]), TEXT_COUNT))
        return MISFIT(t, "n-grams need a separator and two pads");
    if (dim_is_number(words) && elements_known(&bounds, t->in[SPLITS])) {
        total = dim_of(0);
        for (size_t row = 1; row < bounds && words.factor > 0; row++) {
            int64_t length = type_element(t->in[SPLITS], row).factor -
                             type_element(t->in[SPLITS], row - 1).factor;
            int64_t in_row = 0;
            for (size_t i = 0; i <= widths; i++)
                in_row += run_of(i, t->in[WIDTHS], length, in_row, t->attrs).count;
            total = dim_add(total, dim_of(in_row));
        }
    }
    t->out[0] = (tensor_type){THAW_STRING, 1, {total}};
    t->out[1] = (tensor_type){THAW_INT64, 1, {type_count(t->in[SPLITS])}};
    return THAW_OK;
}

static void put_gram(buffer *out, const op_call *c, size_t row, int64_t first, int64_t width) {
    int64_t start = int_at(c->in[SPLITS], row), end = int_at(c->in[SPLITS], row + 1);
    const void *texts = c->in[TEXTS]->data;
    for (int64_t i = 0, at = start + first; i < width; i++, at++) {
        if (i > 0)
            put_string(out, string_at(texts, SEPARATOR));
        put_string(out, at < start  ? string_at(texts, LEFT_PAD)
                        : at >= end ? string_at(texts, RIGHT_PAD)
                                    : string_at(c->in[WORDS]->data, (size_t)at));
    }
}

static thaw_status make_rows(buffer *made, const op_call *c) {
    tensor_type widths = type_of_tensor(c->in[WIDTHS]);
    byte_string *grams = c->out[0].data;
    int64_t *splits = c->out[1].data, count = splits[0] = 0;
    for (size_t row = 0; row + 1 < tensor_count(c->in[SPLITS]); splits[++row] = count) {
        int64_t length = int_at(c->in[SPLITS], row + 1) - int_at(c->in[SPLITS], row);
        for (size_t i = 0; i <= tensor_count(c->in[WIDTHS]) && tensor_count(c->in[WORDS]); i++) {
            gram_run run = run_of(i, &widths, length, count - splits[row], c->attrs);
            for (int64_t k = 0; k < run.count; k++) {
                put_gram(made, c, row, k - run.padding, run.width);
                TRY(keep_string(&grams[count++], made, c));
            }
        }
    }
    return THAW_OK;
}

static thaw_status eval(const op_call *c) {
    buffer made = {0};
    thaw_status status = make_rows(&made, c);
    buffer_free(&made);
    return status;
}

static int64_t two_outputs(const attr *attrs) {
    (void)attrs;
    return 2;
}

const op_def op_ngrams = {.name = "ngrams",
                          .min_inputs = 4,
                          .max_inputs = 4,
                          .attrs = {{"padding", ATTR_INT}, {"keep_short", ATTR_INT}},
                          .flags = OP_TAKES_UNRANKED,
                          .infer = infer,
                          .eval = eval,
                          .output_count = two_outputs};
