/* A warm run allocates its results and nothing else. The linker sends the allocators here. */
#include <stdatomic.h>
#include <string.h>

#include <thaw/thaw.h>

#include "graph/tensor.h"
#include "support/support.h"

static atomic_size_t allocations, releases;

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses,cert-dcl*) */
#define COUNTED(type, name, parameters, arguments)                                                 \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters {                                                                \
        allocations++;                                                                             \
        return __real_##name arguments;                                                            \
    }

COUNTED(void *, malloc, (size_t size), (size))
COUNTED(void *, calloc, (size_t count, size_t size), (count, size))
COUNTED(void *, realloc, (void *block, size_t size), (block, size))
COUNTED(int, posix_memalign, (void **out, size_t alignment, size_t size), (out, alignment, size))
COUNTED(char *, strdup, (const char *text), (text))

void __real_free(void *block);
void __wrap_free(void *block);
void __wrap_free(void *block) {
    releases += block != NULL;
    __real_free(block);
}
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses,cert-dcl*) */

static size_t allocations_to_copy(const thaw_tensors *results) {
    size_t before = allocations;
    thaw_tensors *set;
    assert_ok(tensors_create(&set, &test_error));
    for (size_t i = 0; i < results->entries.count; i++) {
        const named_tensor *entry = &results->entries.items[i];
        thaw_tensor *copy;
        assert_ok(tensor_clone(&copy, NULL, &entry->tensor->view, &test_error));
        assert_ok(tensors_add(set, entry->name, copy, &test_error));
    }
    tensors_free(set);
    return allocations - before;
}

/* Those beyond what its results take. */
static size_t allocations_of_run(thaw_session *session, const thaw_tensors *inputs) {
    thaw_tensors *outputs;
    size_t before = allocations;
    assert_ok(thaw_session_run(&outputs, session, inputs, NULL, 0, &test_error));
    size_t all = allocations - before, for_results = allocations_to_copy(outputs);
    thaw_tensors_free(outputs);
    return all - for_results;
}

static thaw_session *open_session(thaw_model **model, const char *path, thaw_precision precision) {
    thaw_open_options options = THAW_OPEN_OPTIONS_INIT;
    options.vocab = strstr(path, ".pb") ? FIXTURES "/vocab.txt" : NULL;
    options.precision = precision;
    assert_ok(thaw_model_open(model, path, &options, &test_error));
    thaw_session *session;
    assert_ok(thaw_session_create(&session, *model, NULL, &test_error));
    return session;
}

/* `shorter` is 0 for a graph of fixed size. */
static void check_runs(const char *path, thaw_precision precision, int shorter) {
    thaw_model *model;
    thaw_session *session = open_session(&model, path, precision);
    thaw_tensors *first, *second;
    assert_ok(thaw_model_sample_inputs(&first, model, &(int){shorter ? 3 : 0}, &(int){2 * shorter},
                                       &test_error));
    assert_ok(thaw_model_sample_inputs(&second, model, &(int){0}, &shorter, &test_error));
    assert_true(allocations_of_run(session, first) > 0);
    assert_int_equal(allocations_of_run(session, first), 0);
    assert_int_equal(allocations_of_run(session, second), 0);
    assert_int_equal(allocations_of_run(session, first), 0);
    thaw_tensors_free(first);
    thaw_tensors_free(second);
    thaw_session_free(session);
    thaw_model_free(model);
}

TEST(a_warm_run_allocates_only_its_results) {
    for (thaw_precision p = THAW_PRECISION_FP32; p <= THAW_PRECISION_INT8; p++) {
        check_runs(FIXTURES "/hf/tagger", p, 16);
        check_runs(FIXTURES "/hf/classifier", p, 16);
        check_runs(FIXTURES "/frozen/tagger.pb", p, 0);
    }
}

/* Those beyond the blocks that go with its results. */
static size_t allocations_to_predict(thaw_session *session, const thaw_text *texts, size_t count) {
    thaw_predictions *found;
    size_t before = allocations;
    assert_ok(thaw_session_predict(&found, session, texts, count, &test_error));
    size_t all = allocations - before, released = releases;
    thaw_predictions_free(found);
    return all - (releases - released);
}

static void check_predictions(const char *path, thaw_precision precision, const char *pair) {
    static const char *const words[] = {"Anna lives in [MASK].", "[MASK]", "Is [MASK] in Paris?"};
    thaw_text texts[COUNT_OF(words)];
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        texts[i] = (thaw_text){words[i], strlen(words[i]), pair, pair ? strlen(pair) : 0};
    thaw_model *model;
    thaw_session *session = open_session(&model, path, precision);
    assert_true(allocations_to_predict(session, texts, 3) > 0);
    assert_int_equal(allocations_to_predict(session, texts, 3), 0);
    assert_int_equal(allocations_to_predict(session, texts + 1, 1), 0);
    assert_int_equal(allocations_to_predict(session, texts, 3), 0);
    thaw_session_free(session);
    thaw_model_free(model);
}

TEST(a_warm_prediction_allocates_only_its_results) {
    for (thaw_precision p = THAW_PRECISION_FP32; p <= THAW_PRECISION_INT8; p++) {
        check_predictions(FIXTURES "/hf/classifier", p, NULL);
        check_predictions(FIXTURES "/hf/tagger", p, NULL);
        check_predictions(FIXTURES "/hf/embedder", p, NULL);
        check_predictions(FIXTURES "/hf/masked", p, NULL);
        check_predictions(FIXTURES "/hf/answerer", p, "Peter is in Berlin and Anna in Paris.");
        check_predictions(FIXTURES "/frozen/tagger.pb", p, NULL);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_warm_run_allocates_only_its_results),
        cmocka_unit_test(a_warm_prediction_allocates_only_its_results),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
