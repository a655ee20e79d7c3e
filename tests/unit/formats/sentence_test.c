#include <string.h>

#include "tiny_folder.h"

#define MODULE(type, path)                                                                         \
    "{\"type\":\"sentence_transformers.models." type "\",\"path\":\"" path "\"}"
#define TRANSFORMER MODULE("Transformer", "0_Transformer")
#define POOLED TRANSFORMER "," MODULE("Pooling", "1_Pooling")

static tiny_folder start(const char *name) {
    tiny_folder t = tiny_start(name);
    tiny_config(&t, "0_Transformer/config.json", "\"architectures\":[\"BertForMaskedLM\"]");
    tiny_bert(&t, "", true);
    tiny_save(&t, "0_Transformer/model.safetensors");
    tiny_text(&t, "1_Pooling/config.json", "{}");
    tiny_text(&t, "modules.json", "[" POOLED "]");
    return t;
}

static thaw_status open_with(tiny_folder *t, const char *file_name, const char *text) {
    tiny_text(t, file_name, text);
    return tiny_open(t);
}

/* The pooled vectors that make up the embedding, in order. */
static const char *poolings_of(tiny_folder *t, const value *v) {
    if (value_is(v, &op_concat))
        return arena_printf(&t->names, "%s%s", poolings_of(t, value_input(v, 0)),
                            poolings_of(t, value_input(v, 1)));
    static const char *const modes[] = {"mean ", "max ", "root "};
    return value_is(v, &op_pool) ? modes[v->producer->attrs[POOL_MODE].i] : "cls ";
}

TEST(pools_in_the_order_of_the_library) {
    static const char *const cases[][2] = {
        {"{}", "mean "},
        {"{\"pooling_mode\":\"cls\",\"pooling_mode_max_tokens\":true}", "cls "},
        {"{\"pooling_mode\":[\"mean\",\"cls\"]}", "mean cls "},
        {"{\"pooling_mode_mean_sqrt_len_tokens\":true,\"pooling_mode_mean_tokens\":true,"
         "\"pooling_mode_max_tokens\":true,\"pooling_mode_cls_token\":true}",
         "cls max mean root "},
    };
    tiny_folder t = start("pooled");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(open_with(&t, "1_Pooling/config.json", cases[i][0]));
        const value *embedding = graph_find(&t.model->graph, "sentence_embedding");
        assert_string_equal(poolings_of(&t, embedding), cases[i][1]);
    }
    assert_outputs(&t, "sentence_embedding[?, 16] last_hidden_state[?, ?, 4] ");
    assert_int_equal(t.model->text.task, THAW_TASK_EMBED);
    assert_int_equal(t.model->text.pooling, THAW_POOLING_AUTO);
    tiny_end(&t);
}

TEST(chains_dense_and_normalize) {
    tiny_folder t = start("dense");
    tiny_text(&t, "2_Dense/config.json", "{\"out_features\":3}");
    tiny_linear(&t, "linear", WIDTH, 3);
    tiny_save(&t, "2_Dense/model.safetensors");
    tiny_text(&t, "3_Dense/config.json",
              "{\"out_features\":2,\"bias\":false,"
              "\"activation_function\":\"torch.nn.modules.linear.Identity\"}");
    tiny_weight(&t, "linear", "weight", (shape){2, {2, 3}});
    tiny_save(&t, "3_Dense/model.safetensors");
    assert_ok(open_with(&t, "modules.json",
                        "[" POOLED "," MODULE("Dense", "2_Dense") "," MODULE(
                            "Dense", "3_Dense") "," MODULE("Normalize", "4_Normalize") "]"));
    assert_outputs(&t, "sentence_embedding[?, 2] last_hidden_state[?, ?, 4] ");
    const value *embedding = graph_find(&t.model->graph, "sentence_embedding");
    assert_true(value_is(embedding, &op_div));
    const value *second = value_input(embedding, 0);
    assert_string_equal(value_input(second, LINEAR_WEIGHT)->name, "3_Dense.linear.weight");
    assert_true(value_is(value_input(second, LINEAR_X), &op_tanh));
    assert_fails(open_with(&t, "3_Dense/config.json", "{\"out_features\":2}"), THAW_ERROR_MODEL,
                 "3_Dense.linear.bias");
    assert_fails(open_with(&t, "3_Dense/config.json", "{\"activation_function\":\"own.Act\"}"),
                 THAW_ERROR_UNSUPPORTED, "own.Act");
    tiny_end(&t);
}

TEST(follows_the_limit_and_the_casing) {
    static const char settings[] = "0_Transformer/sentence_bert_config.json";
    tiny_folder t = start("text");
    tiny_text(&t, "0_Transformer/vocab.txt", "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nA\na\n");
    tiny_text(&t, "0_Transformer/tokenizer_config.json",
              "{\"do_lower_case\":false,\"model_max_length\":12}");
    assert_ok(open_with(&t, settings, "{\"max_seq_length\":9}"));
    assert_int_equal(t.model->text.max_tokens, 9);
    assert_ok(open_with(&t, settings, "{\"max_seq_length\":14}"));
    assert_int_equal(t.model->text.max_tokens, 14);
    assert_ok(open_with(&t, settings, "{\"do_lower_case\":true}"));
    assert_int_equal(t.model->text.max_tokens, 12);

    thaw_tokenizer *alone;
    buffer json = {0};
    assert_ok(hf_load_tokenizer(&alone, scratch_path("text"), &(import_options){0}, &test_error));
    tokenizer_serialize(&json, alone);
    assert_non_null(strstr(json.data, "\"strip_accents\":false,\"lowercase\":true"));
    buffer_free(&json);
    tokenizer_free(alone);
    tiny_end(&t);
}

TEST(refuses_other_recipes_by_name) {
    static const char *const cases[][3] = {
        {"modules.json", "[" MODULE("StaticEmbedding", "") "]", "StaticEmbedding"},
        {"modules.json", "[" POOLED "," MODULE("LSTM", "2") "]", "LSTM"},
        {"modules.json", "[" TRANSFORMER "," MODULE("Normalize", "2") "]", "Normalize"},
        {"modules.json", "[" TRANSFORMER "]", "no Pooling"},
        {"1_Pooling/config.json", "{\"pooling_mode_lasttoken\":true}", "lasttoken"},
        {"1_Pooling/config.json", "{\"pooling_mode\":\"weightedmean\"}", "weightedmean"},
        {"config_sentence_transformers.json",
         "{\"default_prompt_name\":\"q\",\"prompts\":{\"q\":\"query: \"}}", "query: "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        tiny_folder t = start("refused");
        assert_fails(open_with(&t, cases[i][0], cases[i][1]), THAW_ERROR_UNSUPPORTED, cases[i][2]);
        tiny_end(&t);
    }
    tiny_folder t = start("leaving");
    assert_fails(open_with(&t, "modules.json", "[" MODULE("Transformer", "../refused") "]"),
                 THAW_ERROR_MODEL, "out of the folder");
    tiny_end(&t);
}

TEST(refuses_a_flag_that_is_not_true_or_false) {
    static const char *const cases[][3] = {
        {"1_Pooling/config.json", "{\"pooling_mode_cls_token\":\"true\"}", "is \"true\", not true"},
        {"0_Transformer/sentence_bert_config.json", "{\"do_lower_case\":1}",
         "do_lower_case is 1, not true"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        tiny_folder t = start("flags");
        assert_fails(open_with(&t, cases[i][0], cases[i][1]), THAW_ERROR_MODEL, cases[i][2]);
        tiny_end(&t);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pools_in_the_order_of_the_library),
        cmocka_unit_test(chains_dense_and_normalize),
        cmocka_unit_test(follows_the_limit_and_the_casing),
        cmocka_unit_test(refuses_other_recipes_by_name),
        cmocka_unit_test(refuses_a_flag_that_is_not_true_or_false),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
