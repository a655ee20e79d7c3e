/* The public API as a program uses it: lifetimes, threads, memory and wrong calls. */
#include <pthread.h>
#include <string.h>

#include <thaw/thaw.h>

#include "base/file.h"
#include "support/support.h"

#define TEXT(words)                                                                                \
    { (words), sizeof(words) - 1 }

static const thaw_text texts[] = {TEXT("Anna lives in Paris"), TEXT("Paris"), TEXT(""),
                                  TEXT("in Paris Anna lives , in Paris Anna lives in Paris")};
enum { TEXTS = COUNT_OF(texts) };

static thaw_status open_frozen(thaw_model **out, const char *path, uint64_t max_memory) {
    thaw_open_options options = THAW_OPEN_OPTIONS_INIT;
    options.vocab = FIXTURES "/vocab.txt";
    options.pooling = THAW_POOLING_MEAN;
    options.max_memory = max_memory;
    return thaw_model_open(out, path, &options, &test_error);
}

static thaw_model *open_embedder(void) {
    thaw_model *model;
    assert_ok(open_frozen(&model, FIXTURES "/frozen/tagger.pb", 0));
    return model;
}

static thaw_session *start(thaw_model *model, int threads) {
    thaw_session_options options = THAW_SESSION_OPTIONS_INIT;
    options.threads = threads;
    thaw_session *session;
    assert_ok(thaw_session_create(&session, model, &options, &test_error));
    return session;
}

static bool same_vector(const thaw_predictions *a, size_t row, const thaw_predictions *b) {
    const thaw_finding *x = thaw_predictions_at(a, row, 0), *y = thaw_predictions_at(b, 0, 0);
    return x->vector_size > 0 && x->vector_size == y->vector_size &&
           memcmp((const char *)x->vector, y->vector, x->vector_size * sizeof(float)) == 0;
}

TEST(sessions_outlive_their_model_and_results_outlive_both) {
    thaw_model *model = open_embedder();
    thaw_session *session = start(model, 0);
    thaw_tensors *inputs, *outputs;
    thaw_predictions *found;
    int batch = 0, tokens = 0;
    assert_ok(thaw_model_sample_inputs(&inputs, model, &batch, &tokens, &test_error));
    assert_true(batch == 1 && tokens == 16);
    thaw_model_free(model);
    assert_ok(thaw_session_run(&outputs, session, inputs, NULL, 0, &test_error));
    assert_ok(thaw_session_predict(&found, session, texts, TEXTS, &test_error));
    thaw_session_free(session);

    const thaw_tensor *probabilities = thaw_tensors_at(outputs, 0);
    float sum = 0;
    for (size_t i = 0; i < thaw_tensor_count(probabilities); i++)
        sum += ((const float *)thaw_tensor_data(probabilities))[i];
    assert_float_equal(sum, 16, 1e-4);
    assert_true(same_vector(found, 0, found));
    assert_false(same_vector(found, 1, found));
    thaw_tensors_free(inputs);
    thaw_tensors_free(outputs);
    thaw_predictions_free(found);
}

typedef struct {
    thaw_session *session;
    const thaw_predictions *wanted;
    int agreed;
} caller;

static void *predict_one_by_one(void *context) {
    caller *c = context;
    for (size_t i = 0; i < 20 * TEXTS; i++) {
        thaw_predictions *alone;
        if (thaw_session_predict(&alone, c->session, &texts[i % TEXTS], 1, NULL) == THAW_OK)
            c->agreed += same_vector(c->wanted, i % TEXTS, alone);
        thaw_predictions_free(alone);
    }
    return NULL;
}

/* The callers' model is fresh, so they also race to compile it and load its weights. */
TEST(an_answer_depends_on_neither_neighbours_nor_threads) {
    thaw_model *first = open_embedder(), *shared = open_embedder();
    thaw_session *session = start(first, 1);
    thaw_predictions *together;
    assert_ok(thaw_session_predict(&together, session, texts, TEXTS, &test_error));
    caller callers[4];
    pthread_t threads[COUNT_OF(callers)];
    for (int i = 0; i < (int)COUNT_OF(callers); i++) {
        callers[i] = (caller){start(shared, 1 + i), together};
        assert_int_equal(pthread_create(&threads[i], NULL, predict_one_by_one, &callers[i]), 0);
    }
    for (size_t i = 0; i < COUNT_OF(callers); i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(callers[i].agreed, 20 * TEXTS);
        thaw_session_free(callers[i].session);
    }
    assert_int_equal(thaw_model_memory(shared, THAW_MEMORY_WEIGHTS),
                     thaw_model_memory(first, THAW_MEMORY_WEIGHTS));
    thaw_predictions_free(together);
    thaw_session_free(session);
    thaw_model_free(first);
    thaw_model_free(shared);
}

static uint64_t total_memory(const thaw_model *model) {
    uint64_t total = 0;
    for (thaw_memory_use use = 0; use <= THAW_MEMORY_RESULTS; use++)
        total += thaw_model_memory(model, use);
    return total;
}

static thaw_status predict_and_forget(thaw_session *session) {
    thaw_predictions *found;
    thaw_status status = thaw_session_predict(&found, session, texts, TEXTS, &test_error);
    thaw_predictions_free(found);
    return status;
}

TEST(opening_reads_no_weight_and_warm_calls_add_no_memory) {
    thaw_model *model = open_embedder();
    thaw_session *session = start(model, 2);
    assert_int_equal(thaw_model_memory(model, THAW_MEMORY_WEIGHTS), 0);
    assert_ok(predict_and_forget(session));
    assert_true(thaw_model_memory(model, THAW_MEMORY_WEIGHTS) > 0);
    uint64_t warm = total_memory(model);
    for (int i = 0; i < 50; i++)
        assert_ok(predict_and_forget(session));
    assert_int_equal(total_memory(model), warm);
    thaw_session_free(session);
    assert_int_equal(thaw_model_memory(model, THAW_MEMORY_BUFFERS), 0);
    thaw_model_free(model);
}

static thaw_status open_and_predict(const char *path, uint64_t max_memory) {
    thaw_model *model;
    TRY(open_frozen(&model, path, max_memory));
    thaw_session *session = start(model, 1);
    thaw_status status = predict_and_forget(session);
    assert_true(max_memory == 0 || total_memory(model) <= max_memory);
    thaw_session_free(session);
    thaw_model_free(model);
    return status;
}

/* The steps are small enough for the limit to be met in every stage. */
TEST(every_memory_limit_gives_an_answer_or_states_the_need) {
    uint64_t limit = 1;
    for (thaw_status status; (status = open_and_predict(FIXTURES "/frozen/tagger.pb", limit));) {
        assert_fails(status, THAW_ERROR_MEMORY, "needs at least");
        limit += 16 * 1024;
    }
    assert_in_range(limit, 100 * 1024, 4 << 20);
}

TEST(a_cut_or_damaged_graph_never_crashes) {
    buffer whole = {0};
    assert_ok(file_read_all(&whole, FIXTURES "/frozen/classifier.pb", SIZE_MAX, &test_error));
    uint64_t seed = 3;
    int refused = 0;
    for (int i = 0; i < 150; i++) {
        size_t at = random_below(&seed, whole.size);
        char before = whole.data[at];
        whole.data[at] = (char)random_below(&seed, 256);
        refused +=
            open_and_predict(scratch_file("m.pb", whole.data, whole.size), 64 << 20) != THAW_OK;
        whole.data[at] = before;
    }
    assert_true(refused > 0);
    assert_fails(open_and_predict(scratch_file("m.pb", whole.data, whole.size / 2), 0),
                 THAW_ERROR_MODEL, "cut short");
    buffer_free(&whole);
}

TEST(option_structs_of_other_versions_are_taken) {
    struct {
        thaw_open_options known;
        int64_t newer;
    } longer = {{.struct_size = sizeof longer}};
    thaw_open_options shorter = {offsetof(thaw_open_options, labels), .labels = "not read"};
    const thaw_open_options *const sound[] = {NULL, &shorter, &longer.known};
    const char *name = FIXTURES "/hf/tagger";
    thaw_model *model;
    for (size_t i = 0; i < COUNT_OF(sound); i++) {
        assert_ok(thaw_model_open(&model, name, sound[i], &test_error));
        thaw_model_free(model);
    }
    longer.newer = 1;
    assert_fails(thaw_model_open(&model, name, &longer.known, &test_error), THAW_ERROR_UNSUPPORTED,
                 "does not have");
    assert_fails(thaw_model_open(&model, name, &(thaw_open_options){0}, &test_error),
                 THAW_ERROR_ARGUMENT, "_INIT");
    assert_null(model);
}

TEST(a_missing_argument_is_an_error) {
    thaw_model *model;
    thaw_session *session;
    thaw_tensors *tensors;
    thaw_predictions *found;
    assert_int_equal(thaw_model_open(&model, NULL, NULL, NULL), THAW_ERROR_ARGUMENT);
    assert_int_equal(thaw_model_open(NULL, "x", NULL, NULL), THAW_ERROR_ARGUMENT);
    assert_int_equal(thaw_session_create(&session, NULL, NULL, NULL), THAW_ERROR_ARGUMENT);
    assert_int_equal(thaw_session_run(&tensors, NULL, NULL, NULL, 0, NULL), THAW_ERROR_ARGUMENT);
    assert_int_equal(thaw_session_predict(&found, NULL, texts, 1, NULL), THAW_ERROR_ARGUMENT);
    assert_int_equal(thaw_model_save(NULL, "x", NULL, NULL), THAW_ERROR_ARGUMENT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sessions_outlive_their_model_and_results_outlive_both),
        cmocka_unit_test(an_answer_depends_on_neither_neighbours_nor_threads),
        cmocka_unit_test(opening_reads_no_weight_and_warm_calls_add_no_memory),
        cmocka_unit_test(every_memory_limit_gives_an_answer_or_states_the_need),
        cmocka_unit_test(a_cut_or_damaged_graph_never_crashes),
        cmocka_unit_test(option_structs_of_other_versions_are_taken),
        cmocka_unit_test(a_missing_argument_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
