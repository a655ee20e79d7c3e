/* Ops that work on each byte string by itself, or join several. */
#include <string.h>
#include <utf8proc.h>

#include "base/fingerprint.h"
#include "data/base64.h"
#include "ops/text_operands.h"
#include "ops/walk.h"

#define STRING_OP(op, least, most, shape_rule, ...)                                                \
    const op_def op_##op = {.name = #op,                                                           \
                            .min_inputs = (least),                                                 \
                            .max_inputs = (most),                                                  \
                            .attrs = {__VA_ARGS__},                                                \
                            .flags = OP_TAKES_UNRANKED,                                            \
                            .infer = (shape_rule),                                                 \
                            .eval = eval_##op}

static thaw_status infer_strings(const op_typing *t) {
    return infer_from_strings(t, THAW_STRING);
}

static bool is_cased(int32_t c) {
    utf8proc_category_t category = utf8proc_category(c);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT;
}

static bool is_case_ignorable(int32_t c) {
    utf8proc_category_t category = utf8proc_category(c);
    return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME ||
           category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_LM ||
           category == UTF8PROC_CATEGORY_SK || c == '\'' || c == '.' || c == ':' || c == 0xb7 ||
           c == 0x2018 || c == 0x2019;
}

static bool word_goes_on(byte_string text, size_t at) {
    while (at < text.size) {
        int32_t c = next_code_point(text, &at);
        if (!is_case_ignorable(c))
            return is_cased(c);
    }
    return false;
}

/* A letter whose capital is several letters, as that of ß is SS, folds to as many. */
static void put_upper(buffer *out, int32_t c) {
    int32_t folded[4];
    utf8proc_ssize_t count = utf8proc_decompose_char(c, folded, 4, UTF8PROC_CASEFOLD, NULL);
    if (count < 2 || count > 4 || utf8proc_category(c) == UTF8PROC_CATEGORY_LU)
        put_code_point(out, utf8proc_toupper(c));
    else
        for (utf8proc_ssize_t i = 0; i < count; i++)
            put_code_point(out, utf8proc_toupper(folded[i]));
}

/* Unicode's full case mappings, of no language in particular. */
static void change_unicode_case(buffer *out, byte_string text, bool upper) {
    enum { DOTTED_I = 0x130, DOT_ABOVE = 0x307, SIGMA = 0x3a3, FINAL_SIGMA = 0x3c2 };
    bool in_word = false;
    for (size_t at = 0; at < text.size;) {
        int32_t c = next_code_point(text, &at);
        c = c < 0 ? REPLACEMENT_CHARACTER : c;
        if (upper)
            put_upper(out, c);
        else if (c == SIGMA && in_word && !word_goes_on(text, at))
            put_code_point(out, FINAL_SIGMA);
        else
            put_code_point(out, utf8proc_tolower(c));
        if (!upper && c == DOTTED_I)
            put_code_point(out, DOT_ABOVE);
        in_word = is_case_ignorable(c) ? in_word : is_cased(c);
    }
}

static thaw_status change_case(buffer *out, const op_call *c, size_t index, void *context) {
    (void)context;
    byte_string text = string_at(c->in[0]->data, index);
    bool upper = c->attrs[CASE_UPPER].i;
    if (c->attrs[CASE_UNICODE].i) {
        change_unicode_case(out, text, upper);
        return THAW_OK;
    }
    buffer_append(out, text.data, text.size);
    for (size_t i = 0; i < out->size; i++)
        if (out->data[i] >= (upper ? 'a' : 'A') && out->data[i] <= (upper ? 'z' : 'Z'))
            out->data[i] ^= 'a' ^ 'A';
    return THAW_OK;
}

static thaw_status eval_change_case(const op_call *c) {
    return make_strings(c, change_case, NULL);
}

STRING_OP(change_case, 1, 1, infer_strings, {"upper", ATTR_INT}, {"unicode", ATTR_INT});

static thaw_status eval_strip(const op_call *c) {
    for (size_t i = 0, count = tensor_count(c->out); i < count; i++) {
        byte_string text = skip_spaces(string_at(c->in[0]->data, i));
        while (text.size > 0 && is_ascii_space(text.data[text.size - 1]))
            text.size--;
        ((byte_string *)c->out->data)[i] = text;
    }
    return THAW_OK;
}

STRING_OP(strip, 1, 1, infer_strings, {0});

/* Characters are counted by their first bytes, so any bytes have a length. */
static size_t count_units(byte_string text, bool characters) {
    size_t count = text.size;
    for (size_t i = 0; characters && i < text.size; i++)
        count -= is_continuation(text.data[i]);
    return count;
}

static size_t bytes_in_units(byte_string text, uint64_t units, bool characters) {
    if (!characters)
        return size_min(units, text.size);
    size_t at = 0;
    for (; units > 0 && at < text.size; units--)
        for (at++; at < text.size && is_continuation(text.data[at]);)
            at++;
    return at;
}

static thaw_status infer_length(const op_typing *t) {
    return infer_from_strings(t, THAW_INT32);
}

static thaw_status eval_string_length(const op_call *c) {
    for (size_t i = 0, count = tensor_count(c->out); i < count; i++)
        ((int32_t *)c->out->data)[i] =
            (int32_t)count_units(string_at(c->in[0]->data, i), c->attrs[IN_CHARACTERS].i);
    return THAW_OK;
}

STRING_OP(string_length, 1, 1, infer_length, {"characters", ATTR_INT});

static thaw_status infer_substring(const op_typing *t) {
    TRY(infer_strings(t));
    for (size_t input = 1; input < 3; input++) {
        TRY(expect_integers(t, input));
        TRY(broadcast_into(t, t->out, t->in[input]));
    }
    return THAW_OK;
}

static thaw_status cut(byte_string *text, int64_t start, int64_t length, const op_call *c) {
    bool characters = c->attrs[IN_CHARACTERS].i;
    int64_t units = (int64_t)count_units(*text, characters);
    if (start < -units || start > units)
        return MISFIT(c, "a string of length %" PRId64 " has no position %" PRId64, units, start);
    size_t before =
        bytes_in_units(*text, (uint64_t)(start < 0 ? start + units : start), characters);
    *text = (byte_string){text->data + before, text->size - before};
    text->size = bytes_in_units(*text, (uint64_t)length, characters);
    return THAW_OK;
}

static thaw_status eval_substring(const op_call *c) {
    const shape *shapes[] = {&c->in[0]->shape, &c->in[1]->shape, &c->in[2]->shape};
    for (walk w = walk_broadcast(&c->out->shape, shapes, 3); walk_next(&w);) {
        for (size_t i = 0, at[3]; i < w.length; i++) {
            for (size_t k = 0; k < 3; k++)
                at[k] = (size_t)(w.offsets[k] + (ptrdiff_t)i * w.steps[k]);
            byte_string *out = (byte_string *)c->out->data + w.position + i;
            *out = string_at(c->in[0]->data, at[0]);
            TRY(cut(out, int_at(c->in[1], at[1]), int_at(c->in[2], at[2]), c));
        }
    }
    return THAW_OK;
}

STRING_OP(substring, 3, 3, infer_substring, {"characters", ATTR_INT});

static thaw_status infer_join(const op_typing *t) {
    TRY(expect_single_string(t, 0));
    *t->out = (tensor_type){THAW_STRING};
    bool open = false;
    for (size_t i = 1; i < t->node->input_count; i++) {
        TRY(expect_dtype(t, i, THAW_STRING));
        open |= t->in[i]->rank == RANK_UNKNOWN;
        if (t->in[i]->rank <= 0)
            continue;
        if (t->out->rank > 0 && type_shapes_differ(t->out, t->in[i]))
            return MISFIT(t, "strings of the shapes %s and %s cannot be joined",
                          type_text(t->out).text, type_text(t->in[i]).text);
        type_copy_shape(t->out, t->in[i]);
    }
    if (open && t->out->rank == 0)
        t->out->rank = RANK_UNKNOWN;
    return THAW_OK;
}

static thaw_status join(buffer *out, const op_call *c, size_t index, void *context) {
    (void)context;
    for (size_t i = 1; i < c->node->input_count; i++) {
        if (i > 1)
            put_string(out, string_at(c->in[0]->data, 0));
        put_string(out, string_at(c->in[i]->data, c->in[i]->shape.rank ? index : 0));
    }
    return THAW_OK;
}

static thaw_status eval_join(const op_call *c) {
    return make_strings(c, join, NULL);
}

STRING_OP(join, 2, OP_ANY_COUNT, infer_join, {0});

static thaw_status infer_reduce_join(const op_typing *t) {
    const tensor_type *x = t->in[0];
    int_list axes;
    bool joined[THAW_MAX_RANK] = {0};
    TRY(expect_dtype(t, 0, THAW_STRING));
    TRY(expect_single_string(t, 2));
    TRY(read_int_list(&axes, t, 1));
    if (x->rank == RANK_UNKNOWN || !axes.all_numbers)
        return THAW_OK;
    for (int i = 0, axis; i < axes.count; i++) {
        TRY(resolve_axis(&axis, t, axes.items[i].factor, x->rank));
        if (joined[axis])
            return MISFIT(t, "axis %d is joined twice", axis);
        joined[axis] = true;
    }
    t->out->rank = 0;
    for (int axis = 0; axis < x->rank; axis++)
        if (!joined[axis] || t->attrs[REDUCE_KEEP_DIMS].i)
            t->out->dims[t->out->rank++] = joined[axis] ? dim_of(1) : x->dims[axis];
    return THAW_OK;
}

/* The input's axes in the order in which its strings are taken: those that stay, and then the
 * others, with the one that was named first innermost. */
typedef struct {
    int axes[THAW_MAX_RANK];
    size_t group; /* The strings that make one. */
} join_order;

static thaw_status join_group(buffer *out, const op_call *c, size_t index, void *context) {
    const join_order *order = context;
    const shape *s = &c->in[0]->shape;
    for (size_t i = 0; i < order->group; i++) {
        size_t rest = index * order->group + i, at = 0;
        for (int k = s->rank; k-- > 0;) {
            size_t size = (size_t)s->dims[order->axes[k]];
            at += rest % size * shape_span(s, order->axes[k] + 1, s->rank);
            rest /= size;
        }
        if (i > 0)
            put_string(out, string_at(c->in[2]->data, 0));
        put_string(out, string_at(c->in[0]->data, at));
    }
    return THAW_OK;
}

static thaw_status eval_reduce_join(const op_call *c) {
    const shape *s = &c->in[0]->shape;
    join_order order = {.group = 1};
    bool joined[THAW_MAX_RANK] = {0};
    for (size_t i = 0; i < tensor_count(c->in[1]); i++) {
        int axis = axis_at(c->in[1], i, s->rank);
        joined[order.axes[s->rank - 1 - (int)i] = axis] = true;
        order.group *= (size_t)s->dims[axis];
    }
    for (int axis = 0, kept = 0; axis < s->rank; axis++)
        if (!joined[axis])
            order.axes[kept++] = axis;
    return make_strings(c, join_group, &order);
}

STRING_OP(reduce_join, 3, 3, infer_reduce_join, {"keep_dims", ATTR_INT});

static thaw_status infer_buckets(const op_typing *t) {
    if (t->attrs[HASH_BUCKETS].i < 1)
        return MISFIT(t, "there must be at least one bucket");
    return infer_from_strings(t, THAW_INT64);
}

static thaw_status eval_hash_bucket(const op_call *c) {
    const uint64_t key[] = {(uint64_t)c->attrs[HASH_KEY_0].i, (uint64_t)c->attrs[HASH_KEY_1].i};
    for (size_t i = 0, count = tensor_count(c->out); i < count; i++) {
        byte_string text = string_at(c->in[0]->data, i);
        uint64_t hash = c->attrs[HASH_KEYED].i ? siphash64(key, text.data, text.size)
                                               : fingerprint64(text.data, text.size);
        ((int64_t *)c->out->data)[i] = (int64_t)(hash % (uint64_t)c->attrs[HASH_BUCKETS].i);
    }
    return THAW_OK;
}

STRING_OP(hash_bucket, 1, 1, infer_buckets, {"buckets", ATTR_INT}, {"keyed", ATTR_INT},
          {"key_0", ATTR_INT}, {"key_1", ATTR_INT});

static thaw_status to_base64(buffer *out, const op_call *c, size_t index, void *context) {
    (void)context;
    byte_string bytes = string_at(c->in[0]->data, index);
    base64_encode(out, bytes.data, bytes.size);
    for (size_t i = 0; i < out->size; i++)
        if (out->data[i] == '+' || out->data[i] == '/')
            out->data[i] = out->data[i] == '+' ? '-' : '_';
    while (!c->attrs[0].i && out->size > 0 && out->data[out->size - 1] == '=')
        out->size--;
    return THAW_OK;
}

static thaw_status eval_encode_base64(const op_call *c) {
    return make_strings(c, to_base64, NULL);
}

STRING_OP(encode_base64, 1, 1, infer_strings, {"pad", ATTR_INT});

static thaw_status from_base64(buffer *out, const op_call *c, size_t index, void *context) {
    (void)context;
    byte_string text = string_at(c->in[0]->data, index);
    if (base64_decode(out, text.data, text.size) || out->failed)
        return THAW_OK;
    return MISFIT(c, "string %zu is not base64", index);
}

static thaw_status eval_decode_base64(const op_call *c) {
    return make_strings(c, from_base64, NULL);
}

STRING_OP(decode_base64, 1, 1, infer_strings, {0});
