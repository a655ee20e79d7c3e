/* The losses, as Keras 3 has them. From logits they are also PyTorch's. Where a row's targets do
 * not sum to 1, TensorFlow's gradient from logits is not that of its loss; this one is.
 *
 * Each is one function of a row, which gives the loss and, if asked, its slopes. The softmax, which
 * is most of the work when there are many classes, is the kernels'. */
#include <math.h>
#include <string.h>

#include <thaw/evaluation.h>

#include "graph/builder.h"
#include "ops/operands.h"
#include "ops/rows.h"
#include "ops/training.h"

enum { LOSS_DY = LOSS_TARGETS + 1 };

typedef struct loss_row {
    size_t width;
    const float *scores;
    const float *shares;  /* The softmax of the scores, for a loss that takes it. */
    const float *targets; /* One for each score, */
    size_t label;         /* or for the sparse loss, this. */
    float *slopes;        /* May be NULL, or `shares`. */
    double dy;
} loss_row;

static void set_slope(const loss_row *r, size_t i, double slope) {
    if (r->slopes)
        r->slopes[i] = (float)(slope * r->dy);
}

static double target_at(const loss_row *r, size_t i) {
    return r->targets ? r->targets[i] : i == r->label;
}

/* Keras's bounds for a probability, as float32 has them. No gradient passes beyond them. */
#define LEAST_PROBABILITY 1e-7f
#define MOST_PROBABILITY (1 - 1e-7f)

static double clipped(double p) {
    return p < LEAST_PROBABILITY ? LEAST_PROBABILITY : p > MOST_PROBABILITY ? MOST_PROBABILITY : p;
}

/* The logarithm of the softmax's divisor comes from the largest share, which cannot underflow. */
static double categorical_of_logits(const loss_row *r) {
    size_t best = 0;
    for (size_t i = 1; i < r->width; i++)
        best = r->scores[i] > r->scores[best] ? i : best;
    double log_divisor = r->scores[best] - log((double)r->shares[best]), loss = 0, total = 0;
    for (size_t i = 0; i < r->width; i++) {
        double target = target_at(r, i);
        if (target != 0) {
            loss += target * (log_divisor - r->scores[i]);
            total += target;
        }
    }
    for (size_t i = 0; r->slopes && i < r->width; i++)
        set_slope(r, i, total * r->shares[i] - target_at(r, i));
    return loss;
}

/* Clipped, and then made to sum to 1. */
static double sparse_of_probabilities(const loss_row *r) {
    double sum = 0, chosen = clipped(r->scores[r->label]);
    for (size_t i = 0; i < r->width; i++)
        sum += clipped(r->scores[i]);
    for (size_t i = 0; r->slopes && i < r->width; i++) {
        bool inside = clipped(r->scores[i]) == r->scores[i];
        set_slope(r, i, inside ? 1 / sum - target_at(r, i) / chosen : 0);
    }
    return log(sum / chosen);
}

/* Made to sum to 1, and then clipped. */
static double categorical_of_probabilities(const loss_row *r) {
    double sum = 0, loss = 0, unclipped_targets = 0;
    for (size_t i = 0; i < r->width; i++)
        sum += r->scores[i];
    for (size_t i = 0; i < r->width; i++) {
        double p = r->scores[i] / sum;
        loss -= r->targets[i] * log(clipped(p));
        unclipped_targets += clipped(p) == p ? r->targets[i] : 0;
    }
    for (size_t i = 0; r->slopes && i < r->width; i++) {
        double p = r->scores[i] / sum;
        set_slope(r, i, (unclipped_targets - (clipped(p) == p ? r->targets[i] / p : 0)) / sum);
    }
    return loss;
}

/* The other losses are the mean of a term for each score. */
typedef struct term {
    double loss, slope;
} term;

static term binary_of_logit(double x, double target) {
    return (term){(x > 0 ? x : 0) - x * target + log1p(exp(-fabs(x))), 1 / (1 + exp(-x)) - target};
}

static term binary_of_probability(double x, double target) {
    double p = clipped(x);
    return (term){-target * log(p) - (1 - target) * log1p(-p),
                  p == x ? (1 - target) / (1 - p) - target / p : 0};
}

static term squared_error(double x, double target) {
    return (term){(x - target) * (x - target), 2 * (x - target)};
}

static term absolute_error(double x, double target) {
    return (term){fabs(x - target), (x > target) - (x < target)};
}

static double mean_of(term (*term_of)(double x, double target), const loss_row *r) {
    double sum = 0;
    for (size_t i = 0; i < r->width; i++) {
        term t = term_of(r->scores[i], r->targets[i]);
        sum += t.loss;
        set_slope(r, i, t.slope / (double)r->width);
    }
    return sum / (double)r->width;
}

static double loss_of(const loss_row *r, thaw_loss kind, bool from_logits) {
    switch (kind) {
    case THAW_LOSS_SPARSE_CATEGORICAL_CROSSENTROPY:
        return from_logits ? categorical_of_logits(r) : sparse_of_probabilities(r);
    case THAW_LOSS_CATEGORICAL_CROSSENTROPY:
        return from_logits ? categorical_of_logits(r) : categorical_of_probabilities(r);
    case THAW_LOSS_BINARY_CROSSENTROPY:
        return mean_of(from_logits ? binary_of_logit : binary_of_probability, r);
    case THAW_LOSS_MEAN_SQUARED_ERROR:
        return mean_of(squared_error, r);
    default:
        return mean_of(absolute_error, r);
    }
}

static bool is_sparse(const attr *attrs) {
    return attrs[LOSS_KIND].i == THAW_LOSS_SPARSE_CATEGORICAL_CROSSENTROPY;
}

static bool takes_softmax(const attr *attrs) {
    return attrs[LOSS_FROM_LOGITS].i &&
           (is_sparse(attrs) || attrs[LOSS_KIND].i == THAW_LOSS_CATEGORICAL_CROSSENTROPY);
}

static thaw_status check_labels(const op_call *c, size_t width) {
    const tensor *targets = c->in[LOSS_TARGETS];
    for (size_t row = 0; row < tensor_count(targets); row++) {
        int64_t label = int_at(targets, row);
        if (label != LOSS_NO_TARGET && (uint64_t)label >= width)
            return MISFIT(c, "a target is class %" PRId64 ", but the model scores %zu classes",
                          label, width);
    }
    return THAW_OK;
}

/* Finds the losses or, given their gradients, the slopes. */
static thaw_status eval_loss(const op_call *c) {
    const tensor *scores = c->in[LOSS_SCORES], *targets = c->in[LOSS_TARGETS];
    const float *dy = optional_floats(c, LOSS_DY);
    size_t rows = row_count(scores), width = row_width(scores);
    bool sparse = is_sparse(c->attrs);
    if (sparse)
        TRY(check_labels(c, width));
    float *out = c->out->data, *shares = NULL;
    if (takes_softmax(c->attrs)) {
        shares = dy ? out : op_scratch(c, tensor_bytes(scores));
        if (!shares)
            return THAW_ERROR_MEMORY;
        kernel_softmax(c->on, shares, scores->data, rows, width);
    }
    for (size_t row = 0, at = 0; row < rows; row++, at += width) {
        int64_t label = sparse ? int_at(targets, row) : 0;
        loss_row r = {.width = width,
                      .scores = (const float *)scores->data + at,
                      .shares = shares ? shares + at : NULL,
                      .targets = sparse ? NULL : (const float *)targets->data + at,
                      .label = (size_t)label,
                      .slopes = dy ? out + at : NULL,
                      .dy = dy ? dy[row] : 0};
        double loss = 0;
        if (label != LOSS_NO_TARGET)
            loss = loss_of(&r, (thaw_loss)c->attrs[LOSS_KIND].i, c->attrs[LOSS_FROM_LOGITS].i);
        else if (dy)
            memset(r.slopes, 0, width * sizeof *r.slopes);
        if (!dy)
            out[row] = (float)loss;
    }
    return THAW_OK;
}

static thaw_status infer_loss(const op_typing *t) {
    const tensor_type *scores = t->in[LOSS_SCORES];
    int64_t kind = t->attrs[LOSS_KIND].i;
    if (kind <= THAW_LOSS_AUTO || kind > THAW_LOSS_MEAN_ABSOLUTE_ERROR)
        return FAIL(t->err, THAW_ERROR_MODEL, "there is no loss number %" PRId64, kind);
    TRY(expect_dtype(t, LOSS_SCORES, THAW_FLOAT32));
    TRY(expect_rank(t, LOSS_SCORES, 2, 2));
    if (dim_is(scores->dims[1], 0))
        return MISFIT(t, "a loss needs at least one score in each row");
    *t->out = (tensor_type){THAW_FLOAT32, 1, {scores->dims[0]}};
    if (!is_sparse(t->attrs))
        return expect_floats_like(t, LOSS_TARGETS, scores);
    TRY(expect_integers(t, LOSS_TARGETS));
    return expect_shape(t, LOSS_TARGETS, t->out);
}

static thaw_status infer_loss_gradient(const op_typing *t) {
    TRY(infer_loss(t));
    TRY(expect_floats_like(t, LOSS_DY, t->out));
    type_copy_shape(t->out, t->in[LOSS_SCORES]);
    return THAW_OK;
}

/* scores, targets, dy; loss, from_logits. */
static const op_def op_loss_gradient = {.name = "loss_gradient",
                                        .min_inputs = 3,
                                        .max_inputs = 3,
                                        .attrs = {{"loss", ATTR_INT}, {"from_logits", ATTR_INT}},
                                        .infer = infer_loss_gradient,
                                        .eval = eval_loss};

static void loss_gradient(const op_backward *g) {
    value *const *in = g->node->inputs;
    if (g->wanted[LOSS_TARGETS])
        builder_fail(g->b, THAW_ERROR_UNSUPPORTED,
                     "its targets must not depend on what is trained");
    g->in[LOSS_SCORES] = BUILD_WITH(g->b, &op_loss_gradient, g->node->attrs, in[LOSS_SCORES],
                                    in[LOSS_TARGETS], g->out[0]);
}

const op_def op_loss = {.name = "loss",
                        .min_inputs = 2,
                        .max_inputs = 2,
                        .attrs = {{"loss", ATTR_INT}, {"from_logits", ATTR_INT}},
                        .infer = infer_loss,
                        .eval = eval_loss,
                        .gradient = loss_gradient};
