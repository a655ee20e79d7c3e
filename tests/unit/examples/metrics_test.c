/* The figures were computed by scikit-learn and SciPy, or are counted by other means. */
#include "support/support.h"

#include <math.h>
#include <string.h>

#include "train/scoring/evaluation.h"

static arena memory;

static void assert_near(double got, double wanted) {
    if (!(fabs(got - wanted) < 1e-6))
        fail_msg("got %.9g, and not %.9g", got, wanted);
}

static tally start(tally t) {
    assert_ok(tally_start(&t, &memory, &test_error));
    return t;
}

static thaw_evaluation *finish(const tally *t, const entity_tally *entities) {
    static const char *names[] = {"a", "b", "c", "d"};
    thaw_evaluation *e;
    assert_ok(evaluation_create(&e, t->rows, t, &(label_list){names, t->class_count}, entities,
                                &test_error));
    return e;
}

static const float logits[5][4] = {
    {2, 0, -9, 1}, {0, 3, -9, 1}, {1, 0.5f, -9, 0}, {0, 0, -9, 4}, {5, 1, -9, 2}};
static const size_t classes[5] = {0, 1, 1, 0, 0};

TEST(classes_are_scored_from_logits_or_probabilities) {
    tally sparse = start((tally){THAW_LOSS_SPARSE_CATEGORICAL_CROSSENTROPY, FORM_LOGITS, 4, 4});
    tally dense = start((tally){THAW_LOSS_CATEGORICAL_CROSSENTROPY, FORM_PROBABILITIES, 4, 4});
    for (size_t i = 0; i < 5; i++) {
        tally_add_loss(&sparse, logits[i], classes[i]);
        tally_add_choice(&sparse, classes[i], tally_choose(&sparse, logits[i]));
        float probabilities[4], one_hot[4] = {0}, sum = 0;
        for (size_t k = 0; k < 4; k++)
            sum += expf(logits[i][k]);
        for (size_t k = 0; k < 4; k++)
            probabilities[k] = expf(logits[i][k]) / sum;
        one_hot[classes[i]] = 1;
        tally_add_dense(&dense, probabilities, one_hot);
    }
    for (int i = 0; i < 2; i++) {
        thaw_evaluation *e = finish(i ? &dense : &sparse, NULL);
        assert_near(e->scores.loss, 1.1719248);
        assert_near(e->scores.accuracy, 0.6);
        assert_near(e->scores.f1, 0.44444444);
        assert_true(isnan(e->scores.correlation));
        buffer json = {0};
        evaluation_put_json(&json, e);
        assert_non_null(
            strstr(json.data, "{\"label\": \"b\", \"precision\": 1.0, \"recall\": 0.5,"));
        assert_non_null(strstr(json.data, "\"confusion\": {\"labels\": [\"a\", \"b\", \"d\"], "
                                          "\"counts\": [[2, 0, 1], [1, 1, 0], [0, 0, 0]]}}"));
        buffer_free(&json);
        evaluation_free(e);
    }
}

TEST(independent_labels_are_scored_one_by_one) {
    static const float present[5][4] = {
        {1, 0, 0, 1}, {0, 1, 1, 0}, {0, 1, 0, 0}, {1, 0, 0, 1}, {1, 0, 0, 0}};
    tally t = start((tally){THAW_LOSS_BINARY_CROSSENTROPY, FORM_LOGITS, 4, 4, true});
    for (size_t i = 0; i < 5; i++)
        tally_add_dense(&t, logits[i], present[i]);
    thaw_evaluation *e = finish(&t, NULL);
    assert_near(e->scores.loss, 0.97603926);
    assert_near(e->scores.accuracy, 0.7);
    assert_near(e->scores.f1, 0.53333333);
    assert_int_equal(e->confused.count, 0);
    evaluation_free(e);
}

TEST(amounts_have_errors_and_a_correlation) {
    static const float given[] = {1.5f, 2, 4, 3.25f}, wanted[] = {1, 3, 5, 2};
    tally t = start((tally){THAW_LOSS_MEAN_SQUARED_ERROR, FORM_LOGITS, 1});
    for (size_t i = 0; i < 4; i++)
        tally_add_dense(&t, &given[i], &wanted[i]);
    thaw_evaluation *e = finish(&t, NULL);
    assert_near(e->scores.loss, 0.953125);
    assert_near(e->scores.mean_absolute_error, 0.9375);
    assert_near(e->scores.correlation, 0.75750842);
    buffer json = {0};
    evaluation_put_json(&json, e);
    assert_null(strstr(json.data, "accuracy"));
    assert_null(strstr(json.data, "labels"));
    buffer_free(&json);
    evaluation_free(e);
}

static const char *bioes[] = {"O", "B-X", "I-X", "E-X", "S-X", "B-Y", "I-Y", "E-Y", "S-Y"};

/* Whether a word of `bioes` goes on with the entity of the word before it. */
static bool joins(const size_t *tags, size_t count, size_t at) {
    if (at == 0 || at >= count || tags[at] == 0 || tags[at - 1] == 0)
        return false;
    const char *before = bioes[tags[at - 1]], *now = bioes[tags[at]];
    return before[2] == now[2] && strchr("BI", before[0]) && strchr("IE", now[0]);
}

/* The type of the entity that is just the words `from` to `to` - 1, or NUL. */
static char span_type(const size_t *tags, size_t count, size_t from, size_t to) {
    for (size_t at = from; at <= to; at++)
        if (tags[from] == 0 || joins(tags, count, at) != (at > from && at < to))
            return '\0';
    return bioes[tags[from]][2];
}

static void count_spans(label_counts counts[2], const size_t *truth, const size_t *choice,
                        size_t count) {
    for (size_t from = 0; from < count; from++)
        for (size_t to = from + 1; to <= count; to++)
            for (int type = 0; type < 2; type++) {
                bool is_true = span_type(truth, count, from, to) == 'X' + type;
                bool is_chosen = span_type(choice, count, from, to) == 'X' + type;
                counts[type].support += is_true;
                counts[type].predicted += is_chosen;
                counts[type].right += is_true && is_chosen;
            }
}

TEST(entities_are_counted_as_sets_of_spans) {
    entity_tally t;
    label_counts wanted[2] = {0};
    uint64_t seed = 7;
    assert_ok(entity_tally_start(&t, &memory, &(label_list){bioes, 9}, &test_error));
    for (int sentence = 0; sentence < 2000; sentence++) {
        size_t count = 1 + random_below(&seed, 8), truth[8], choice[8];
        for (size_t i = 0; i < count; i++) {
            truth[i] = random_below(&seed, 2) ? 2 : random_below(&seed, 9);
            choice[i] = random_below(&seed, 4) ? truth[i] : random_below(&seed, 9);
            entity_tally_add_word(&t, truth[i], choice[i]);
        }
        entity_tally_end_sentence(&t);
        count_spans(wanted, truth, choice, count);
    }
    assert_int_equal(t.types.count, 2);
    assert_memory_equal(t.counts, wanted, sizeof wanted);
}

/* The entities in a sentence whose digits are indices of the tags. */
static uint64_t count_entities(const char **tags, size_t tag_count, const char *sentence) {
    entity_tally t;
    assert_ok(entity_tally_start(&t, &memory, &(label_list){tags, tag_count}, &test_error));
    for (; *sentence; sentence++)
        entity_tally_add_word(&t, (size_t)(*sentence - '0'), (size_t)(*sentence - '0'));
    entity_tally_end_sentence(&t);
    uint64_t count = 0;
    for (size_t i = 0; i < t.types.count; i++)
        count += t.counts[i].right;
    return count;
}

TEST(schemes_are_told_from_the_tags) {
    assert_int_equal(count_entities((const char *[]){"O", "I-PER", "B-PER"}, 3, "112011"), 3);
    assert_int_equal(count_entities((const char *[]){"O", "PER-I", "PER-B"}, 3, "112011"), 3);
    assert_int_equal(count_entities((const char *[]){"O", "I", "B"}, 3, "212021"), 3);
    assert_int_equal(count_entities((const char *[]){"O", "PER", "LOC"}, 3, "112011"), 3);
    assert_int_equal(count_entities((const char *[]){"X", "NOUN", "B"}, 3, "112011"), 6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(classes_are_scored_from_logits_or_probabilities),
        cmocka_unit_test(independent_labels_are_scored_one_by_one),
        cmocka_unit_test(amounts_have_errors_and_a_correlation),
        cmocka_unit_test(entities_are_counted_as_sets_of_spans),
        cmocka_unit_test(schemes_are_told_from_the_tags),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&memory);
    return failures;
}
