/* Einsum, evaluated as its definition reads. A pass turns all but those that take or make a
 * diagonal into matrix products. */
#include "ops/einsum.h"
#include "ops/gradients.h"

#include <string.h>

#include "ops/operands.h"
#include "ops/totals.h"
#include "ops/walk.h"

enum { LABELS = 128, NO_ELLIPSIS = -1 };

static bool is_letter(int c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* Reads a term's letters, and where its ellipsis stands. Stops at anything else. */
static int read_term(einsum_term *out, const char **text) {
    int ellipsis = NO_ELLIPSIS;
    for (const char *at = *text;; *text = ++at) {
        if (is_letter(*at) && out->rank < THAW_MAX_RANK) {
            out->labels[out->rank++] = (uint8_t)*at;
        } else if (ellipsis == NO_ELLIPSIS && strncmp(at, "...", 3) == 0) {
            ellipsis = out->rank;
            at += 2;
        } else if (*at != ' ') {
            return ellipsis;
        }
    }
}

/* Puts `count` axes where the ellipsis stands. */
static bool fill_ellipsis(einsum_term *term, int ellipsis, int count) {
    if (count == 0)
        return true;
    if (count < 0 || ellipsis == NO_ELLIPSIS || term->rank + count > THAW_MAX_RANK)
        return false;
    memmove(term->labels + ellipsis + count, term->labels + ellipsis,
            (size_t)(term->rank - ellipsis));
    for (int i = 0; i < count; i++)
        term->labels[ellipsis + i] = (uint8_t)(count - 1 - i);
    term->rank += count;
    return true;
}

static bool skip(const char **text, const char *mark) {
    bool found = strncmp(*text, mark, strlen(mark)) == 0;
    *text += found ? strlen(mark) : 0;
    return found;
}

static bool parse(einsum_equation *out, const char *text, const tensor_type *const inputs[2]) {
    int widest = 0;
    for (size_t i = 0; i < 2 && inputs[i]; i++) {
        if (i > 0 && !skip(&text, ","))
            return false;
        int ellipsis = read_term(&out->inputs[i], &text);
        int unnamed = inputs[i]->rank - out->inputs[i].rank;
        if (!fill_ellipsis(&out->inputs[i], ellipsis, unnamed))
            return false;
        widest = unnamed > widest ? unnamed : widest;
    }
    if (!skip(&text, "->") || !fill_ellipsis(&out->output, read_term(&out->output, &text), widest))
        return false;
    for (int axis = 0; axis < out->output.rank; axis++) {
        uint8_t label = out->output.labels[axis];
        if (einsum_axis(&out->inputs[0], label) < 0 && einsum_axis(&out->inputs[1], label) < 0)
            return false;
    }
    return *text == '\0';
}

thaw_status einsum_parse(einsum_equation *out, const char *text, const tensor_type *first,
                         const tensor_type *second, thaw_error *err) {
    *out = (einsum_equation){0};
    if (text && parse(out, text, (const tensor_type *[]){first, second}))
        return THAW_OK;
    return FAIL(err, THAW_ERROR_DATA, "\"%s\" is no equation for an einsum of %s%s%s",
                text ? text : "", type_text(first).text, second ? " and " : "",
                second ? type_text(second).text : "");
}

int einsum_axis(const einsum_term *term, uint8_t label) {
    const uint8_t *found = memchr(term->labels, label, (size_t)term->rank);
    return found ? (int)(found - term->labels) : -1;
}

/* Adds what one more axis says about the size of its label. */
static thaw_status meet_size(const op_typing *t, uint8_t label, dim *size, dim other) {
    if (!is_letter(label)) {
        tensor_type both = {.rank = 1, .dims = {*size}};
        TRY(broadcast_into(t, &both, &(tensor_type){.rank = 1, .dims = {other}}));
        *size = both.dims[0];
        return THAW_OK;
    }
    if (dim_differs(*size, other))
        return MISFIT(t, "in the einsum \"%s\", %c is both %" PRId64 " and %" PRId64,
                      t->attrs[0].text, label, size->factor, other.factor);
    *size = dim_merge(*size, other);
    return THAW_OK;
}

static thaw_status infer_einsum(const op_typing *t) {
    if (!totals_take(t->out->dtype) || t->out->dtype == THAW_BOOL)
        return refuse_dtype(t, t->out->dtype);
    if (t->in[1])
        TRY(expect_dtype(t, 1, t->out->dtype));
    einsum_equation e;
    TRY(einsum_parse(&e, t->attrs[0].text, t->in[0], t->in[1], t->err));
    dim sizes[LABELS];
    for (int label = 0; label < LABELS; label++)
        sizes[label] = is_letter(label) ? dim_unknown() : dim_of(1);
    for (size_t i = 0; i < t->node->input_count; i++) {
        for (int axis = 0; axis < e.inputs[i].rank; axis++) {
            uint8_t label = e.inputs[i].labels[axis];
            TRY(meet_size(t, label, &sizes[label], t->in[i]->dims[axis]));
        }
    }
    t->out->rank = e.output.rank;
    for (int axis = 0; axis < e.output.rank; axis++)
        t->out->dims[axis] = sizes[e.output.labels[axis]];
    return THAW_OK;
}

/* A walk with an axis for each label. A label's repeats add their strides, giving a diagonal. */
static walk walk_labels(const einsum_equation *e, const tensor *const operands[WALK_OPERANDS]) {
    const einsum_term *terms[] = {&e->inputs[0], &e->inputs[1], &e->output};
    walk w = {0};
    for (int label = 0; label < LABELS; label++) {
        walk_axis along = {.size = 1};
        for (size_t i = 0; i < WALK_OPERANDS; i++) {
            const shape *s = &operands[i]->shape;
            for (int axis = 0; axis < terms[i]->rank; axis++) {
                if (terms[i]->labels[axis] != label || s->dims[axis] == 1)
                    continue;
                along.size = (size_t)s->dims[axis];
                along.strides[i] += (ptrdiff_t)shape_span(s, axis + 1, s->rank);
            }
        }
        walk_add_axis(&w, along);
    }
    return w;
}

static void add_product(total *sum, const tensor *a, size_t i, const tensor *b, size_t k) {
    if (dtype_is_float(a->dtype))
        sum->real +=
            dtype_read_double(a->data, a->dtype, i) * dtype_read_double(b->data, b->dtype, k);
    else
        sum->whole =
            (int64_t)((uint64_t)sum->whole + (uint64_t)int_at(a, i) * (uint64_t)int_at(b, k));
}

static thaw_status eval_einsum(const op_call *c) {
    const tensor one = {.dtype = THAW_INT64, .data = &(int64_t){1}};
    const tensor *a = c->in[0], *b = c->in[1] ? c->in[1] : &one;
    tensor_type first = type_of_tensor(a), second = type_of_tensor(b);
    einsum_equation e;
    TRY(einsum_parse(&e, c->attrs[0].text, &first, c->in[1] ? &second : NULL, c->err));
    size_t count = tensor_count(c->out);
    total *totals = op_scratch(c, count * sizeof *totals);
    if (!totals)
        return THAW_ERROR_MEMORY;
    memset(totals, 0, count * sizeof *totals);
    for (walk w = walk_labels(&e, (const tensor *[]){a, b, c->out}); walk_next(&w);)
        for (ptrdiff_t i = 0; i < (ptrdiff_t)w.length; i++)
            add_product(&totals[w.offsets[2] + i * w.steps[2]], a,
                        (size_t)(w.offsets[0] + i * w.steps[0]), b,
                        (size_t)(w.offsets[1] + i * w.steps[1]));
    totals_store(c->out, 0, totals, count);
    return THAW_OK;
}

static bool has_ellipsis(const einsum_term *term) {
    return einsum_axis(term, 0) >= 0;
}

/* Where only one input has an ellipsis, nothing broadcasts, and its axes can have letters. Then
 * the other input's gradient sums over them at once. */
static void name_ellipsis(einsum_equation *e) {
    einsum_term *terms[] = {&e->inputs[0], &e->inputs[1], &e->output};
    if (has_ellipsis(terms[0]) && has_ellipsis(terms[1]))
        return;
    uint8_t letter = 'A';
    for (uint8_t label = 0; label < THAW_MAX_RANK; label++, letter++) {
        while (!is_letter(letter) || einsum_axis(terms[0], letter) >= 0 ||
               einsum_axis(terms[1], letter) >= 0)
            letter++;
        for (size_t i = 0; i < COUNT_OF(terms); i++)
            if (einsum_axis(terms[i], label) >= 0)
                terms[i]->labels[einsum_axis(terms[i], label)] = letter;
    }
}

static char *spell(char *text, const einsum_term *term) {
    for (int axis = 0; axis < term->rank; axis++) {
        if (is_letter(term->labels[axis]))
            *text++ = (char)term->labels[axis];
        else if (term->labels[axis] == 0)
            text = stpcpy(text, "...");
    }
    return text;
}

/* `y` may be NULL. */
static value *build_equation(builder *b, einsum_equation e, value *x, value *y) {
    char text[3 * (THAW_MAX_RANK + sizeof "...->")], *end = spell(text, &e.inputs[0]);
    if (y)
        end = spell(stpcpy(end, ","), &e.inputs[1]);
    *spell(stpcpy(end, "->"), &e.output) = '\0';
    return build_einsum(b, text, (value *[]){x, y}, 2);
}

/* An input's labels, once each, without those that are summed and that the other input lacks. An
 * ellipsis comes first, where it can be unbroadcast. */
static einsum_term labels_that_count(const einsum_equation *e, size_t input) {
    const einsum_term *own = &e->inputs[input];
    einsum_term kept = {.rank = has_ellipsis(own)};
    for (int axis = 0; axis < own->rank; axis++) {
        uint8_t label = own->labels[axis];
        if (is_letter(label) && einsum_axis(&kept, label) < 0 &&
            (einsum_axis(&e->output, label) >= 0 || einsum_axis(&e->inputs[1 - input], label) >= 0))
            kept.labels[kept.rank++] = label;
    }
    return kept;
}

static value *gradient_of_input(const op_backward *g, const einsum_equation *e, size_t input) {
    builder *b = g->b;
    value *x = g->node->inputs[input], *other = value_input(g->node->outputs, 1 - input);
    einsum_term own = e->inputs[input], kept = labels_that_count(e, input);
    value *d = build_equation(b, (einsum_equation){{e->output, e->inputs[1 - input]}, kept},
                              g->out[0], other);
    if (has_ellipsis(&own))
        d = build_unbroadcast(b, d, build_equation(b, (einsum_equation){{own}, kept}, x, NULL));
    if (kept.rank == own.rank && memcmp(kept.labels, own.labels, (size_t)own.rank) == 0)
        return d;
    value *ones = build_broadcast_as(b, build_scalar(b, THAW_FLOAT32, 1), x);
    return build_equation(b, (einsum_equation){{kept, own}, own}, d, ones);
}

static void einsum_gradient(const op_backward *g) {
    const value *y = g->node->outputs, *second = value_input(y, 1);
    einsum_equation e;
    if (y->type.rank == RANK_UNKNOWN ||
        einsum_parse(&e, g->node->attrs[0].text, &value_input(y, 0)->type,
                     second ? &second->type : NULL, NULL) != THAW_OK) {
        builder_fail(g->b, THAW_ERROR_UNSUPPORTED, "the ranks of its inputs must be known");
        return;
    }
    name_ellipsis(&e);
    for (size_t i = g->node->input_count; i-- > 0;)
        if (g->wanted[i])
            g->in[i] = gradient_of_input(g, &e, i);
}

const op_def op_einsum = {.name = "einsum",
                          .min_inputs = 1,
                          .max_inputs = 2,
                          .attrs = {{"equation", ATTR_TEXT}},
                          .infer = infer_einsum,
                          .eval = eval_einsum,
                          .gradient = einsum_gradient};
