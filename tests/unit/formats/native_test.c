/* Saving a model and opening it again. */
#include "formats/thaw/native.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "ops/build.h"
#include "support/support.h"

enum { LARGE = 300 };

static const import_options no_options;

static const weight *add_weight(thaw_model *m, weight w) {
    const weight *kept;
    assert_ok(model_add_weight(&kept, m, &w, &test_error));
    return kept;
}

static const weight *add_stored(thaw_model *m, const char *name, weight_role role, shape s) {
    const file *f = m->files.items[0];
    return add_weight(m, (weight){name, role, THAW_FLOAT16, s, .file = f, .offset = 2});
}

static void add_graph(builder *b, thaw_model *m) {
    static const byte_string strings[] = {{"a\0\xff", 3}, {"", 0}};
    static const int32_t steps = 7;
    const weight *matrix = add_stored(m, "dense/kernel", ROLE_WEIGHT, (shape){2, {3, 3}});
    add_stored(m, "dense/kernel/adam", ROLE_OPTIMIZER, (shape){1, {9}});
    add_stored(m, "__thaw__/graph", ROLE_METADATA, (shape){1, {2}});
    add_stored(m, "not \xff UTF-8", ROLE_WEIGHT, (shape){1, {0}});
    add_weight(m, (weight){"global_step", ROLE_COUNTER, THAW_INT32, .data = &steps});

    b->name = "first";
    tensor_type rows = {THAW_FLOAT32, 2, {dim_unknown(), dim_of(3)}};
    value *x = build_name(b, build_input(b, &rows), "x:0");
    value *y = BUILD_WITH(b, &op_linear, ATTRS({.i = 1}), x,
                          build_constant(b, matrix, THAW_FLOAT32), NULL, x);
    y = build_linear(b, y, build_constant(b, matrix, THAW_FLOAT32), NULL, false);
    b->name = NULL;
    y = BUILD_WITH(b, &op_layer_norm, ATTRS({.f = -0.0}), y);
    y = BUILD(b, &op_add, y, build_scalar(b, THAW_FLOAT32, NAN));
    value *text = build_literal(b, &(tensor){THAW_STRING, {1, {2}}, (void *)strings});
    value *large = build_constant(b, add_stored(m, NULL, 0, (shape){1, {LARGE}}), THAW_FLOAT16);
    value *odd = BUILD_WITH(b, &op_opaque, ATTRS({.text = "Odd"}, {0}, {.i = 2}), text, large);
    build_input(b, &(tensor_type){.rank = RANK_UNKNOWN});

    assert_true(VEC_PUSH(&m->signatures, (signature){.name = "other"}));
    model_add_port(b, &m->signatures.items[0].inputs, "x", x);
    model_add_port(b, &m->signatures.items[0].outputs, "y", y);
    model_add_port(b, &m->signatures.items[1].outputs, "z",
                   build_name(b, build_output(b, odd, 1), "odd:1"));
}

/* A model with one of everything. */
static thaw_model *make_model(bool with_tokenizer) {
    static const char *labels[] = {"no", "", "sí"};
    uint8_t noise[2 * LARGE + 2];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (uint8_t)random_below(&seed, 256);
    thaw_model *m;
    const file *f;
    builder b;
    assert_ok(model_create(&m, "made", 0, &test_error));
    assert_ok(model_open_file(&f, m, scratch_file("noise", noise, sizeof noise), &test_error));
    builder_start(&b, &m->graph, &m->memory, &test_error);
    add_graph(&b, m);
    assert_ok(builder_finish(&b));
    m->format = "made up";
    m->text = (text_settings){NULL,
                              {labels, 3},
                              THAW_TASK_TAG,
                              THAW_POOLING_NONE,
                              {"x", NULL, "s"},
                              SCORES_FINAL,
                              .outputs_are_vectors = true,
                              .max_tokens = 300};
    const char *vocab = scratch_text("vocab.txt", "[PAD]\n[UNK]\n[CLS]\n[SEP]\nword\n");
    if (with_tokenizer)
        assert_ok(tokenizer_load(&m->text.tokenizer, vocab, &(tokenizer_options){0}, &test_error));
    return m;
}

static thaw_status open_model(thaw_model **out, const char *path) {
    assert_ok(model_create(out, path, 0, &test_error));
    return native_import(*out, path, &no_options, &test_error);
}

static thaw_status save_to(const thaw_model *m, const char *path, bool replace, thaw_error *err) {
    output_set files = {replace};
    return output_set_finish(&files, native_write(&files, m, path, false, err), err);
}

static buffer save_to_bytes(const thaw_model *m, const char *name) {
    buffer bytes = {0};
    assert_ok(save_to(m, scratch_path(name), true, &test_error));
    assert_ok(file_read_all(&bytes, scratch_path(name), SIZE_MAX, &test_error));
    return bytes;
}

static void assert_same_text(const char *a, const char *b) {
    assert_true(a && b ? strcmp(a, b) == 0 : a == b);
}

static void assert_same_weight(const weight *a, const weight *b) {
    uint16_t left[LARGE], right[LARGE];
    assert_same_text(a->name, b->name);
    assert_true(a->role == b->role && a->dtype == b->dtype && shape_equal(&a->shape, &b->shape));
    assert_int_equal(!a->data, !b->data);
    if (a->dtype == THAW_STRING) {
        const byte_string *strings = b->data;
        assert_true(strings && strings[0].size == 3 && strings[1].size == 0 &&
                    memcmp(strings[0].data, "a\0\xff", 3) == 0);
        return;
    }
    assert_ok(weight_load(a, a->dtype, left, &test_error));
    assert_ok(weight_load(b, b->dtype, right, &test_error));
    assert_memory_equal(left, right, weight_bytes(a));
}

static void assert_same_node(const node *a, const node *b) {
    assert_true(a->op == b->op && a->input_count == b->input_count);
    assert_int_equal(a->output_count, b->output_count);
    assert_same_text(a->name, b->name);
    for (size_t i = 0; i < a->input_count; i++)
        assert_int_equal(a->inputs[i] ? a->inputs[i]->id + 1 : 0,
                         b->inputs[i] ? b->inputs[i]->id + 1 : 0);
    for (size_t i = 0; i < a->output_count; i++) {
        const value *x = &a->outputs[i], *y = &b->outputs[i];
        assert_same_text(x->name, y->name);
        assert_int_equal(x->type.dtype, y->type.dtype);
        assert_string_equal(type_text(&x->type).text, type_text(&y->type).text);
    }
    for (size_t i = 0; i < op_attr_count(a->op); i++) {
        attr_kind kind = a->op->attrs[i].kind;
        if (kind == ATTR_WEIGHT)
            assert_same_weight(a->attrs[i].weight, b->attrs[i].weight);
        else if (kind == ATTR_TEXT)
            assert_same_text(a->attrs[i].text, b->attrs[i].text);
        else if (kind != ATTR_TYPE)
            assert_int_equal(a->attrs[i].i, b->attrs[i].i);
    }
}

TEST(keeps_the_whole_model) {
    thaw_model *made = make_model(true), *m;
    const char *path = scratch_path("whole.thaw");
    assert_ok(save_to(made, path, false, &test_error));
    assert_fails(save_to(made, path, false, &test_error), THAW_ERROR_IO, "already exists");
    assert_ok(open_model(&m, path));
    assert_int_equal(m->graph.nodes.count, made->graph.nodes.count);
    for (size_t i = 0; i < m->graph.nodes.count; i++)
        assert_same_node(made->graph.nodes.items[i], m->graph.nodes.items[i]);
    assert_int_equal(m->weights.count, 4); /* All but the optimizer's. */
    for (size_t i = 0; i < m->weights.count; i++)
        assert_same_weight(made->weights.items[i + (i > 0)], m->weights.items[i]);

    assert_int_equal(m->signatures.count, 2);
    assert_null(model_signature(m)->name);
    assert_ptr_equal(model_signature(m)->inputs.items[0].value, graph_find(&m->graph, "x:0"));
    assert_string_equal(m->signatures.items[1].name, "other");
    assert_ptr_equal(m->signatures.items[1].outputs.items[0].value, graph_find(&m->graph, "odd:1"));
    const text_settings *text = &m->text;
    assert_true(text->task == THAW_TASK_TAG && text->pooling == THAW_POOLING_NONE);
    assert_true(text->scores == SCORES_FINAL && text->max_tokens == 300 && text->labels.count == 3);
    assert_true(text->outputs_are_vectors);
    assert_string_equal(text->labels.names[2], "sí");
    for (size_t role = 0; role < INPUT_ROLES; role++)
        assert_same_text(text->roles[role], made->text.roles[role]);
    assert_int_equal(tokenizer_size(text->tokenizer), 5);
    assert_string_equal(m->format, "thaw, from made up");
    model_release(made);
    model_release(m);
}

TEST(gives_the_same_bytes_again) {
    thaw_model *made = make_model(true), *opened;
    buffer first = save_to_bytes(made, "same.thaw");
    assert_ok(open_model(&opened, scratch_path("same.thaw")));
    buffer second = save_to_bytes(opened, "same.thaw");
    assert_int_equal(first.size, second.size);
    assert_memory_equal(first.data, second.data, first.size);
    buffer_free(&first);
    buffer_free(&second);
    model_release(made);
    model_release(opened);
}

TEST(reads_the_tokenizer_alone) {
    const char *path = scratch_path("tokenizer.thaw");
    thaw_model *with = make_model(true), *without = make_model(false);
    thaw_tokenizer *t;
    assert_ok(save_to(with, path, true, &test_error));
    assert_ok(native_load_tokenizer(&t, path, &no_options, &test_error));
    assert_int_equal(tokenizer_size(t), 5);
    tokenizer_free(t);
    assert_ok(save_to(without, path, true, &test_error));
    assert_fails(native_load_tokenizer(&t, path, &no_options, &test_error), THAW_ERROR_NOT_FOUND,
                 "no tokenizer");
    model_release(with);
    model_release(without);
}

/* Opens the bytes, and reads every constant as a run would. */
static thaw_status use_bytes(const char *bytes, size_t size) {
    remove(scratch_path("used.thaw")); /* Rewriting a file makes ext4 wait for the disk. */
    thaw_model *m;
    thaw_status status = open_model(&m, scratch_file("used.thaw", bytes, size));
    for (size_t i = 0; status == THAW_OK && i < m->weights.count; i++)
        status = weight_stream(m->weights.items[i], THAW_FLOAT32, 1, NULL, NULL, &test_error);
    for (size_t i = 0; status == THAW_OK && i < m->graph.nodes.count; i++) {
        const node *n = m->graph.nodes.items[i];
        const weight *w = n->op == &op_constant ? n->attrs[CONSTANT_WEIGHT].weight : NULL;
        if (w)
            status = weight_stream(w, w->dtype, 1, NULL, NULL, &test_error);
    }
    model_release(m);
    return status;
}

TEST(notices_any_changed_byte) {
    thaw_model *made = make_model(true);
    buffer bytes = save_to_bytes(made, "sound.thaw");
    assert_ok(use_bytes(bytes.data, bytes.size));
    uint64_t seed = 2;
    for (size_t at = 0; at < bytes.size; at++) {
        char was = bytes.data[at];
        bytes.data[at] = (char)(was ^ (1 << random_below(&seed, 8)));
        if (use_bytes(bytes.data, bytes.size) == THAW_OK)
            fail_msg("a change to byte %zu went unnoticed", at);
        bytes.data[at] = was;
    }
    buffer_free(&bytes);
    model_release(made);
}

TEST(knows_a_cut_file_and_a_newer_one) {
    thaw_model *made = make_model(false);
    buffer bytes = save_to_bytes(made, "sound.thaw");
    for (size_t size = 9; size < bytes.size; size += 1 + size / 8) {
        assert_fails(use_bytes(bytes.data, size), THAW_ERROR_MODEL, "cut short");
        assert_true(native_is_file(scratch_path("used.thaw")));
    }
    strstr(bytes.data + 8, "\"1\"")[1] = '2';
    assert_fails(use_bytes(bytes.data, bytes.size), THAW_ERROR_UNSUPPORTED, "format version 2");
    assert_false(native_is_file(scratch_file("plain", "\2\0\0\0\0\0\0\0{}", 10)));
    assert_false(native_is_file(scratch_path("absent")));
    buffer_free(&bytes);
    model_release(made);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_the_whole_model),
        cmocka_unit_test(gives_the_same_bytes_again),
        cmocka_unit_test(reads_the_tokenizer_alone),
        cmocka_unit_test(notices_any_changed_byte),
        cmocka_unit_test(knows_a_cut_file_and_a_newer_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
