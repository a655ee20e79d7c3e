/* Which of a repository's files are fetched. */
#include "hub_fixture.h"

#define INDEX "model.safetensors.index.json"

static void remove_weights(void) {
    fixture.weights->name = "unused";
}

TEST(only_what_thaw_reads_is_downloaded) {
    const mock_file *settings = mock_hub_put("tokenizer_config.json", "{}");
    const mock_file *empty = mock_hub_put("added_tokens.json", "");
    const mock_file *pickle = mock_hub_put("pytorch_model.bin", "pickle");
    const mock_file *card = mock_hub_put("README.md", "# tiny");
    assert_ok(resolve(TINY));
    assert_fetched(fixture.weights);
    assert_fetched(settings);
    assert_fetched(empty);
    assert_int_equal(pickle->downloads + card->downloads, 0);
    assert_int_equal(fixture.done, WEIGHTS_SIZE);
    assert_int_equal(fixture.total, WEIGHTS_SIZE);
    assert_string_equal(fixture.notices, "");
}

TEST(a_tokenizer_needs_no_weights_and_is_not_the_whole_model) {
    assert_ok(resolve_tokenizer(TINY));
    assert_true(folder_has_file(fixture.folder, "vocab.txt"));
    assert_int_equal(fixture.weights->downloads, 0);
    assert_ok(resolve(TINY));
    assert_fetched(fixture.weights);
}

TEST(a_base_needs_its_config_but_no_weights) {
    assert_ok(store_resolve(fixture.folder, TINY, NULL, STORE_WITHOUT_WEIGHTS, NULL, &test_error));
    assert_true(folder_has_file(fixture.folder, "config.json"));
    assert_true(folder_has_file(fixture.folder, "vocab.txt"));
    assert_int_equal(fixture.weights->downloads, 0);
}

TEST(keras_weights_are_downloaded_only_for_want_of_safetensors) {
    const mock_file *keras = mock_hub_put("tf_model.h5", "keras");
    assert_ok(resolve(TINY));
    assert_int_equal(keras->downloads, 0);
    set_up_hub(NULL);
    remove_weights();
    keras = mock_hub_put("tf_model.h5", "keras");
    assert_ok(resolve(TINY));
    assert_fetched(keras);
}

TEST(a_mirror_serves_a_repository_of_only_a_tokenizer) {
    hub.mirror = true;
    hub.file_count = 0;
    const mock_file *vocab = mock_hub_put("vocab.txt", "[UNK]\n");
    assert_ok(resolve_tokenizer(TINY));
    assert_fetched(vocab);
    assert_fails(resolve(TINY), THAW_ERROR_MODEL, "has no config.json");
}

TEST(each_shard_is_downloaded_once) {
    remove_weights();
    mock_hub_put(INDEX, "{\"weight_map\": {\"a\": \"1.safetensors\", \"b\": \"2.safetensors\", "
                        "\"c\": \"1.safetensors\"}}");
    const mock_file *first = mock_hub_put("1.safetensors", "first");
    assert_fails(resolve(TINY), THAW_ERROR_MODEL, "has no 2.safetensors");
    const mock_file *second = mock_hub_put("2.safetensors", "second");
    assert_ok(resolve(TINY));
    assert_fetched(first);
    assert_fetched(second);
    assert_int_equal(first->downloads + second->downloads, 2);
}

TEST(sentence_transformers_modules_are_fetched) {
    const mock_file *files[] = {
        mock_hub_put("modules.json", "[{\"path\": \"\"}, {\"path\": \"1_Pooling\"}, "
                                     "{\"path\": \"2_Dense\"}, {\"path\": \"3_Normalize\"}]"),
        mock_hub_put("sentence_bert_config.json", "{\"max_seq_length\": 8}"),
        mock_hub_put("1_Pooling/config.json", "{\"pooling_mode_cls_token\": true}"),
        mock_hub_put("2_Dense/config.json", "{\"bias\": true}"),
        mock_hub_put("2_Dense/model.safetensors", "dense"),
        fixture.weights};
    assert_ok(resolve(TINY));
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_fetched(files[i]);
}

TEST(the_encoder_may_be_in_a_module_folder) {
    hub.file_count = 0;
    const mock_file *files[] = {mock_hub_put("modules.json", "[{\"path\": \"0_BERT\"}]"),
                                mock_hub_put("0_BERT/config.json", "{}"),
                                mock_hub_put("0_BERT/vocab.txt", "[UNK]\n"),
                                mock_hub_put("0_BERT/model.safetensors", "weights")};
    assert_ok(resolve(TINY));
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_fetched(files[i]);
}

TEST(pickles_are_named_but_not_downloaded) {
    remove_weights();
    assert_fails(resolve(TINY), THAW_ERROR_MODEL, "has no model.safetensors");
    const mock_file *pickle = mock_hub_put("pytorch_model.bin", "pickle");
    assert_fails(resolve(TINY), THAW_ERROR_UNSUPPORTED, "pickle (pytorch_model.bin)");
    assert_int_equal(pickle->downloads, 0);
}

TEST(names_in_a_repository_cannot_leave_the_cache) {
    static const struct {
        const char *name, *text, *words;
    } cases[] = {
        {INDEX, "{\"weight_map\": {\"a\": \"../../x.safetensors\"}}", "not plainly inside"},
        {INDEX, "{\"weight_map\": {\"a\": \"/x.safetensors\"}}", "not plainly inside"},
        {INDEX, "{\"weight_map\": {\"a\": \"\\u001b.safetensors\"}}", "not plainly inside"},
        {INDEX, "{\"weight_map\": {\"a\": \"x.bin\"}}", "not a .safetensors or .h5 file"},
        {INDEX, "{\"weight_map\": {\"a\": 7}}", "not a .safetensors or .h5 file"},
        {INDEX, "[]", "weight_map"},
        {"modules.json", "[{\"path\": \"a/../..\"}]", "not plainly inside"},
        {"modules.json", "{}", "list of modules"},
        {"modules.json", "[{", "not valid JSON"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        set_up_hub(NULL);
        remove_weights();
        mock_hub_put(cases[i].name, cases[i].text);
        assert_fails(resolve(TINY), THAW_ERROR_MODEL, cases[i].words);
        assert_true(error_mentions(cases[i].name));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HUB_TEST(only_what_thaw_reads_is_downloaded),
        HUB_TEST(a_tokenizer_needs_no_weights_and_is_not_the_whole_model),
        HUB_TEST(a_base_needs_its_config_but_no_weights),
        HUB_TEST(keras_weights_are_downloaded_only_for_want_of_safetensors),
        HUB_TEST(a_mirror_serves_a_repository_of_only_a_tokenizer),
        HUB_TEST(each_shard_is_downloaded_once),
        HUB_TEST(sentence_transformers_modules_are_fetched),
        HUB_TEST(the_encoder_may_be_in_a_module_folder),
        HUB_TEST(pickles_are_named_but_not_downloaded),
        HUB_TEST(names_in_a_repository_cannot_leave_the_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
