/* The model is a function of each token's id and place. Expected values are worked by hand. */
#include "support/support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/vec.h"
#include "text/predict.h"
#include "text/predictions.h"

enum { PAD, UNK, CLS, SEP, MASK, A, B, C, D, E, PIECE_A, PIECE_B, PIECE_E, ZHONG, IDS };
static const char vocabulary[] =
    "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\nb\nc\nd\ne\n##a\n##b\n##e\n中\n";

static struct fake {
    text_task task;
    size_t width;
    float by_id[IDS][IDS + 2];
    bool marks_edges; /* Gives the tokens within two of a [CLS] or [SEP] all zeros. */
    meter *meter;

    VEC(float) values;
    buffer rows; /* As "id id|id id|", with a ' on those of the second segment. */
    size_t batches, fewest_tokens, most_tokens, most_picks, notices;
    char notice[256];
    thaw_session_stats stats;
    thaw_predictions *results;
} fake;

static void add_values(int32_t id) {
    for (size_t i = 0; i < fake.width; i++)
        assert_true(VEC_PUSH(&fake.values, fake.by_id[id][i]));
}

static thaw_status run(void *context, const token_batch *b, batch_scores *out, thaw_error *err) {
    (void)context, (void)err;
    fake.fewest_tokens = fake.batches++ ? size_min(fake.fewest_tokens, b->tokens) : b->tokens;
    fake.most_tokens = size_max(fake.most_tokens, b->tokens);
    fake.most_picks = size_max(fake.most_picks, b->pick_count);
    fake.values.count = 0;
    bool by_token = fake.task.task == THAW_TASK_TAG || fake.task.task == THAW_TASK_ANSWER ||
                    fake.task.per_token;
    for (size_t row = 0; row < b->rows; row++) {
        int32_t start = b->offsets[row], end = b->offsets[row + 1];
        assert_in_range(end - start, 2, fake.task.max_tokens);
        for (int32_t i = start; i < end; i++) {
            assert_int_equal(b->positions[i], i - start);
            buffer_printf(&fake.rows, "%d%s%c", b->ids[i], b->segments[i] ? "'" : "",
                          i + 1 < end ? ' ' : '|');
            if (by_token)
                add_values(fake.marks_edges && (i < start + 3 || i >= end - 3) ? PAD : b->ids[i]);
        }
        /* A pick's values are those of the token after it, so that they depend on the text. */
        for (int32_t i = b->pick_offsets[row]; i < b->pick_offsets[row + 1] && !by_token; i++)
            add_values(b->ids[b->picks[i] + 1]);
    }
    *out = (batch_scores){fake.values.items, fake.width};
    return THAW_OK;
}

static void keep_notice(void *user, const char *message) {
    (void)user;
    fake.notices++;
    snprintf(fake.notice, sizeof fake.notice, "%s", message);
}

static int clear(void **state) {
    (void)state;
    tokenizer_free((thaw_tokenizer *)fake.task.tokenizer);
    predictions_free(fake.results);
    free(fake.values.items);
    buffer_free(&fake.rows);
    meter_release(fake.meter);
    memset(&fake, 0, sizeof fake);
    return 0;
}

static void start(thaw_task task, score_kind scores, size_t width) {
    clear(NULL);
    thaw_tokenizer *t;
    assert_ok(tokenizer_load(&t, scratch_text("vocab.txt", vocabulary), &(tokenizer_options){0},
                             &test_error));
    fake.task = (text_task){.task = task, .tokenizer = t, .scores = scores, .max_tokens = 64};
    fake.width = width;
}

#define LABELS(...)                                                                                \
    (fake.task.labels =                                                                            \
         (label_list){(const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__}))})

static thaw_status predict_many(const thaw_text *texts, size_t count) {
    static const reporter listener = {.notice = keep_notice};
    text_model model = {run, NULL, fake.meter, &listener, &fake.stats};
    predictions_free(fake.results);
    buffer_free(&fake.rows);
    return text_predict(&fake.results, &fake.task, &model, texts, count, &test_error);
}

static thaw_status predict(const char *text, const char *pair) {
    return predict_many(&(thaw_text){text, strlen(text), pair, pair ? strlen(pair) : 0}, 1);
}

/* `expected` has ' for each quotation mark. */
static void assert_json(const char *text, const char *pair, const char *expected) {
    assert_ok(predict(text, pair));
    buffer json = {0};
    predictions_put_json(&json, fake.results, 0);
    for (char *at = json.data; (at = strchr(at, '"'));)
        *at = '\'';
    assert_string_equal(json.data, expected);
    buffer_free(&json);
}

static void assert_entities(const char *text, const char *expected) {
    assert_ok(predict(text, NULL));
    buffer listed = {0};
    buffer_puts(&listed, "");
    for (size_t i = 0; i < fake.results->rows[0].count; i++) {
        const finding *f = &fake.results->rows[0].items[i];
        buffer_printf(&listed, "%s(%s)", f->shown.label, f->quote);
    }
    assert_string_equal(listed.data, expected);
    buffer_free(&listed);
}

static const thaw_finding *found(size_t row, size_t index) {
    assert_true(index < fake.results->rows[row].count);
    return &fake.results->rows[row].items[index].shown;
}

static void assert_near(float actual, double expected) {
    assert_true(fabs(actual - expected) < 1e-6);
}

static buffer repeated(const char *text, size_t times) {
    buffer all = {0};
    for (size_t i = 0; i < times; i++)
        buffer_puts(&all, text);
    return all;
}

TEST(classes_are_ranked_by_each_kind_of_score) {
    start(THAW_TASK_CLASSIFY, SCORES_LOGITS, 2);
    fake.by_id[A][1] = logf(3);
    assert_ok(predict("a", NULL));
    assert_string_equal(found(0, 0)->label, "LABEL_1");
    assert_near(found(0, 0)->score, 0.75);
    fake.task.scores = SCORES_BINARY_LOGITS;
    assert_ok(predict("a", NULL));
    assert_near(found(0, 0)->score, 0.75);
    assert_near(found(0, 1)->score, 0.5);

    LABELS("bad", "good");
    fake.task.scores = SCORES_FINAL;
    fake.by_id[A][1] = 4;
    assert_json("a", NULL, "{'label':'good','score':4.0,'scores':{'good':4.0,'bad':0.0}}");
    fake.task.scores = SCORES_LABEL_IDS;
    fake.width = 1;
    fake.by_id[A][0] = 1;
    assert_json("a", NULL, "{'label':'good','score':1.0,'scores':{'good':1.0}}");
    fake.by_id[A][0] = 2;
    assert_fails(predict("a", NULL), THAW_ERROR_MODEL, "label index 2");
}

TEST(many_classes_are_ranked_by_value_and_then_by_place) {
    uint64_t seed = 1;
    for (size_t width = 1; width <= IDS + 2; width++) {
        start(THAW_TASK_CLASSIFY, SCORES_FINAL, width);
        for (size_t i = 0; i < width; i++)
            fake.by_id[A][i] = (float)random_below(&seed, 5);
        assert_ok(predict("a", NULL));
        size_t rank = 0;
        for (int value = 4; value >= 0; value--)
            for (size_t i = 0; i < width; i++)
                if (fake.by_id[A][i] == (float)value)
                    assert_int_equal(strtoul(found(0, rank++)->label + strlen("LABEL_"), NULL, 10),
                                     i);
    }
}

TEST(the_longer_text_is_cut_first) {
    start(THAW_TASK_CLASSIFY, SCORES_LOGITS, 2);
    fake.task.max_tokens = 8;
    const thaw_text texts[] = {{"a a a a a a b", 13},
                               {"a a a a a", 9, "b", 1},
                               {"a a a a", 7, "b b b", 5},
                               {"a a a", 5, "b b b", 5},
                               {"a a a", 5, "b b", 3}};
    assert_ok(predict_many(texts, COUNT_OF(texts)));
    assert_string_equal(fake.rows.data, "2 5 5 5 5 5 5 3|2 5 5 5 5 3 6' 3'|2 5 5 5 3 6' 6' 3'|"
                                        "2 5 5 3 6' 6' 6' 3'|2 5 5 5 3 6' 6' 3'|");
    assert_int_equal(fake.notices, 1);
    assert_string_equal(fake.notice, "4 of 5 texts were cut to 8 tokens");
    const thaw_coverage coverage[] = {{8, 1}, {8, 1}, {8, 2}, {8, 1}, {8, 0}};
    assert_memory_equal(fake.results->coverage, coverage, sizeof coverage);
    fake.task.max_tokens = 2;
    assert_fails(predict("a", NULL), THAW_ERROR_ARGUMENT, "at least 3");
}

TEST(no_batch_is_left_nearly_empty) {
    static thaw_text texts[7000];
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        texts[i] = (thaw_text){"", 0};
    for (size_t batches = 1; batches < 14; batches += 3) {
        start(THAW_TASK_EMBED, SCORES_FINAL, 1);
        assert_ok(predict_many(texts, batches * BATCH_TOKENS / 2 + 1)); /* One row too many. */
        size_t sharing = size_min(batches, 7);
        assert_int_equal(fake.batches, batches + 1);
        assert_in_range(fake.most_tokens, fake.fewest_tokens, BATCH_TOKENS);
        assert_in_range(fake.fewest_tokens, BATCH_TOKENS * sharing / (sharing + 1) - 2,
                        BATCH_TOKENS);
    }
}

TEST(many_texts_go_in_bounded_batches_and_keep_their_order) {
    start(THAW_TASK_EMBED, SCORES_FINAL, 1);
    thaw_text texts[1000];
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        texts[i] = (thaw_text){&"abcde"[i % 5], 1};
        fake.by_id[A + i % 5][0] = (float)(i % 5);
    }
    assert_ok(predict_many(texts, COUNT_OF(texts)));
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_near(found(i, 0)->vector[0], (double)(i % 5));
    assert_int_equal(fake.batches, 3);
    assert_int_equal(fake.fewest_tokens, 999);
    assert_int_equal(fake.most_tokens, 1002);
    assert_int_equal(fake.stats.texts, 1000);
    assert_int_equal(fake.stats.tokens, 3000);
    assert_ok(predict_many(NULL, 0));

    fake.meter = meter_create(20000);
    assert_int_equal(predict_many(texts, COUNT_OF(texts)), THAW_ERROR_MEMORY);
    assert_int_equal(meter_used(fake.meter, THAW_MEMORY_RESULTS), 0);
}

TEST(vectors_are_for_the_text_or_for_each_token) {
    start(THAW_TASK_EMBED, SCORES_FINAL, 2);
    fake.by_id[ZHONG][1] = 0.5f;
    assert_json("中", NULL, "{'embedding':[0.0,0.5]}");
    fake.task.per_token = true;
    assert_json(" 中", NULL,
                "{'tokens':['[CLS]','中','[SEP]'],'offsets':[[0,0],[1,2],[0,0]],"
                "'embeddings':[[0.0,0.0],[0.0,0.5],[0.0,0.0]]}");
}

/* Gives a, b, c, d, e the labels 1 to 5, and each piece that of its letter. */
static void start_tagging(size_t labels) {
    start(THAW_TASK_TAG, SCORES_FINAL, labels);
    for (int i = 0; i < 5; i++)
        fake.by_id[A + i][i + 1] = 1;
    fake.by_id[PIECE_A][1] = fake.by_id[PIECE_B][2] = fake.by_id[PIECE_E][5] = 0.5f;
}

TEST(entities_are_grouped_the_simple_way) {
    start_tagging(5);
    LABELS("O", "B-PER", "I-PER", "I-LOC", "PER");
    assert_json("中 ab 中", NULL,
                "{'entities':[{'label':'PER','text':'ab','start':2,'end':4,'score':0.75}]}");
    assert_json("", NULL, "{'entities':[]}");
    assert_entities("a b a aa", "PER(a b)PER(a)PER(a)PER(a)");
    assert_entities("b b c c x b d", "PER(b b)LOC(c c)PER(b d)");
    assert_fails(predict("a", "b"), THAW_ERROR_DATA, "not a pair");
}

TEST(other_schemes_are_understood) {
    start_tagging(6);
    LABELS("O", "B-PER", "M-PER", "E-PER", "I-PER", "S-PER");
    assert_entities("a b c b e e ee", "PER(a b c)PER(b)PER(e)PER(e)PER(ee)");
    LABELS("O", "B_PER", "I_PER", "L_PER", "I_LOC", "U_PER");
    assert_entities("a b c e d", "PER(a b c)PER(e)LOC(d)");
    LABELS("O", "PER-B", "PER-I", "LOC-B", "LOC-I", "X");
    assert_entities("a b c d", "PER(a b)LOC(c d)");
    LABELS("O", "B", "M", "E", "I", "S");
    assert_entities("a b c e a d", "entity(a b c)entity(e)entity(a d)");
}

TEST(filler_labels_are_hidden_but_a_part_of_speech_is_not) {
    start_tagging(6);
    LABELS("[PAD]", "B-PER", "I-PER", "[CLS]", "O", "X");
    assert_entities("aee be e c de 中", "PER(aee be)");
    assert_near(found(0, 0)->score, 1);
    LABELS("ADJ", "NOUN", "VERB", "S-BAR", "DET", "X");
    assert_entities("a e c", "NOUN(a)X(e)S-BAR(c)");
}

TEST(an_entity_runs_on_across_windows_and_batches) {
    start_tagging(3);
    LABELS("O", "B-PER", "I-PER");
    fake.marks_edges = true;
    for (size_t room = 8; room < 12; room++)
        for (size_t count = 5; count < 1500; count += count < 40 ? 1 : 700) {
            fake.task.max_tokens = room + 2;
            buffer text = repeated("b ", count);
            assert_ok(predict(text.data, NULL));
            assert_int_equal(fake.results->rows[0].count, 1);
            assert_int_equal(found(0, 0)->start, 4);
            assert_int_equal(found(0, 0)->end, 2 * count - 5);
            assert_memory_equal(fake.results->coverage, &(thaw_coverage){count + 2},
                                sizeof(thaw_coverage));
            buffer_free(&text);
        }
    assert_in_range(fake.most_tokens, 7 * BATCH_TOKENS / 8, BATCH_TOKENS);
    assert_int_equal(fake.notices, 0);
}

TEST(an_answer_is_widened_and_normalized_with_cls) {
    start(THAW_TASK_ANSWER, SCORES_LOGITS, 2);
    fake.by_id[PIECE_B][0] = fake.by_id[C][1] = logf(4);
    fake.by_id[D][0] = fake.by_id[D][1] = 50;
    /* Over [CLS] 中 a ##b c, the starts are 1 1 1 4 1 and the ends 1 1 1 1 4, each of 8. */
    assert_ok(predict("d", "中 ab c"));
    assert_string_equal(fake.results->rows[0].items[0].quote, "ab c");
    assert_int_equal(fake.results->rows[0].items[0].start_point, 2);
    assert_near(found(0, 0)->score, (4 * 4 + 1 * 4) / 64.0);
    assert_json("d", " ", "{'answer':'','start':0,'end':0,'score':0.0}");
    assert_fails(predict("d", NULL), THAW_ERROR_DATA, "context is missing");
}

TEST(answers_that_read_the_same_add_up_and_are_at_most_15_tokens) {
    start(THAW_TASK_ANSWER, SCORES_FINAL, 2);
    fake.by_id[A][0] = fake.by_id[A][1] = 0.5f;
    assert_json("d", "a c A", "{'answer':'a','start':0,'end':1,'score':0.5}");
    fake.by_id[D][0] = fake.by_id[E][1] = 1;
    assert_ok(predict("d", "d c c c c c c c c c c c c c e"));
    assert_near(found(0, 0)->score, 1);
    assert_ok(predict("d", "d c c c c c c c c c c c c c c e"));
    assert_near(found(0, 0)->score, 0);
}

TEST(a_long_context_is_windowed) {
    start(THAW_TASK_ANSWER, SCORES_FINAL, 2);
    fake.task.max_tokens = 10;
    fake.by_id[E][0] = fake.by_id[E][1] = 1;
    assert_json("d", "a b c a b c e", "{'answer':'e','start':12,'end':13,'score':1.0}");
    assert_string_equal(fake.rows.data, "2 8 3 5' 6' 7' 5' 6' 7' 3'|2 8 3 6' 7' 5' 6' 7' 9' 3'|");
    assert_json("d d d d d", "a b c e", "{'answer':'e','start':6,'end':7,'score':1.0}");
    assert_fails(predict("d d d d d d", "a b c"), THAW_ERROR_DATA, "the question has 6 tokens");

    buffer context = repeated("a ", 400);
    fake.task.max_tokens = 512;
    assert_ok(predict("d", context.data));
    assert_int_equal(fake.most_tokens, 384 + 4 + (400 - 380 + 128));
    fake.task.max_tokens_chosen = true;
    fake.most_tokens = 0;
    assert_ok(predict("d", context.data));
    assert_int_equal(fake.most_tokens, 404);
    buffer_free(&context);
}

TEST(each_mask_gets_five_tokens_of_the_vocabulary) {
    start(THAW_TASK_FILL, SCORES_FINAL, IDS + 2);
    fake.by_id[SEP][IDS + 1] = 9;
    for (int i = 0; i < 5; i++)
        fake.by_id[SEP][A + i] = fake.by_id[A][E - i] = (float)i + 1;
#define FROM_E                                                                                     \
    "'candidates':[{'token':'e','score':5.0},{'token':'d','score':4.0},{'token':'c','score':3.0}," \
    "{'token':'b','score':2.0},{'token':'a','score':1.0}]"
#define FROM_A                                                                                     \
    "'candidates':[{'token':'a','score':5.0},{'token':'b','score':4.0},{'token':'c','score':3.0}," \
    "{'token':'d','score':2.0},{'token':'e','score':1.0}]"
    assert_json("[MASK]", NULL, "{" FROM_E "}");
    assert_json("中[MASK] a [MASK]", NULL,
                "{" FROM_A ",'masks':[{'start':1,'end':7," FROM_A "},{'start':10,'end':16," FROM_E
                "}]}");
    thaw_text texts[100];
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        texts[i] = (thaw_text){"[MASK]", 6};
    assert_ok(predict_many(texts, COUNT_OF(texts)));
    assert_int_equal(fake.most_picks, 64);
    fake.task.max_tokens = 4;
    assert_fails(predict("[MASK] a [MASK]", NULL), THAW_ERROR_DATA, "cut off");
}

TEST(an_error_numbers_its_text_only_among_several) {
    start(THAW_TASK_FILL, SCORES_LOGITS, IDS);
    assert_fails(predict("[mask]", NULL), THAW_ERROR_DATA, "no [MASK]");
    assert_null(strstr(test_error.message, "text 1"));
    const thaw_text texts[] = {{"[MASK]", 6}, {"[MASK] a", 8}, {"\xff", 1}};
    assert_fails(predict_many(texts, 3), THAW_ERROR_DATA, "text 3: the text is not UTF-8");
    fake.by_id[A][3] = NAN;
    assert_fails(predict_many(texts, 2), THAW_ERROR_MODEL, "text 2: the model gave NaN");
    assert_null(fake.results);
}

TEST(nan_and_a_wrong_width_are_errors) {
    for (thaw_task task = THAW_TASK_CLASSIFY; task <= THAW_TASK_EMBED; task++)
        for (score_kind kind = SCORES_LOGITS; kind <= SCORES_FINAL; kind++) {
            start(task, kind, task == THAW_TASK_FILL ? IDS : 2);
            fake.by_id[A][1] = NAN;
            assert_fails(predict("a [MASK] a", task == THAW_TASK_ANSWER ? "a" : NULL),
                         THAW_ERROR_MODEL, "NaN");
        }
    start(THAW_TASK_TAG, SCORES_LOGITS, 3);
    LABELS("O", "B-PER");
    assert_fails(predict("a", NULL), THAW_ERROR_MODEL, "3 scores, but there are 2 labels");
    start(THAW_TASK_ANSWER, SCORES_LOGITS, 3);
    assert_fails(predict("a", "b"), THAW_ERROR_MODEL, "a start and an end");
    start(THAW_TASK_FILL, SCORES_LOGITS, 3);
    assert_fails(predict("[MASK]", NULL), THAW_ERROR_MODEL, "the vocabulary has 14");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(classes_are_ranked_by_each_kind_of_score),
        cmocka_unit_test(many_classes_are_ranked_by_value_and_then_by_place),
        cmocka_unit_test(the_longer_text_is_cut_first),
        cmocka_unit_test(no_batch_is_left_nearly_empty),
        cmocka_unit_test(many_texts_go_in_bounded_batches_and_keep_their_order),
        cmocka_unit_test(vectors_are_for_the_text_or_for_each_token),
        cmocka_unit_test(entities_are_grouped_the_simple_way),
        cmocka_unit_test(other_schemes_are_understood),
        cmocka_unit_test(filler_labels_are_hidden_but_a_part_of_speech_is_not),
        cmocka_unit_test(an_entity_runs_on_across_windows_and_batches),
        cmocka_unit_test(an_answer_is_widened_and_normalized_with_cls),
        cmocka_unit_test(answers_that_read_the_same_add_up_and_are_at_most_15_tokens),
        cmocka_unit_test(a_long_context_is_windowed),
        cmocka_unit_test(each_mask_gets_five_tokens_of_the_vocabulary),
        cmocka_unit_test(an_error_numbers_its_text_only_among_several),
        cmocka_unit_test(nan_and_a_wrong_width_are_errors),
    };
    return cmocka_run_group_tests(tests, NULL, clear);
}
