/* Random graphs keep their answers through the passes, packing, and a `.thaw` file. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include <thaw/thaw.h>

#include "base/file.h"
#include "random_graph.h"

enum { USUAL_SEEDS = 400, PLACES = MOST_ROWS * MOST_TOKENS };

/* Rows of tokens and then padding; and the same, end to end. */
typedef struct {
    int32_t ids[PLACES], mask[PLACES], packed_numbers[PACKED_INPUTS][PLACES];
    tensor padded[2], packed[PACKED_INPUTS];
} rows;

static void append(rows *r, size_t input, int64_t element) {
    r->packed_numbers[input][r->packed[input].shape.dims[0]++] = (int32_t)element;
}

static void draw_rows(rows *r) {
    int count = dim_is_number(drawn.batch) ? (int)drawn.batch.factor : between(1, MOST_ROWS);
    int length = dim_is_number(drawn.tokens) ? (int)drawn.tokens.factor : between(1, MOST_TOKENS);
    *r = (rows){.padded = {{THAW_INT32, {2, {count, length}}, r->ids},
                           {THAW_INT32, {2, {count, length}}, r->mask}}};
    for (size_t i = 0; i < PACKED_INPUTS; i++)
        r->packed[i] = (tensor){THAW_INT32, {1}, r->packed_numbers[i]};
    for (int row = 0; row <= count; row++) {
        append(r, PACKED_OFFSETS, r->packed[PACKED_IDS].shape.dims[0]);
        append(r, PACKED_PICK_OFFSETS, row);
        if (row == count)
            break;
        append(r, PACKED_PICKS, r->packed[PACKED_IDS].shape.dims[0]);
        for (int i = 0, tokens = between(1, length); i < tokens; i++) {
            r->ids[row * length + i] = between(1, VOCABULARY - 1);
            r->mask[row * length + i] = 1;
            append(r, PACKED_IDS, r->ids[row * length + i]);
            append(r, PACKED_SEGMENTS, 0);
            append(r, PACKED_POSITIONS, i);
        }
    }
}

static tensor run_op_by_op(value *output, const rows *r) {
    bench_compile(output, false);
    return bench_run(r->padded);
}

/* Fused ops round otherwise, in step with the largest number that they meet. */
static void assert_near(const float *got, const float *wanted, size_t count) {
    float largest = 1;
    for (size_t i = 0; i < count; i++)
        largest = fmaxf(largest, fabsf(wanted[i]));
    for (size_t i = 0; i < count; i++)
        if (!(fabsf(got[i] - wanted[i]) <= 1e-4f * largest))
            fail_msg("element %zu is %.9g, not %.9g", i, got[i], wanted[i]);
}

static void assert_same_answer(const tensor *got, const tensor *wanted) {
    assert_string_equal(shape_text(&got->shape).text, shape_text(&wanted->shape).text);
    assert_near(got->data, wanted->data, tensor_count(wanted));
}

/* A generator that stopped giving what the rules look for would leave nothing to test. */
static void assert_common(size_t cases, size_t seeds, const char *what) {
    if (seeds >= USUAL_SEEDS && cases < seeds / 50)
        fail_msg("only %zu of %zu graphs had %s", cases, seeds, what);
}

static struct {
    const op_def *op;
    size_t graphs;
} raised[] = {{&op_linear}, {&op_embedding}, {&op_layer_norm}, {&op_gelu_tanh}, {&op_attention}};

static void passes_keep_the_answers(void) {
    random_graph_draw();
    value *outputs[] = {drawn.many, drawn.last};
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        rows r;
        draw_rows(&r);
        tensor before = run_op_by_op(outputs[i], &r);
        bench_compile(outputs[i], true);
        for (size_t k = 0; i == 0 && k < COUNT_OF(raised); k++)
            raised[k].graphs += count_of(raised[k].op) > 0;
        tensor after = bench_run(r.padded);
        assert_same_answer(&after, &before);
    }
    random_graph_free();
}

TEST(the_passes_keep_the_answers) {
    size_t seeds = for_each_seed(USUAL_SEEDS, passes_keep_the_answers);
    for (size_t i = 0; i < COUNT_OF(raised); i++)
        assert_common(raised[i].graphs, seeds, raised[i].op->name);
}

static size_t packed_graphs[WANT_SEQUENCES + 1];

static void check_packing(wanted_rows wanted, const rows *r, const tensor *padded) {
    bench_compile(drawn.last, true);
    value **inputs = bench.passed.inputs.items;
    packing how = {.ids = inputs[0], .mask = inputs[1], .wanted = wanted, .pads_any_length = true};
    bool is_packed;
    assert_ok(passes_pack_rows(&is_packed, &bench.passed, &how, &bench.memory, &test_error));
    if (!is_packed)
        return;
    packed_graphs[wanted]++;
    tensor got = bench_run(r->packed);
    size_t length = wanted == WANT_SEQUENCES ? 1 : (size_t)r->padded->shape.dims[1];
    size_t places = (size_t)r->padded->shape.dims[0] * length;
    size_t width = tensor_count(padded) / places, count = 0;
    float *chosen = arena_alloc(&bench.memory, tensor_count(padded), sizeof *chosen);
    for (size_t i = 0; i < places; i++)
        if (wanted == WANT_ALL_TOKENS ? r->mask[i] : i % length == 0)
            memcpy(chosen + count++ * width, (float *)padded->data + i * width,
                   width * sizeof *chosen);
    assert_same_answer(&got,
                       &(tensor){THAW_FLOAT32, SHAPE((int64_t)count, (int64_t)width), chosen});
}

static void packing_keeps_the_answers(void) {
    random_graph_draw();
    rows r;
    draw_rows(&r);
    tensor padded = run_op_by_op(drawn.last, &r);
    for (wanted_rows wanted = WANT_ALL_TOKENS; wanted <= WANT_SEQUENCES; wanted++)
        check_packing(wanted, &r, &padded);
    random_graph_free();
}

TEST(packed_rows_get_the_answers_of_padded_ones) {
    size_t seeds = for_each_seed(USUAL_SEEDS, packing_keeps_the_answers);
    for (size_t i = 0; i < COUNT_OF(packed_graphs); i++)
        assert_common(packed_graphs[i], seeds, "rows that could be packed");
}

static const char *const input_names[] = {"input_ids", "input_mask"};
static const char *const output_names[] = {"last", "many"};

/* Gives the model the graph as an importer would, with unknown sizes in place of symbols. */
static void fill_model(thaw_model *m) {
    feed feeds[] = {bench.feeds[0], bench.feeds[1]};
    for (size_t i = 0; i < COUNT_OF(feeds); i++)
        feeds[i].type = *feeds[i].source->producer->attrs[INPUT_TYPE].type;
    graph *g = &m->graph;
    graph_cut cut = {feeds, 2, (value *[]){drawn.last, drawn.many}, 2};
    assert_ok(passes_specialize(g, &bench.source, &cut, &m->memory, &test_error));
    builder b;
    builder_start(&b, g, &m->memory, &test_error);
    for (size_t i = 0; i < 2; i++) {
        model_add_port(&b, &model_signature(m)->inputs, input_names[i], g->inputs.items[i]);
        model_add_port(&b, &model_signature(m)->outputs, output_names[i], g->outputs.items[i]);
    }
    assert_ok(builder_finish(&b));
    g->inputs.count = g->outputs.count = 0;
    m->format = "random";
    m->precision = THAW_PRECISION_FP32;
}

static thaw_tensors *run_session(thaw_session *session, const rows *r, size_t output_count) {
    thaw_tensors *inputs, *outputs;
    assert_ok(thaw_tensors_create(&inputs, &test_error));
    for (size_t i = 0; i < COUNT_OF(input_names); i++) {
        thaw_tensor *copy;
        assert_ok(tensor_clone(&copy, NULL, &r->padded[i], &test_error));
        assert_ok(thaw_tensors_add(inputs, input_names[i], copy, &test_error));
    }
    assert_ok(thaw_session_run(&outputs, session, inputs, output_names, output_count, &test_error));
    thaw_tensors_free(inputs);
    return outputs;
}

static buffer save(const thaw_model *m, const char *path) {
    buffer bytes = {0};
    remove(path);
    assert_ok(thaw_model_save(m, path, NULL, &test_error));
    assert_ok(file_read_all(&bytes, path, SIZE_MAX, &test_error));
    return bytes;
}

static void compare_sessions(thaw_session *made, thaw_session *loaded) {
    rows r;
    draw_rows(&r);
    size_t count = (size_t)between(1, 2);
    thaw_tensors *before = run_session(made, &r, count), *after = run_session(loaded, &r, count);
    for (size_t i = 0; i < count; i++) {
        tensor wanted = run_op_by_op(i == 0 ? drawn.last : drawn.many, &r);
        const tensor *got = &thaw_tensors_at(after, i)->view;
        assert_same_answer(got, &wanted);
        assert_memory_equal(got->data, thaw_tensors_at(before, i)->view.data, tensor_bytes(got));
    }
    thaw_tensors_free(before);
    thaw_tensors_free(after);
}

static void a_file_keeps_the_model(void) {
    random_graph_draw();
    fill_model(drawn.model);
    const char *path = scratch_path("first.thaw");
    thaw_model *loaded;
    buffer first = save(drawn.model, path);
    assert_ok(thaw_model_open(&loaded, path, NULL, &test_error));
    buffer second = save(loaded, scratch_path("second.thaw"));
    assert_int_equal(first.size, second.size);
    assert_memory_equal(first.data, second.data, first.size);

    thaw_session *of_made, *of_loaded;
    assert_ok(thaw_session_create(&of_made, drawn.model, NULL, &test_error));
    assert_ok(thaw_session_create(&of_loaded, loaded, NULL, &test_error));
    for (int i = 0; i < 3; i++) /* The sizes change, and the buffers stay. */
        compare_sessions(of_made, of_loaded);
    thaw_session_free(of_made);
    thaw_session_free(of_loaded);
    thaw_model_free(loaded);
    buffer_free(&first);
    buffer_free(&second);
    random_graph_free();
}

TEST(a_saved_model_gives_the_same_bits_and_saves_to_the_same_bytes) {
    for_each_seed(USUAL_SEEDS / 2, a_file_keeps_the_model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        property_test(the_passes_keep_the_answers),
        property_test(packed_rows_get_the_answers_of_padded_ones),
        property_test(a_saved_model_gives_the_same_bits_and_saves_to_the_same_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
