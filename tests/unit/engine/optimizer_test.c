/* The update rules and the gradients' sum, in each kernel set, against plain loops. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "../kernels/harness.h"
#include "kernels/update.h"
#include "train/engine/optimizer.h"

/* Several tasks, and a last vector that is not whole. */
enum { MANY = 70003, FEW = 37, STEPS = 3 };

static const weight matrix = {.name = "kernel", .shape = {2, {1, 1}}};

static float *guarded_zeros(size_t count) {
    return memset(guarded_floats(count), 0, count * sizeof(float));
}

static parameter new_parameter(const optimizer *o, const weight *source, size_t count) {
    uint64_t seed = 1;
    bool moments = optimizer_has_moments(o);
    return (parameter){source, count, guarded_random(count, 1, &seed),
                       moments ? guarded_zeros(count) : NULL,
                       moments ? guarded_zeros(count) : NULL};
}

typedef struct {
    double w, m, v;
} element;

static void reference_step(element *x, const optimizer *o, const optimizer_step *s, double g) {
    g *= o->clip_norm > 0 ? o->clip_norm / fmax(s->gradient_norm, o->clip_norm) : 1;
    x->m = 0.9 * x->m + 0.1 * g;
    x->v = 0.999 * x->v + 0.001 * g * g;
    double b1 = 1 - pow(0.9, (double)s->number), b2 = 1 - pow(0.999, (double)s->number);
    x->w *= 1 - s->learning_rate * o->weight_decay;
    if (o->kind == THAW_OPTIMIZER_SGD)
        x->w -= s->learning_rate * g;
    else if (o->kind == THAW_OPTIMIZER_ADAM)
        x->w -= s->learning_rate * sqrt(b2) / b1 * x->m / (sqrt(x->v) + o->epsilon);
    else
        x->w -= s->learning_rate * (x->m / b1) / (sqrt(x->v / b2) + o->epsilon);
}

static void check_rule(const kernel_set *kernels, const optimizer *o) {
    uint64_t seed = 2;
    parameter p = new_parameter(o, &matrix, FEW);
    element wanted[FEW];
    for (size_t i = 0; i < FEW; i++)
        wanted[i] = (element){p.values[i]};
    for (uint64_t number = 1; number <= STEPS; number++) {
        optimizer_step step = {number, 0.1, (double)number};
        const float *gradient = guarded_random(FEW, 0.1f, &seed);
        optimizer_apply(o, (compute){kernels, 1}, &step, &p, gradient);
        for (size_t i = 0; i < FEW; i++) {
            reference_step(&wanted[i], o, &step, gradient[i]);
            assert_true(fabs(p.values[i] - wanted[i].w) < 1e-6);
        }
    }
    release_guarded();
}

TEST(each_rule_follows_its_formula) {
    static const optimizer rules[] = {
        {THAW_OPTIMIZER_SGD},         {THAW_OPTIMIZER_SGD, .clip_norm = 1.5},
        {THAW_OPTIMIZER_ADAM, 1e-2},  {THAW_OPTIMIZER_ADAM, 1e-7, 0.3},
        {THAW_OPTIMIZER_ADAMW, 1e-2}, {THAW_OPTIMIZER_ADAMW, 1e-8, 0.3, 1.5}};
    const kernel_set *kernels;
    FOR_EACH_SET(kernels)
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        check_rule(kernels, &rules[i]);
}

TEST(biases_and_norms_do_not_decay) {
    static const weight weights[] = {{.name = "sa_layer_norm.weight", .shape = {1, {1}}},
                                     {.name = "attention/query/bias:0", .shape = {2, {1, 1}}},
                                     {.name = "attention/query/kernel:0", .shape = {2, {1, 1}}}};
    const optimizer o = {THAW_OPTIMIZER_ADAMW, 1e-8, 0.5};
    for (size_t i = 0; i < COUNT_OF(weights); i++) {
        parameter p = new_parameter(&o, &weights[i], 1);
        p.values[0] = 4;
        optimizer_apply(&o, (compute){kernels_portable(), 1}, &(optimizer_step){1, 1}, &p,
                        guarded_zeros(1));
        assert_true(p.values[0] == (i == 2 ? 2 : 4));
    }
    release_guarded();
}

TEST(a_second_moment_never_becomes_denormal) {
    const optimizer o = {THAW_OPTIMIZER_ADAMW, 1e-8};
    parameter p = new_parameter(&o, &matrix, 1);
    optimizer_apply(&o, (compute){kernels_portable(), 1}, &(optimizer_step){1, 1}, &p,
                    &(float){1e-18f});
    assert_true(p.second_moment[0] == 0 && isfinite(p.values[0]));
    release_guarded();
}

TEST(an_update_is_the_same_on_any_number_of_threads) {
    uint64_t seed = 3;
    const optimizer o = {THAW_OPTIMIZER_ADAMW, 1e-8, 0.01};
    const float *gradient = guarded_random(MANY, 1, &seed);
    parameter p[] = {new_parameter(&o, &matrix, MANY), new_parameter(&o, &matrix, MANY)};
    element last = {p[0].values[MANY - 1]};
    optimizer_step step = {1, 0.1};
    for (int i = 0; i < 2; i++)
        optimizer_apply(&o, (compute){kernels_portable(), 1 + 2 * i}, &step, &p[i], gradient);
    assert_memory_equal(p[0].values, p[1].values, MANY * sizeof(float));
    reference_step(&last, &o, &step, gradient[MANY - 1]);
    assert_true(fabs(p[0].values[MANY - 1] - last.w) < 1e-6);
    release_guarded();
}

TEST(the_first_part_replaces_a_sum_and_the_next_adds_to_it) {
    const kernel_set *kernels;
    FOR_EACH_SET(kernels) {
        uint64_t seed = 4;
        const float *first = guarded_random(MANY, 1, &seed), *next = guarded_random(MANY, 1, &seed);
        float *sum = guarded_floats(MANY);
        void *scratch = guarded_aligned(gradient_sum_scratch_bytes(MANY));
        double norms[2], wanted = 0;
        for (int i = 0; i < 2; i++) {
            compute on = {kernels, 1 + 2 * i};
            gradient_sum_run(on, sum, first, MANY, false, scratch);
            norms[i] = gradient_sum_run(on, sum, next, MANY, true, scratch);
        }
        for (size_t i = 0; i < MANY; i++) {
            assert_true(sum[i] == first[i] + next[i]);
            wanted += (double)sum[i] * sum[i];
        }
        assert_true(norms[0] == norms[1] && fabs(norms[0] - wanted) < 1e-5 * wanted);
        release_guarded();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_rule_follows_its_formula),
        cmocka_unit_test(biases_and_norms_do_not_decay),
        cmocka_unit_test(a_second_moment_never_becomes_denormal),
        cmocka_unit_test(an_update_is_the_same_on_any_number_of_threads),
        cmocka_unit_test(the_first_part_replaces_a_sum_and_the_next_adds_to_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
