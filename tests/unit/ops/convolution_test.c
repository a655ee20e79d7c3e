#include "ops/layers.h"
#include "unit/passes/workbench.h"

typedef struct {
    int64_t image[4], filter[4], result[4];
    int64_t groups, strides[2], dilations[2], pads[4];
} geometry;

static int64_t between(int64_t least, int64_t most) {
    return least + (int64_t)random_below(&bench.seed, (size_t)(most - least + 1));
}

/* Some have enough pixels for several blocks. */
static geometry random_geometry(int64_t groups) {
    int64_t in = between(1, 3), out = between(1, 20) * groups;
    geometry g = {{between(1, 2), between(5, 30), between(5, 30), in * groups},
                  {between(1, 3), between(1, 3), in, out},
                  .groups = groups};
    g.result[0] = g.image[0];
    g.result[3] = out;
    for (size_t i = 0; i < 2; i++) {
        g.strides[i] = between(1, 2);
        g.dilations[i] = between(1, 2);
        g.pads[2 * i] = between(0, 1) * between(0, 4);
        g.pads[2 * i + 1] = between(0, 1);
        int64_t padded = g.image[i + 1] + g.pads[2 * i] + g.pads[2 * i + 1];
        g.result[i + 1] = (padded - (g.filter[i] - 1) * g.dilations[i] - 1) / g.strides[i] + 1;
    }
    return g;
}

static shape shape_of(const int64_t sizes[4]) {
    return SHAPE(sizes[0], sizes[1], sizes[2], sizes[3]);
}

static float *zeros(shape s) {
    return arena_alloc(&bench.memory, shape_count(&s), sizeof(float));
}

/* Eighths, so that every sum is exact. */
static float *random_elements(shape s) {
    float *elements = zeros(s);
    for (size_t i = 0; i < shape_count(&s); i++)
        elements[i] = (float)between(-8, 8) / 8;
    return elements;
}

static void convolve_plainly(const geometry *g, float *image, const float *filter, float *result,
                             bool transposed) {
    shape all = shape_of(g->result);
    int64_t in = g->filter[2], out = g->filter[3];
    for (int64_t r = 0; r < (int64_t)shape_count(&all); r++) {
        int64_t channel = r % out, pixel = r / out, group = channel / (out / g->groups);
        int64_t batch = pixel / g->result[2] / g->result[1];
        for (int64_t k = 0; k < g->filter[0] * g->filter[1] * in; k++) {
            int64_t y = pixel / g->result[2] % g->result[1] * g->strides[0] - g->pads[0] +
                        k / in / g->filter[1] * g->dilations[0];
            int64_t x = pixel % g->result[2] * g->strides[1] - g->pads[2] +
                        k / in % g->filter[1] * g->dilations[1];
            if (y < 0 || y >= g->image[1] || x < 0 || x >= g->image[2])
                continue;
            int64_t i = ((batch * g->image[1] + y) * g->image[2] + x) * g->image[3];
            if (transposed)
                image[i + group * in + k % in] += result[r] * filter[k * out + channel];
            else
                result[r] += image[i + group * in + k % in] * filter[k * out + channel];
        }
    }
}

static void check_against_plain_loops(int64_t groups, bool transposed) {
    geometry g = random_geometry(groups);
    shape from = shape_of(transposed ? g.result : g.image), kernel = shape_of(g.filter);
    shape to = shape_of(transposed ? g.image : g.result);
    float *source = random_elements(from), *taps = random_elements(kernel), *wanted = zeros(to);
    convolve_plainly(&g, transposed ? wanted : source, taps, transposed ? source : wanted,
                     transposed);

    value *x = input(THAW_FLOAT32, from, source, (int)between(0, 4));
    value *filter = between(0, 1) ? input(THAW_FLOAT32, kernel, taps, 0)
                                  : build_literal(&bench.b, &(tensor){THAW_FLOAT32, kernel, taps});
    window_options window = {2, g.strides, g.dilations, g.pads};
    value *sizes = build_ints(&bench.b, g.image, 4);
    bench_compile(transposed ? build_conv_transpose(&bench.b, x, filter, sizes, &window)
                             : build_conv(&bench.b, x, filter, &window),
                  false);
    tensor got = bench_run(bench.inputs);
    assert_true(shape_equal(&got.shape, &to));
    assert_close(got.data, wanted, shape_count(&to));
}

TEST(both_directions_agree_with_plain_loops) {
    for (uint64_t seed = 0; seed < 120; seed++) {
        bench_start();
        bench.seed = seed;
        check_against_plain_loops(seed % 4 == 3 ? 1 : (int64_t)(seed % 4) + 1, seed % 4 == 3);
        bench_end();
    }
}

static const int64_t ones[] = {1, 1}, twos[] = {2, 2};

TEST(bias_and_activation_are_fused) {
    for (int depthwise = 0; depthwise < 2; depthwise++) {
        bench_start();
        value *x = input(THAW_FLOAT32, SHAPE(2, 5, 5, 3), NULL, 3);
        value *y = (depthwise ? build_depthwise_conv
                              : build_conv)(&bench.b, x, random_weight(SHAPE(3, 3, 3, 2)),
                                            &(window_options){2, twos, .same = true});
        assert_same_after_passes(OP(relu, OP(add, y, random_weight(SHAPE(depthwise ? 6 : 2)))));
        assert_int_equal(count_of(&op_add) + count_of(&op_relu), 0);

        assert_same_after_passes(OP(add, OP(relu, y), random_weight(SHAPE(depthwise ? 6 : 2))));
        assert_int_equal(count_of(&op_add), 1);
        bench_end();
    }
}

TEST(a_transposed_convolution_has_usual_sizes) {
    bench_start();
    value *x = input(THAW_FLOAT32, SHAPE(1, 4, 4, 3), NULL, 0);
    value *filter = random_weight(SHAPE(5, 1, 2, 3));
    value *valid = build_conv_transpose(&bench.b, x, filter, NULL, &(window_options){2, twos});
    value *same =
        build_conv_transpose(&bench.b, x, filter, NULL, &(window_options){2, twos, .same = true});
    assert_string_equal(type_text(&valid->type).text, "[1, 11, 8, 2]");
    assert_string_equal(type_text(&same->type).text, "[1, 8, 8, 2]");
    bench_end();
}

static void assert_refused(shape filter, window_options window, const char *words) {
    bench_start();
    build_conv(&bench.b, input(THAW_FLOAT32, SHAPE(1, 4, 4, 6), NULL, 0), random_weight(filter),
               &window);
    assert_fails(bench.b.status, THAW_ERROR_DATA, words);
    bench.b.status = THAW_OK;
    bench_end();
}

TEST(misfits_are_refused) {
    assert_refused(SHAPE(1, 1, 4, 2), (window_options){2, ones}, "does not fit the channels");
    assert_refused(SHAPE(1, 1, 2, 4), (window_options){2, ones}, "does not fit the channels");
    assert_refused(SHAPE(6, 1, 6, 2), (window_options){2, ones}, "does not fit into");
    assert_refused(SHAPE(1, 1, 6, 2), (window_options){1, ones}, "1 strides");
    assert_refused(SHAPE(1, 1, 6, 2), (window_options){2, (int64_t[]){1, 0}},
                   "0 among its strides");
    assert_refused(SHAPE(1, 1, 6, 2), (window_options){2, ones, (int64_t[]){1, INT64_MAX}},
                   "dilations");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_directions_agree_with_plain_loops),
        cmocka_unit_test(bias_and_activation_are_fused),
        cmocka_unit_test(a_transposed_convolution_has_usual_sizes),
        cmocka_unit_test(misfits_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
