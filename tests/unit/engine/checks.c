#include "checks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SEED = 7 };

engine_settings settings_for(const goal *g) {
    return (engine_settings){.goal = g,
                             .optimizer = THAW_OPTIMIZER_SGD,
                             .epsilon = 1e-8,
                             .dropout = THAW_DEFAULT,
                             .precision = THAW_PRECISION_FP32,
                             .threads = 1};
}

engine *start_engine(thaw_model *m, const engine_settings *settings) {
    engine *e;
    assert_ok(engine_create(&e, m, settings, &test_error));
    return e;
}

double loss_of(engine *e, const batch *b, uint64_t seed) {
    double loss;
    assert_ok(engine_add_batch(&loss, e, b, b->counted, seed, &test_error));
    engine_discard(e);
    return loss;
}

const parameter *find_parameter(const engine *e, const char *name) {
    size_t count;
    const parameter *all = engine_parameters(e, &count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(all[i].source->name, name) == 0)
            return &all[i];
    return NULL;
}

const float *find_gradient(const engine *e, const char *name) {
    size_t count;
    const parameter *p = find_parameter(e, name);
    assert_non_null(p);
    return engine_gradient(e, (size_t)(p - engine_parameters(e, &count)));
}

void assert_near(double got, double wanted, double tolerance) {
    if (!(fabs(got - wanted) <= tolerance))
        fail_msg("%.9g is not within %g of %.9g", got, tolerance, wanted);
}

static double dot(const float *a, const float *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)a[i] * b[i];
    return sum;
}

static float *copy_of(const float *x, size_t count) {
    float *copy = malloc(count * sizeof *copy);
    assert_non_null(copy);
    return memcpy(copy, x, count * sizeof *copy);
}

/* The step is as short as float32 allows, since a longer one would cross more kinks. */
static void check_slope(engine *e, const batch *b, const parameter *p, const float *gradient,
                        const float *direction) {
    const double step = 2e-3, length = sqrt(dot(direction, direction, p->count));
    if (length == 0)
        return;
    float *before = copy_of(p->values, p->count);
    double losses[2];
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < p->count; i++)
            p->values[i] = (float)(before[i] + (side ? step : -step) * direction[i] / length);
        losses[side] = loss_of(e, b, SEED);
    }
    memcpy(p->values, before, p->count * sizeof *before);
    free(before);
    double measured = (losses[1] - losses[0]) / (2 * step);
    double claimed = dot(gradient, direction, p->count) / length;
    if (!(fabs(measured - claimed) <= 0.02 * fabs(measured) + 3e-4 * fmax(losses[0], 1)))
        fail_msg("%s: the slope is %g, but its gradient gives %g", p->source->name, measured,
                 claimed);
}

void assert_gradients_match_differences(engine *e, const batch *b) {
    size_t count;
    uint64_t seed = 1;
    const parameter *all = engine_parameters(e, &count);
    for (size_t i = 0; i < count; i++) {
        double loss;
        assert_ok(engine_add_batch(&loss, e, b, b->counted, SEED, &test_error));
        float *gradient = engine_gradient(e, i) ? copy_of(engine_gradient(e, i), all[i].count)
                                                : calloc(all[i].count, sizeof *gradient);
        float *direction = copy_of(gradient, all[i].count);
        engine_discard(e);
        check_slope(e, b, &all[i], gradient, direction);
        for (size_t k = 0; k < all[i].count; k++)
            direction[k] = random_float(&seed);
        check_slope(e, b, &all[i], gradient, direction);
        free(gradient);
        free(direction);
    }
}

void assert_same_gradients(const engine *a, const engine *b, double tolerance) {
    size_t count;
    const parameter *all = engine_parameters(a, &count);
    double largest = 0, furthest = 0;
    for (size_t i = 0; i < count; i++) {
        const float *ours = engine_gradient(a, i), *theirs = find_gradient(b, all[i].source->name);
        assert_true(ours && theirs);
        for (size_t k = 0; ours && theirs && k < all[i].count; k++) {
            assert_true(isfinite(ours[k]) && isfinite(theirs[k]));
            largest = fmax(largest, fabs((double)ours[k]));
            furthest = fmax(furthest, fabs((double)ours[k] - theirs[k]));
        }
    }
    assert_true(largest > 0);
    assert_near(furthest, 0, tolerance * largest);
}
