#include "support/support.h"

#include <string.h>

#include "base/buffer.h"
#include "train/scoring/dataset.h"

#define CLASSIFIER FIXTURES "/hf/classifier" /* negative, neutral, positive */
#define TAGGER FIXTURES "/hf/tagger"         /* O, B-PER, I-PER, B-LOC, I-LOC */
#define ENCODER FIXTURES "/hf/embedder"

/* Lines of tests/fixtures/vocab.txt. */
enum { UNK = 1, CLS, SEP, ANNA = 11, PARIS = 13, GOOD = 32, BAD, FILM, WALK = 36, ED = 41 };

static struct {
    thaw_model *model;
    thaw_examples *examples;
    arena memory;
    goal goal;
    dataset *data;
    char notices[1024];
} made;

static void keep_notice(void *user, const char *message) {
    (void)user;
    strncat(made.notices, message, sizeof made.notices - strlen(made.notices) - 1);
}

static void clear(void) {
    dataset_free(made.data);
    arena_free(&made.memory);
    thaw_examples_free(made.examples);
    thaw_model_free(made.model);
    memset(&made, 0, sizeof made);
}

static thaw_status make(const char *model, int max_tokens, const char *content, thaw_task task) {
    clear();
    const reporter to = {.notice = keep_notice};
    thaw_open_options options = THAW_OPEN_OPTIONS_INIT;
    options.max_tokens = max_tokens;
    assert_ok(thaw_model_open(&made.model, model, &options, &test_error));
    assert_ok(thaw_examples_read(&made.examples, scratch_text("data", content), NULL, &test_error));
    TRY(goal_from_examples(&made.goal, &made.memory, made.model, made.examples, task,
                           THAW_LOSS_AUTO, &to, &test_error));
    return dataset_create(&made.data, made.examples, made.model, &made.goal, &to, &test_error);
}

/* Makes a text for each of the labels, which have `|` between them. */
static thaw_status make_labels(const char *model, const char *labels, thaw_task task) {
    buffer table = {0};
    buffer_puts(&table, "text\tlabel\n");
    for (const char *at = labels; *at;) {
        int size = (int)strcspn(at, "|");
        buffer_printf(&table, "good\t%.*s\n", size, at);
        at += size + (at[size] == '|');
    }
    thaw_status status = make(model, 0, table.data, task);
    buffer_free(&table);
    return status;
}

static void assert_labels(const char *wanted) {
    buffer got = {0};
    for (size_t i = 0; i < made.goal.labels.count; i++)
        buffer_printf(&got, "%s%s", i ? "|" : "", made.goal.labels.names[i]);
    assert_string_equal(got.data, wanted);
    buffer_free(&got);
}

static batch batch_of(const size_t *indices, size_t count) {
    batch b;
    assert_ok(dataset_batch(&b, made.data, indices, count, &test_error));
    return b;
}

#define assert_ints(got, count, ...)                                                               \
    do {                                                                                           \
        const int32_t wanted[] = {__VA_ARGS__};                                                    \
        assert_int_equal(count, COUNT_OF(wanted));                                                 \
        assert_memory_equal(got, wanted, sizeof wanted);                                           \
    } while (0)

TEST(new_classes_are_in_numeric_or_alphabetical_order) {
    assert_ok(make_labels(ENCODER, "10|2|-1|2.0", THAW_TASK_AUTO));
    assert_int_equal(made.goal.task, THAW_TASK_CLASSIFY);
    assert_labels("-1|2|10");
    assert_ints(batch_of((size_t[]){0, 1, 2, 3}, 4).targets.data, 4, 2, 1, 0, 1);
    assert_ok(make_labels(CLASSIFIER, "positive|Mixed|awful", THAW_TASK_AUTO));
    assert_labels("awful|Mixed|positive");
    assert_non_null(strstr(made.notices, "3 labels: \"awful\", \"Mixed\", \"positive\""));
    assert_ok(make(ENCODER, 0, "a I-X\nb O\nc B-X\n", THAW_TASK_AUTO));
    assert_labels("O|B-X|I-X");
}

TEST(a_model_keeps_labels_that_cover_the_examples) {
    assert_ok(make_labels(CLASSIFIER, "POSITIVE|negative", THAW_TASK_AUTO));
    assert_labels("negative|neutral|positive");
    assert_ints(batch_of((size_t[]){0, 1}, 2).targets.data, 2, 2, 0);
    assert_ok(make_labels(CLASSIFIER, "2|0|1", THAW_TASK_AUTO));
    assert_labels("negative|neutral|positive");
    assert_non_null(strstr(made.notices, "0 is taken for \"negative\""));
    assert_ok(make_labels(CLASSIFIER, "1|0", THAW_TASK_AUTO));
    assert_labels("0|1");
    assert_ok(make_labels(CLASSIFIER, "1|2|3", THAW_TASK_AUTO));
    assert_labels("1|2|3");
    assert_ok(make_labels(TAGGER, "0|1|2|3|4", THAW_TASK_AUTO));
    assert_labels("0|1|2|3|4");
}

TEST(fractions_are_amounts) {
    assert_ok(make_labels(ENCODER, "4|2.5", THAW_TASK_AUTO));
    assert_int_equal(made.goal.task, THAW_TASK_REGRESS);
    assert_int_equal(made.goal.loss, THAW_LOSS_MEAN_SQUARED_ERROR);
    assert_non_null(strstr(made.notices, "regression"));
    assert_memory_equal(batch_of((size_t[]){1, 0}, 2).targets.data, ((float[]){2.5f, 4}), 8);
    assert_ok(make_labels(ENCODER, "4|2.5", THAW_TASK_CLASSIFY));
    assert_labels("2.5|4");
    assert_ok(make_labels(ENCODER, "4|2", THAW_TASK_REGRESS));
    assert_int_equal(made.goal.labels.count, 0);
    assert_fails(make_labels(ENCODER, "4|five", THAW_TASK_REGRESS), THAW_ERROR_DATA, "line 3");
    assert_fails(make_labels(ENCODER, "4|1e99", THAW_TASK_REGRESS), THAW_ERROR_DATA, "line 3");
}

TEST(labels_that_look_like_slips_need_a_stated_task) {
    const char *slips[] = {"1|2|two", "1|2|2,5", "good|bad|Good"};
    for (size_t i = 0; i < COUNT_OF(slips); i++) {
        assert_fails(make_labels(ENCODER, slips[i], THAW_TASK_AUTO), THAW_ERROR_DATA, "line 4");
        assert_ok(make_labels(ENCODER, slips[i], THAW_TASK_CLASSIFY));
        assert_int_equal(made.goal.labels.count, 3);
    }
    assert_fails(make_labels(ENCODER, "1|1.0", THAW_TASK_AUTO), THAW_ERROR_DATA, "every label");
    assert_fails(make_labels(ENCODER, "1|2", THAW_TASK_TAG), THAW_ERROR_DATA, "one label each");
}

TEST(pairs_are_packed_and_cut) {
    assert_ok(make(CLASSIFIER, 6,
                   "text,text_pair,label\ngood,bad,neutral\n"
                   "good film film,bad,positive\n",
                   THAW_TASK_AUTO));
    assert_non_null(strstr(made.notices, "1 of 2 texts was cut to 6 tokens"));
    token_batch t = batch_of((size_t[]){1, 0}, 2).tokens;
    assert_ints(t.ids, t.tokens, CLS, GOOD, FILM, SEP, BAD, SEP, CLS, GOOD, SEP, BAD, SEP);
    assert_ints(t.segments, t.tokens, 0, 0, 0, 0, 1, 1, 0, 0, 0, 1, 1);
    assert_ints(t.positions, t.tokens, 0, 1, 2, 3, 4, 5, 0, 1, 2, 3, 4);
    assert_ints(t.offsets, t.rows + 1, 0, 6, 11);
    assert_ints(t.picks, t.pick_count, 0, 6);
    assert_ints(t.pick_offsets, t.rows + 1, 0, 1, 2);
}

TEST(each_word_is_tagged_on_its_first_piece) {
    assert_ok(
        make(TAGGER, 0, "Anna B-PER\nwalked O\n\xe2\x80\x8b O\nParis B-LOC\n", THAW_TASK_AUTO));
    batch b = batch_of((size_t[]){0}, 1);
    assert_ints(b.tokens.ids, b.tokens.tokens, CLS, ANNA, WALK, ED, UNK, PARIS, SEP);
    assert_ints(b.targets.data, tensor_count(&b.targets), -1, 1, 0, -1, 0, 3, -1);
    assert_int_equal(b.counted, 4);
}

TEST(a_long_sentence_has_each_word_once) {
    static const char *const tags[] = {"O", "B-PER", "I-PER", "B-LOC", "I-LOC"};
    enum { WORDS = 60 };
    buffer sentence = {0};
    uint64_t seed = 1;
    for (size_t i = 0; i < WORDS; i++)
        buffer_printf(&sentence, "%.*s %s\n", 1 + (int)random_below(&seed, 7), "qrstuvw",
                      tags[i % 5]);
    for (int max_tokens = 3; max_tokens <= 40; max_tokens += 4) {
        assert_ok(make(TAGGER, max_tokens, sentence.data, THAW_TASK_AUTO));
        batch b = batch_of((size_t[]){0}, 1);
        const int32_t *targets = b.targets.data;
        size_t words = 0;
        for (size_t i = 0; i < b.tokens.tokens; i++) {
            assert_true(b.tokens.positions[i] < max_tokens);
            if (targets[i] != NO_TARGET)
                assert_int_equal(targets[i], words++ % 5);
        }
        assert_int_equal(words, WORDS);
        assert_int_equal(b.counted, WORDS);
    }
    buffer_free(&sentence);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_classes_are_in_numeric_or_alphabetical_order),
        cmocka_unit_test(a_model_keeps_labels_that_cover_the_examples),
        cmocka_unit_test(fractions_are_amounts),
        cmocka_unit_test(labels_that_look_like_slips_need_a_stated_task),
        cmocka_unit_test(pairs_are_packed_and_cut),
        cmocka_unit_test(each_word_is_tagged_on_its_first_piece),
        cmocka_unit_test(a_long_sentence_has_each_word_once),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    clear();
    return failures;
}
