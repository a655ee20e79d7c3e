/* The engine on the fixtures' encoders, one from each kind of source. */
#include <stdlib.h>

#include <thaw/thaw.h>

#include "checks.h"
#include "ops/build.h"
#include "ops/training.h"
#include "train/engine/training_graph.h"

typedef struct {
    const char *path, *base;
    thaw_task task;
} source;

static const source sources[] = {
    {FIXTURES "/hf/tagger", NULL, THAW_TASK_TAG},
    {FIXTURES "/hf/classifier", NULL, THAW_TASK_CLASSIFY},
    {FIXTURES "/frozen/tagger.pb", NULL, THAW_TASK_TAG},
    {FIXTURES "/frozen/classifier.pb", NULL, THAW_TASK_CLASSIFY},
    {FIXTURES "/bert/classifier", FIXTURES "/bert/base", THAW_TASK_CLASSIFY},
    {FIXTURES "/bert/mean_pooled", FIXTURES "/bert/base", THAW_TASK_CLASSIFY},
    {FIXTURES "/bert/garden_classifier", FIXTURES "/bert/base", THAW_TASK_CLASSIFY}};

static thaw_model *open_source(const source *s) {
    thaw_open_options options = THAW_OPEN_OPTIONS_INIT;
    options.base = s->base;
    options.vocab = FIXTURES "/vocab.txt";
    thaw_model *m;
    assert_ok(thaw_model_open(&m, s->path, &options, &test_error));
    return m;
}

static goal goal_of(const source *s) {
    return (goal){s->task, THAW_LOSS_SPARSE_CATEGORICAL_CROSSENTROPY};
}

enum { ROWS = 3, TOKENS = 15 };
static const int32_t bounds[ROWS + 1] = {0, 6, 9, TOKENS};
static const int32_t ids[TOKENS] = {2, 11, 17, 23, 11, 3, 2, 30, 3, 2, 8, 3, 41, 19, 3};
static const int32_t segments[TOKENS] = {[12] = 1, 1, 1};
static const int32_t positions[TOKENS] = {0, 1, 2, 3, 4, 5, 0, 1, 2, 0, 1, 2, 3, 4, 5};
static int32_t classes[ROWS] = {1, 0, 1};
static int32_t tags[TOKENS] = {-1, 0, 1, -1, 2, -1, -1, 1, -1, -1, 2, -1, 0, 0, -1};

/* Valid until the next. */
static batch some_rows(thaw_task task, size_t first, size_t count) {
    static const int32_t pick_offsets[ROWS + 1] = {0, 1, 2, 3};
    static int32_t offsets[ROWS + 1];
    int32_t at = bounds[first];
    for (size_t i = 0; i <= count; i++)
        offsets[i] = bounds[first + i] - at;
    batch b = {count,
               {count, (size_t)offsets[count], count, ids + at, segments + at, positions + at,
                offsets, offsets, pick_offsets}};
    b.targets = task == THAW_TASK_TAG
                    ? (tensor){THAW_INT32, {1, {offsets[count]}}, tags + at}
                    : (tensor){THAW_INT32, {1, {(int64_t)count}}, classes + first};
    for (size_t i = 0; i < tensor_count(&b.targets); i++)
        b.counted += ((const int32_t *)b.targets.data)[i] != NO_TARGET;
    return b;
}

static size_t count_nodes(const graph *g, const op_def *op) {
    size_t *uses = graph_count_own_uses(g), count = 0;
    assert_non_null(uses);
    for (size_t i = 0; i < g->nodes.count; i++)
        count += g->nodes.items[i]->op == op && node_is_needed(g->nodes.items[i], uses, NULL);
    free(uses);
    return count;
}

static bool is_packed_to_predict(const thaw_model *m) {
    const text_program *text;
    assert_ok(text_program_get(&text, m, NULL, &test_error));
    return text->packed;
}

static void check_dropout(const thaw_model *m, const engine_settings *settings, bool drops) {
    forward f;
    graph g = {0};
    arena memory = {0};
    assert_ok(forward_plan(&f, &g, m, settings, &memory, &test_error));
    size_t layers = count_nodes(&g, drops ? &op_drop_attention : &op_attention);
    assert_true(layers > 0);
    assert_int_equal(count_nodes(&g, &op_layer_norm), 1 + 2 * layers);
    assert_int_equal(count_nodes(&g, &op_drop), drops ? 2 + 2 * layers : 0);
    assert_int_equal(f.feeding, is_packed_to_predict(m) ? FEED_PACKED_TOKENS : FEED_PADDED_TOKENS);
    graph_free(&g);
    arena_free(&memory);
}

TEST(every_source_is_packed_as_to_predict_and_gets_berts_dropout) {
    for (const source *s = sources; s < sources + COUNT_OF(sources); s++) {
        thaw_model *m = open_source(s);
        goal g = goal_of(s);
        engine_settings settings = settings_for(&g);
        m->training = (training_hints){.frozen = m->training.frozen};
        check_dropout(m, &settings, true);
        m->training.states_dropout = true;
        check_dropout(m, &settings, false);
        settings.dropout = 0.2;
        check_dropout(m, &settings, true);
        thaw_model_free(m);
    }
}

/* In transformers, DistilBERT's block drops only after its feed-forward layers. */
TEST(distilbert_spares_the_output_of_attention_even_once_it_is_saved) {
    source s = {FIXTURES "/hf/classifier", NULL, THAW_TASK_CLASSIFY};
    thaw_model *m = open_source(&s);
    s.path = scratch_path("distilbert.thaw");
    assert_ok(thaw_model_save(m, s.path, NULL, &test_error));
    thaw_model_free(m);
    m = open_source(&s);
    goal g = goal_of(&s);
    engine_settings settings = settings_for(&g);
    settings.dropout = 0.2;
    forward f;
    graph planned = {0};
    arena memory = {0};
    assert_ok(forward_plan(&f, &planned, m, &settings, &memory, &test_error));
    assert_int_equal(count_nodes(&planned, &op_drop),
                     2 + count_nodes(&planned, &op_drop_attention));
    for (size_t i = 0; i < planned.nodes.count; i++) {
        const node *n = planned.nodes.items[i];
        if (n->op == &op_drop && value_input(n->outputs, DROP_RESIDUAL))
            assert_true(value_is(value_input(n->inputs[DROP_X], LINEAR_X), &op_linear));
    }
    graph_free(&planned);
    arena_free(&memory);
    thaw_model_free(m);
}

TEST(gradients_match_differences_with_dropout_on) {
    for (const source *s = sources; s < sources + COUNT_OF(sources); s++) {
        thaw_model *m = open_source(s);
        goal g = goal_of(s);
        engine_settings settings = settings_for(&g);
        settings.dropout = 0.1;
        engine *e = start_engine(m, &settings);
        batch b = some_rows(s->task, 0, ROWS);
        assert_true(loss_of(e, &b, 1) != loss_of(e, &b, 2));
        assert_gradients_match_differences(e, &b);
        engine_free(e);
        thaw_model_free(m);
    }
}

TEST(all_the_variables_of_a_frozen_graph_train) {
    const source *s = &sources[3];
    thaw_model *m = open_source(s);
    goal g = goal_of(s);
    engine_settings settings = settings_for(&g);
    engine *e = start_engine(m, &settings);
    for (size_t i = 0; i < m->weights.count; i++)
        assert_non_null(find_parameter(e, m->weights.items[i]->name));
    engine_free(e);
    thaw_model_free(m);
}

/* `whole` takes all the rows at once, and `parts` in two batches. */
static void assert_engines_agree(engine *whole, engine *parts, thaw_task task) {
    double loss, first, second;
    batch b = some_rows(task, 0, ROWS);
    size_t total = b.counted;
    assert_ok(engine_add_batch(&loss, whole, &b, total, 0, &test_error));
    b = some_rows(task, 0, 1);
    assert_ok(engine_add_batch(&first, parts, &b, total, 0, &test_error));
    b = some_rows(task, 1, 2);
    assert_ok(engine_add_batch(&second, parts, &b, total, 0, &test_error));
    assert_near(first + second, loss, 1e-5);
    assert_same_gradients(whole, parts, 1e-5);
    double norm = engine_update(whole, 0, 1);
    assert_near(engine_update(parts, 0, 1), norm, 1e-5 * norm);
}

TEST(batches_add_up_to_a_larger_one) {
    for (const source *s = sources; s < sources + COUNT_OF(sources); s++) {
        thaw_model *m = open_source(s);
        goal g = goal_of(s);
        engine_settings settings = settings_for(&g);
        settings.dropout = 0;
        engine *whole = start_engine(m, &settings), *parts = start_engine(m, &settings);
        assert_engines_agree(whole, parts, s->task);
        engine_free(whole);
        engine_free(parts);
        thaw_model_free(m);
    }
}

/* The same scores, through ops that the rows cannot be followed through. */
static void hide_rows(thaw_model *m) {
    builder b;
    builder_start(&b, &m->graph, &m->memory, &test_error);
    port_list *outputs = &model_signature(m)->outputs;
    value *axes = BUILD_INTS(&b, 0), *scores = outputs->items[0].value;
    while (value_is(scores, &op_identity) || value_is(scores, &op_softmax))
        scores = value_input(scores, 0);
    outputs->items[0].value = BUILD(&b, &op_reverse, BUILD(&b, &op_reverse, scores, axes), axes);
    outputs->count = 1;
    assert_ok(builder_finish(&b));
}

TEST(a_graph_that_cannot_be_packed_learns_the_same_padded) {
    for (const source *s = &sources[2]; s <= &sources[3]; s++) {
        thaw_model *packed = open_source(s), *padded = open_source(s);
        hide_rows(padded);
        goal g = goal_of(s);
        engine_settings settings = settings_for(&g);
        settings.dropout = 0;
        training_graph t;
        assert_ok(training_graph_build(&t, padded, &settings, &test_error));
        assert_int_equal(t.forward.feeding, FEED_PADDED_TOKENS);
        training_graph_free(&t);
        engine *wanted = start_engine(packed, &settings), *got = start_engine(padded, &settings);
        assert_engines_agree(wanted, got, s->task);
        engine_free(wanted);
        engine_free(got);
        thaw_model_free(packed);
        thaw_model_free(padded);
    }
}

TEST(weights_in_a_loop_are_refused_rather_than_left_as_they_are) {
    thaw_open_options options = THAW_OPEN_OPTIONS_INIT;
    options.vocab = FIXTURES "/vocab.txt";
    options.outputs = (const char *[]){"logits"};
    options.output_count = 1;
    thaw_model *m;
    assert_ok(thaw_model_open(&m, FIXTURES "/frozen/crf.pb", &options, &test_error));
    goal g = goal_of(&sources[0]);
    engine_settings settings = settings_for(&g);
    engine *e;
    assert_fails(engine_create(&e, m, &settings, &test_error), THAW_ERROR_UNSUPPORTED,
                 "while has no gradient; --freeze");
    thaw_model_free(m);
}

TEST(warm_steps_lower_the_loss_in_the_memory_they_have) {
    const source *s = &sources[2];
    thaw_model *m = open_source(s);
    goal g = goal_of(s);
    engine_settings settings = settings_for(&g);
    settings.optimizer = THAW_OPTIMIZER_ADAMW;
    engine *e = start_engine(m, &settings);
    batch b = some_rows(s->task, 0, ROWS);
    double first = loss_of(e, &b, 0), loss = first;
    uint64_t warm = thaw_model_memory(m, THAW_MEMORY_BUFFERS);
    for (uint64_t number = 1; number <= 40; number++) {
        assert_ok(engine_add_batch(&loss, e, &b, b.counted, number, &test_error));
        engine_update(e, 0.005, number);
    }
    assert_true(loss < first / 4);
    assert_int_equal(thaw_model_memory(m, THAW_MEMORY_BUFFERS), warm);
    engine_free(e);
    assert_int_equal(thaw_model_memory(m, THAW_MEMORY_WEIGHTS), 0);
    thaw_model_free(m);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_source_is_packed_as_to_predict_and_gets_berts_dropout),
        cmocka_unit_test(distilbert_spares_the_output_of_attention_even_once_it_is_saved),
        cmocka_unit_test(gradients_match_differences_with_dropout_on),
        cmocka_unit_test(all_the_variables_of_a_frozen_graph_train),
        cmocka_unit_test(batches_add_up_to_a_larger_one),
        cmocka_unit_test(a_graph_that_cannot_be_packed_learns_the_same_padded),
        cmocka_unit_test(weights_in_a_loop_are_refused_rather_than_left_as_they_are),
        cmocka_unit_test(warm_steps_lower_the_loss_in_the_memory_they_have)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
