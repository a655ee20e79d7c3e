#include "train/scoring/tally.h"

#include <float.h>
#include <math.h>

enum { MAX_CONFUSED_CLASSES = 1024 };

/* Keras's, for a sigmoid that has rounded to 0 or 1. */
#define LEAST_PROBABILITY 1e-7

thaw_status tally_start(tally *t, arena *memory, thaw_error *err) {
    t->classes = arena_alloc(memory, t->class_count, sizeof *t->classes);
    if (!t->classes)
        return arena_fail(memory, err);
    if (t->class_count == 0 || t->class_count > MAX_CONFUSED_CLASSES || t->independent)
        return THAW_OK;
    t->confusion = arena_alloc(memory, t->class_count * t->class_count, sizeof *t->confusion);
    return t->confusion ? THAW_OK : arena_fail(memory, err);
}

static size_t highest(const float *numbers, size_t count) {
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        best = numbers[i] > numbers[best] ? i : best;
    return best;
}

/* The logarithm of a class's probability, but for a term that all of the row share. */
static double log_weight(const tally *t, float score) {
    return t->form == FORM_LOGITS ? score : log((double)fmaxf(score, FLT_MIN));
}

static double log_total_weight(const tally *t, const float *scores) {
    double most = log_weight(t, scores[highest(scores, t->width)]), sum = 0;
    for (size_t i = 0; i < t->width; i++)
        sum += exp(log_weight(t, scores[i]) - most);
    return most + log(sum);
}

static double binary_loss(const tally *t, double score, double target) {
    if (t->form == FORM_LOGITS)
        return fmax(score, 0) - score * target + log1p(exp(-fabs(score)));
    double p = fmin(fmax(score, LEAST_PROBABILITY), 1 - LEAST_PROBABILITY);
    return -target * log(p) - (1 - target) * log(1 - p);
}

static bool says_yes(const tally *t, float score) {
    return score > (t->form == FORM_LOGITS ? 0 : 0.5);
}

void tally_add_loss(tally *t, const float *scores, size_t truth) {
    t->rows++;
    if (t->form == FORM_DECISIONS)
        t->loss_sum = NAN;
    else if (t->width == 1)
        t->loss_sum += binary_loss(t, scores[0], (double)truth);
    else if (t->loss != THAW_LOSS_BINARY_CROSSENTROPY)
        t->loss_sum += log_total_weight(t, scores) - log_weight(t, scores[truth]);
    else
        for (size_t i = 0; i < t->width; i++)
            t->loss_sum += binary_loss(t, scores[i], i == truth) / (double)t->width;
}

size_t tally_choose(const tally *t, const float *scores) {
    if (t->form == FORM_DECISIONS)
        return (size_t)scores[0];
    return t->width == 1 ? says_yes(t, scores[0]) : highest(scores, t->width);
}

void tally_add_choice(tally *t, size_t truth, size_t choice) {
    t->decisions++;
    t->right_decisions += truth == choice;
    t->classes[truth].support++;
    t->classes[choice].predicted++;
    t->classes[truth].right += truth == choice;
    if (t->confusion)
        t->confusion[truth * t->class_count + choice]++;
}

static void add_categorical(tally *t, const float *scores, const float *targets) {
    double total = log_total_weight(t, scores);
    for (size_t i = 0; i < t->width; i++)
        if (targets[i] > 0)
            t->loss_sum += targets[i] * (total - log_weight(t, scores[i]));
    tally_add_choice(t, highest(targets, t->width), highest(scores, t->width));
}

static void add_binary(tally *t, size_t place, float score, float target) {
    bool truth = target > 0.5, choice = says_yes(t, score);
    t->loss_sum += binary_loss(t, score, target) / (double)t->width;
    if (!t->independent) {
        tally_add_choice(t, truth, choice);
        return;
    }
    t->decisions++;
    t->right_decisions += truth == choice;
    t->classes[place].support += truth;
    t->classes[place].predicted += choice;
    t->classes[place].right += truth && choice;
}

static void add_amount(tally *t, double score, double target) {
    double error = fabs(score - target);
    t->absolute_error_sum += error;
    t->loss_sum +=
        (t->loss == THAW_LOSS_MEAN_SQUARED_ERROR ? error * error : error) / (double)t->width;
    paired_moments *m = &t->moments;
    double dx = score - m->mean_x, dy = target - m->mean_y;
    m->count++;
    m->mean_x += dx / m->count;
    m->mean_y += dy / m->count;
    m->xx += dx * (score - m->mean_x);
    m->yy += dy * (target - m->mean_y);
    m->xy += dx * (target - m->mean_y);
}

void tally_add_dense(tally *t, const float *scores, const float *targets) {
    t->rows++;
    if (t->loss == THAW_LOSS_CATEGORICAL_CROSSENTROPY) {
        add_categorical(t, scores, targets);
        return;
    }
    for (size_t i = 0; i < t->width; i++) {
        if (t->loss == THAW_LOSS_BINARY_CROSSENTROPY)
            add_binary(t, i, scores[i], targets[i]);
        else
            add_amount(t, scores[i], targets[i]);
    }
}
