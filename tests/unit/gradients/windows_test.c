/* The gradients of convolutions, pools and resizing. */
#include "harness.h"
#include "ops/layers.h"

#define LIST(...) ((const int64_t[]){__VA_ARGS__})

typedef struct {
    shape image; /* Without its channels. */
    shape window;
    window_options options;
} geometry;

static const geometry geometries[] = {
    {{2, {2, 5}}, {1, {3}}, {1, LIST(1)}},
    {{2, {2, 6}}, {1, {2}}, {1, LIST(3), .same = true}},
    {{2, {1, 7}}, {1, {2}}, {1, LIST(2), .dilations = LIST(2), .pads = LIST(1, 0)}},
    {{3, {2, 2, 3}}, {2, {1, 1}}, {2, LIST(1, 1)}},
    {{3, {1, 4, 5}}, {2, {3, 2}}, {2, LIST(2, 1), .same = true}},
    {{3, {1, 5, 4}}, {2, {2, 2}}, {2, LIST(1, 2), .dilations = LIST(3, 1)}},
    {{4, {1, 3, 2, 3}}, {3, {2, 2, 2}}, {3, LIST(1, 1, 2), .same = true}},
};

static shape with_axis(shape s, int64_t size) {
    s.dims[s.rank++] = size;
    return s;
}

static shape filter_shape(const geometry *g, int64_t in, int64_t out) {
    return with_axis(with_axis(g->window, in), out);
}

typedef struct {
    int64_t channels, in, out;
    bool depthwise;
} grouping;

static const grouping groupings[] = {{2, 2, 3}, {1, 1, 2},       {4, 2, 6},
                                     {2, 1, 4}, {3, 3, 1, true}, {2, 2, 2, true}};

static value *convolve(value *x, value *filter, const geometry *g, const grouping *by) {
    return (by->depthwise ? build_depthwise_conv : build_conv)(&bench.b, x, filter, &g->options);
}

TEST(convolutions) {
    for (const geometry *g = geometries; g < geometries + COUNT_OF(geometries); g++) {
        for (const grouping *by = groupings; by < groupings + COUNT_OF(groupings); by++) {
            bench_start();
            value *x = floats(with_axis(g->image, by->channels), 2);
            value *filter = floats(filter_shape(g, by->in, by->out), 0);
            ASSERT_GRADIENTS(convolve(x, filter, g, by), x, filter);
            bench_end();
        }
    }
}

TEST(convolutions_of_many_blocks_and_shares) {
    const geometry g = {{3, {5, 23, 19}}, {2, {3, 3}}, {2, LIST(1, 1), .same = true}};
    const grouping wide[] = {{24, 24, 40}, {24, 12, 40}, {24, 24, 1, true}};
    for (const grouping *by = wide; by < wide + COUNT_OF(wide); by++) {
        bench_start();
        value *x = floats(with_axis(g.image, by->channels), 1);
        value *filter = floats(filter_shape(&g, by->in, by->out), 0),
              *y = convolve(x, filter, &g, by);
        assert_linear_gradient(y, x);
        assert_linear_gradient(y, filter);
        bench_end();
    }
}

TEST(a_convolution_with_its_bias_and_activation) {
    for (int f = 0; f < ACTIVATION_COUNT; f++) {
        bench_start();
        value *x = floats(SHAPE(2, 4, 2), 1), *filter = random_weight(SHAPE(2, 2, 3));
        value *bias = random_weight(SHAPE(3));
        ASSERT_GRADIENTS(BUILD_WITH(&bench.b, &op_conv, ATTRS({0}, {0}, {.i = f}), x, filter,
                                    INTS(1), NULL, NULL, bias),
                         x, filter, bias);
        bench_end();
    }
}

TEST(transposed_convolutions) {
    for (const geometry *g = geometries; g < geometries + COUNT_OF(geometries); g++) {
        bench_start();
        value *image = floats(with_axis(g->image, 2), 1),
              *filter = floats(filter_shape(g, 2, 3), 0);
        tensor_type small = build_conv(&bench.b, image, filter, &g->options)->type;
        small.dims[0] = dim_of(g->image.dims[0]);
        shape s;
        assert_true(type_to_shape(&s, &small));
        value *x = floats(s, 1), *sizes = OP(shape, image);
        ASSERT_GRADIENTS(build_conv_transpose(&bench.b, x, filter, sizes, &g->options), x, filter);
        if (!g->options.pads)
            ASSERT_GRADIENTS(build_conv_transpose(&bench.b, x, filter, NULL, &g->options), x,
                             filter);
        bench_end();
    }
}

TEST(pools) {
    const op_def *const ops[] = {&op_max_pool, &op_average_pool, &op_patches};
    for (const geometry *g = geometries; g < geometries + COUNT_OF(geometries); g++) {
        for (size_t i = 0; i < COUNT_OF(ops); i++) {
            bench_start();
            value *x = floats(with_axis(g->image, 2), 2);
            ASSERT_GRADIENTS(build_pool(&bench.b, ops[i], x, g->window.dims, &g->options), x);
            bench_end();
        }
    }
}

TEST(the_first_of_equal_maxima_takes_the_gradient) {
    enum { CHANNELS = 300 };
    static const float zeros[2 * CHANNELS];
    bench_start();
    value *x = input(THAW_FLOAT32, SHAPE(1, 2, CHANNELS), zeros, 0);
    value *y = build_pool(&bench.b, &op_max_pool, x, LIST(2), &(window_options){1, LIST(2)});
    const float *d = gradient_for(y, x).data;
    for (size_t i = 0; i < COUNT_OF(zeros); i++)
        assert_true((d[i] != 0) == (i < CHANNELS));
    bench_end();
}

TEST(overlapping_pools_that_threads_share) {
    bench_start();
    value *x = floats(SHAPE(5, 23, 19, 24), 1);
    assert_linear_gradient(
        build_pool(&bench.b, &op_average_pool, x, LIST(3, 3), &(window_options){2, LIST(1, 1)}), x);
    bench_end();
}

TEST(resizing) {
    for (int i = 0; i < 3 * RESIZE_METHOD_COUNT; i++) {
        bench_start();
        value *x = floats(SHAPE(2, 3, 4, 2), 3);
        const attr *attrs = ATTRS({.i = i / 3}, {.i = i % 3 == 1}, {.i = i % 3 == 2});
        ASSERT_GRADIENTS(BUILD_WITH(&bench.b, &op_resize, attrs, x, INTS(5, 3)), x);
        bench_end();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(convolutions),
        cmocka_unit_test(convolutions_of_many_blocks_and_shares),
        cmocka_unit_test(a_convolution_with_its_bias_and_activation),
        cmocka_unit_test(transposed_convolutions),
        cmocka_unit_test(pools),
        cmocka_unit_test(the_first_of_equal_maxima_takes_the_gradient),
        cmocka_unit_test(overlapping_pools_that_threads_share),
        cmocka_unit_test(resizing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
