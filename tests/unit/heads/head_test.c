/* New heads on encoders of every source, held to plain loops over the source's token vectors. */
#include "train/building/head.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "harness.h"
#include "model/text_program.h"
#include "ops/ops.h"
#include "train/engine/dropout.h"

#define TEXT "Anna live in Paris"

static const char *label_names[] = {"O", "B-X", "I-X", "B-Y", "I-Y"};
static const goal classify = {
    THAW_TASK_CLASSIFY, THAW_LOSS_SPARSE_CATEGORICAL_CROSSENTROPY, {label_names, 5}};
static const goal tag = {
    THAW_TASK_TAG, THAW_LOSS_SPARSE_CATEGORICAL_CROSSENTROPY, {label_names, 5}};
static const goal regress = {THAW_TASK_REGRESS, THAW_LOSS_MEAN_SQUARED_ERROR};

static char notice[512];

static void hear(void *user, const char *message) {
    (void)user;
    snprintf(notice, sizeof notice, "%s", message);
}

/* Releases `m`. */
static thaw_model *fit(thaw_model *m, const goal *g, const char *layers, uint64_t seed) {
    thaw_model *headed;
    *notice = '\0';
    assert_ok(head_fit(&headed, m, g, layers, seed, &(reporter){hear}, &test_error));
    thaw_model_free(m);
    return headed;
}

static thaw_model *fit_fixture(const char *name, const goal *g, const char *layers) {
    return fit(open_fixture(name, THAW_POOLING_AUTO), g, layers, 1);
}

static thaw_predictions *token_vectors(const char *name) {
    thaw_model *m = open_fixture(name, THAW_POOLING_NONE);
    thaw_predictions *vectors = predict_text(m, TEXT);
    thaw_model_free(m);
    return vectors;
}

static numbers first_token(const char *name) {
    thaw_predictions *vectors = token_vectors(name);
    numbers x = vector_of(thaw_predictions_at(vectors, 0, 0));
    thaw_predictions_free(vectors);
    return x;
}

static void assert_classifies(thaw_model *m, numbers scores) {
    thaw_predictions *found = predict_text(m, TEXT);
    softmax(&scores);
    assert_int_equal(thaw_predictions_count(found, 0), scores.count);
    for (size_t i = 0; i < scores.count; i++) {
        const thaw_finding *f = thaw_predictions_at(found, 0, i);
        size_t label = 0;
        while (strcmp(label_names[label], f->label) != 0)
            label++;
        assert_near(f->score, scores.items[label]);
    }
    thaw_predictions_free(found);
}

static void assert_regresses(thaw_model *m, numbers wanted) {
    thaw_predictions *found = predict_text(m, TEXT);
    assert_int_equal(thaw_predictions_task(found), THAW_TASK_REGRESS);
    assert_near(thaw_predictions_at(found, 0, 0)->score, wanted.items[0]);
    thaw_predictions_free(found);
}

static const struct source {
    const char *name;
    const char *pooler; /* The module that the head for texts starts with. */
    bool of_keras;
} sources[] = {
    {"hf/classifier", "pre_classifier"},
    {"hf/tagger", "bert.pooler.dense"},
    {"hf/answerer", "bert.pooler.dense"},
    {"hf/masked", "bert.pooler.dense"},
    {"hf/embedder", "pooler.dense"},
    {"bert/classifier", "bert/pooler/dense", true},
    {"bert/tagger", "bert/pooler/dense", true},
    {"bert/squad", "bert/pooler/dense", true},
    {"bert/mean_pooled", "bert/pooler/dense", true},
    {"frozen/classifier.pb", "bert/pooler/dense", true},
    {"frozen/encoder.pb", "bert/pooler/dense", true},
    {"frozen/tagger.pb", "bert.pooler.dense"},
    {"frozen/squad.pb", "bert.pooler.dense"},
};

static numbers scores_of_text(const thaw_model *m, const struct source *s) {
    numbers x = first_token(s->name);
    x = (s->of_keras ? keras_dense : torch_dense)(m, s->pooler, &x);
    apply(&x, strcmp(s->pooler, "pre_classifier") == 0 ? relu : tanhf);
    return torch_dense(m, "classifier", &x);
}

TEST(every_source_takes_a_head_for_texts) {
    for (const struct source *s = sources; s < sources + COUNT_OF(sources); s++) {
        thaw_model *m = reopen(fit_fixture(s->name, &classify, NULL));
        assert_classifies(m, scores_of_text(m, s));
        m = reopen(fit(m, &regress, NULL, 2));
        assert_regresses(m, scores_of_text(m, s));
        thaw_model_free(m);
    }
}

/* Each word is one token, and each label starts an entity, so the findings show every choice. */
TEST(every_source_takes_a_head_for_tokens) {
    static const char *kinds[] = {"B-0", "B-1", "B-2", "B-3"};
    const goal g = {THAW_TASK_TAG, tag.loss, {kinds, COUNT_OF(kinds)}};
    for (const struct source *s = sources; s < sources + COUNT_OF(sources); s++) {
        thaw_model *m = reopen(fit_fixture(s->name, &g, NULL));
        thaw_predictions *vectors = token_vectors(s->name), *found = predict_text(m, TEXT);
        assert_int_equal(thaw_predictions_count(found, 0), 4);
        assert_int_equal(thaw_predictions_count(vectors, 0), 6);
        for (size_t i = 0; i < 4; i++) {
            const thaw_finding *f = thaw_predictions_at(found, 0, i);
            numbers x = vector_of(thaw_predictions_at(vectors, 0, i + 1));
            numbers scores = torch_dense(m, "classifier", &x);
            softmax(&scores);
            assert_near(f->score, scores.items[*f->label - '0']);
        }
        assert_null(find_weight(m, s->of_keras ? "bert/pooler/dense/bias" : "pooler.dense.bias"));
        thaw_predictions_free(vectors);
        thaw_predictions_free(found);
        thaw_model_free(m);
    }
}

/* Only packed rows can be trained in batches on a graph that was frozen at one size. */
TEST(the_rows_of_a_new_model_are_packed) {
    static const char *const more[] = {"bert/garden_classifier", "bert/garden_answerer",
                                       "bert/transformers_h5", "bert/transformers_tagger",
                                       "frozen/exported.pb"};
    for (size_t i = 0; i < 2 * (COUNT_OF(sources) + COUNT_OF(more)); i++) {
        size_t at = i / 2;
        const char *name = at < COUNT_OF(sources) ? sources[at].name : more[at - COUNT_OF(sources)];
        thaw_model *m = fit_fixture(name, i % 2 ? &tag : &regress, "7,gelu");
        const text_program *text;
        assert_ok(text_program_get(&text, m, NULL, &test_error));
        if (!text->packed)
            fail_msg("%s is not packed", name);
        thaw_model_free(m);
    }
}

TEST(an_encoder_in_a_saved_model_takes_a_head) {
    thaw_save_options options = THAW_SAVE_OPTIONS_INIT;
    options.format = THAW_FORMAT_SAVED_MODEL;
    thaw_model *m = open_fixture("hf/masked", THAW_POOLING_AUTO);
    assert_ok(thaw_model_save(m, scratch_path("saved"), &options, &test_error));
    thaw_model_free(m);
    assert_ok(thaw_model_open(&m, scratch_path("saved"), NULL, &test_error));
    m = reopen(fit(m, &classify, NULL, 1));
    assert_classifies(m, scores_of_text(m, &(struct source){"hf/masked", "bert.pooler.dense"}));
    thaw_model_free(m);
}

static bool has_weight_like(const thaw_model *m, const char *part) {
    for (size_t i = 0; i < m->weights.count; i++)
        if (strstr(m->weights.items[i]->name, part))
            return true;
    return false;
}

TEST(old_heads_are_left_behind) {
    static const struct {
        const char *name, *head, *notice;
    } cases[] = {{"hf/masked", "cls.predictions", NULL},
                 {"hf/embedder", "Dense", NULL},
                 {"hf/answerer", "qa_outputs", "is for the task answer"},
                 {"bert/classifier", "output_weights", "has 3 scores and the data has 5 labels"},
                 {"frozen/classifier.pb", "output_bias", "is replaced"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        thaw_model *m = open_fixture(cases[i].name, THAW_POOLING_AUTO);
        assert_true(has_weight_like(m, cases[i].head));
        m = reopen(fit(m, &classify, NULL, 1));
        assert_false(has_weight_like(m, cases[i].head));
        assert_true(cases[i].notice ? strstr(notice, cases[i].notice) != NULL : !*notice);
        thaw_model_free(m);
    }
}

static bool keeps_head(const char *name, const char *bias, const goal *g) {
    thaw_model *m = open_fixture(name, THAW_POOLING_AUTO);
    const weight *before = find_weight(m, bias);
    assert_non_null(before);
    m = fit(m, g, NULL, 1);
    bool kept = find_weight(m, bias) == before;
    assert_true(kept == !*notice);
    assert_string_equal(m->text.labels.names[2], g->labels.names[2]);
    thaw_model_free(m);
    return kept;
}

TEST(a_head_is_kept_only_if_it_is_for_the_same_labels) {
    const char *own[] = {"negative", "neutral", "positive"}, *others[] = {"a", "b", "c"};
    goal g = {THAW_TASK_CLASSIFY, classify.loss, {own, 3}};
    assert_true(keeps_head("hf/classifier", "classifier.bias", &g));
    g.labels.names = others;
    assert_false(keeps_head("hf/classifier", "classifier.bias", &g));
    assert_true(keeps_head("frozen/classifier.pb", "output_bias", &g));
    g.task = THAW_TASK_TAG;
    assert_false(keeps_head("frozen/classifier.pb", "output_bias", &g));
}

static size_t list_rates(double *out, const thaw_model *m) {
    size_t count = 0;
    for (size_t i = 0; i < m->graph.nodes.count; i++)
        if (m->graph.nodes.items[i]->op == &op_dropout)
            out[count++] = m->graph.nodes.items[i]->attrs[DROPOUT_RATE].f;
    return count;
}

TEST(a_default_head_has_the_dropout_of_its_class) {
    static const struct {
        const char *name;
        const goal *goal;
        double rate;
    } cases[] = {{"hf/classifier", &classify, 0.2},
                 {"hf/classifier", &tag, 0.1},
                 {"hf/masked", &classify, 0.1},
                 {"frozen/encoder.pb", &tag, 0.1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        thaw_model *m = reopen(fit_fixture(cases[i].name, cases[i].goal, NULL));
        assert_near(dropout_plan_for(&m->training, THAW_DEFAULT).head, cases[i].rate);
        thaw_model_free(m);
    }
}

TEST(layers_stand_between_the_encoder_and_the_output) {
    thaw_model *m = reopen(fit_fixture("hf/classifier", &classify, "9,relu, dropout:.25 ,4,tanh"));
    numbers x = first_token("hf/classifier");
    x = torch_dense(m, "head.0", &x);
    apply(&x, relu);
    x = torch_dense(m, "head.3", &x);
    apply(&x, tanhf);
    assert_classifies(m, torch_dense(m, "classifier", &x));
    double rates[4] = {0};
    assert_true(list_rates(rates, m) == 1 && rates[0] == 0.25);

    thaw_save_options options = THAW_SAVE_OPTIONS_INIT;
    options.format = THAW_FORMAT_SAFETENSORS;
    assert_fails(thaw_model_save(m, scratch_path("refused"), &options, &test_error),
                 THAW_ERROR_UNSUPPORTED, "No class of transformers can hold that");
    thaw_model_free(m);
}

TEST(a_bad_list_of_layers_is_explained) {
    static const char *const cases[][2] = {
        {"", "layer 1 is empty"},
        {"8,,relu", "layer 2 is empty"},
        {"8,", "layer 2 is empty"},
        {"0", "from 1 to 65536, not 0"},
        {"1.5", "whole number"},
        {"99999999999999999999", "from 1 to 65536"},
        {"-3", "\"-3\" is no layer"},
        {"8,rleu", "--head 8,rleu: \"rleu\" is no layer"},
        {"dropout", "needs a rate"},
        {"dropout:1", "needs a rate"},
        {"dropout:x", "needs a rate"},
        {"1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1", "at most 32"}};
    thaw_model *m = open_fixture("hf/masked", THAW_POOLING_AUTO), *headed;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(head_fit(&headed, m, &classify, cases[i][0], 0, NULL, &test_error),
                     THAW_ERROR_ARGUMENT, cases[i][1]);
    assert_fails(head_fit(&headed, m, &(goal){0}, "8", 0, NULL, &test_error), THAW_ERROR_ARGUMENT,
                 "on tensors");
    thaw_model_free(m);
}

TEST(a_model_that_is_no_transformer_is_refused) {
    thaw_model *m = open_fixture("frozen/crf_fixed.pb", THAW_POOLING_AUTO), *headed;
    assert_fails(head_fit(&headed, m, &classify, NULL, 0, NULL, &test_error),
                 THAW_ERROR_UNSUPPORTED, "only on a transformer's encoder");
    thaw_model_free(m);
}

static numbers new_matrix(const char *name, uint64_t seed) {
    thaw_model *m = fit(open_fixture(name, THAW_POOLING_AUTO), &tag, "80", seed);
    numbers matrix = read_weight(m, "head.0.weight"), bias = read_weight(m, "head.0.bias");
    for (size_t i = 0; i < bias.count; i++)
        assert_true(bias.items[i] == 0);
    thaw_model_free(m);
    return matrix;
}

TEST(new_weights_are_normal_and_depend_on_the_seed_alone) {
    numbers a = new_matrix("hf/classifier", 5), b = new_matrix("hf/tagger", 5);
    numbers other = new_matrix("hf/tagger", 6);
    assert_memory_equal(a.items, b.items, a.count * sizeof *a.items);
    double sum = 0, squares = 0, product = 0, within_one = 0, count = (double)a.count;
    for (size_t i = 0; i < a.count; i++) {
        double x = a.items[i] / 0.02;
        sum += x;
        squares += x * x;
        product += x * other.items[i] / 0.02;
        within_one += fabs(x) < 1;
    }
    assert_true(fabs(sum / count) < 0.08 && fabs(product / count) < 0.08);
    assert_true(fabs(squares / count - 1) < 0.1 && fabs(within_one / count - 0.683) < 0.04);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_source_takes_a_head_for_texts),
        cmocka_unit_test(every_source_takes_a_head_for_tokens),
        cmocka_unit_test(the_rows_of_a_new_model_are_packed),
        cmocka_unit_test(an_encoder_in_a_saved_model_takes_a_head),
        cmocka_unit_test(old_heads_are_left_behind),
        cmocka_unit_test(a_head_is_kept_only_if_it_is_for_the_same_labels),
        cmocka_unit_test(a_default_head_has_the_dropout_of_its_class),
        cmocka_unit_test(layers_stand_between_the_encoder_and_the_output),
        cmocka_unit_test(a_bad_list_of_layers_is_explained),
        cmocka_unit_test(a_model_that_is_no_transformer_is_refused),
        cmocka_unit_test(new_weights_are_normal_and_depend_on_the_seed_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
