/* What is built for which folder. The command's tests compare the numbers with PyTorch's. */
#include <string.h>

#include "tiny_folder.h"

#define CLASS(name) "\"architectures\":[\"" name "\"]"
#define DISTILBERT "\"model_type\":\"distilbert\""

static thaw_status open_with(tiny_folder *t, const char *config) {
    if (t->count > 0)
        tiny_save(t, "model.safetensors");
    tiny_config(t, "config.json", config);
    return tiny_open(t);
}

TEST(builds_a_bare_bert) {
    tiny_folder t = tiny_start("bare");
    t.dtype = THAW_BFLOAT16;
    t.old_names = true;
    tiny_bert(&t, "", true);
    assert_ok(open_with(&t, "\"layer_norm_eps\":0.25,\"hidden_act\":\"gelu_new\""));
    assert_true(hf_is_folder(scratch_path("bare")));
    assert_string_equal(tiny_ports(&t, &model_signature(t.model)->inputs),
                        "input_ids[?, ?] attention_mask[?, ?] token_type_ids[?, ?] ");
    assert_outputs(&t, "last_hidden_state[?, ?, 4] pooler_output[?, 4] ");
    const graph *g = &t.model->graph;
    assert_true(graph_find(g, "last_hidden_state")->producer->attrs[NORM_EPSILON].f == 0.25);
    assert_int_equal(graph_find(g, "embeddings.LayerNorm.gamma")->type.dtype, THAW_FLOAT32);
    assert_int_equal(tiny_count_ops(&t, &op_gelu_tanh), 1);
    assert_int_equal(t.model->text.task, THAW_TASK_EMBED);
    assert_int_equal(t.model->text.pooling, THAW_POOLING_MEAN);
    assert_int_equal(t.model->text.max_tokens, POSITIONS);
    assert_string_equal(t.notices.data, "");
    tiny_end(&t);
}

TEST(orders_labels_and_scores_as_the_pipeline_does) {
    tiny_folder t = tiny_start("classifier");
    tiny_distilbert(&t, "distilbert.");
    tiny_linear(&t, "pre_classifier", WIDTH, WIDTH);
    tiny_linear(&t, "classifier", WIDTH, 3);
    assert_ok(open_with(&t, DISTILBERT ",\"id2label\":{\"2\":\"c\",\"0\":\"a\",\"1\":7}"));
    assert_outputs(&t, "logits[?, 3] ");
    assert_int_equal(model_signature(t.model)->inputs.count, 2);
    assert_non_null(graph_find(&t.model->graph, "last_hidden_state"));
    assert_string_equal(t.model->text.labels.names[1], "7");
    assert_string_equal(t.model->text.labels.names[2], "c");
    assert_int_equal(t.model->text.scores, SCORES_LOGITS);
    assert_ok(open_with(&t, DISTILBERT ",\"problem_type\":\"multi_label_classification\""));
    assert_int_equal(t.model->text.scores, SCORES_BINARY_LOGITS);
    assert_string_equal(t.model->text.labels.names[2], "LABEL_2");
    assert_fails(open_with(&t, DISTILBERT ",\"id2label\":{\"1\":\"a\",\"2\":\"b\",\"3\":\"c\"}"),
                 THAW_ERROR_MODEL, "id2label");
    assert_fails(open_with(&t, DISTILBERT ",\"id2label\":{\"0\":\"a\"}"), THAW_ERROR_MODEL,
                 "\"classifier.weight\" has the shape [3, 4], but the config calls for [1, 4]");

    tiny_bert(&t, "bert.", true);
    tiny_linear(&t, "classifier", WIDTH, 1);
    assert_ok(open_with(&t, CLASS("BertForSequenceClassification")));
    assert_int_equal(t.model->text.scores, SCORES_BINARY_LOGITS);
    assert_ok(open_with(&t, "\"problem_type\":\"regression\""));
    assert_int_equal(t.model->text.scores, SCORES_FINAL);
    tiny_end(&t);
}

TEST(tells_the_head_from_the_class_or_the_weights) {
    tiny_folder t = tiny_start("heads");
    tiny_bert(&t, "bert.", true);
    tiny_linear(&t, "classifier", WIDTH, 2);
    assert_ok(open_with(&t, CLASS("BertForTokenClassification")));
    assert_outputs(&t, "logits[?, ?, 2] ");
    assert_non_null(graph_find(&t.model->graph, "pooler_output"));
    assert_string_equal(t.notices.data, "");
    assert_ok(open_with(&t, "\"id2label\":{\"0\":\"O\",\"1\":\"B-PER\"}"));
    assert_int_equal(t.model->text.task, THAW_TASK_TAG);
    assert_ok(open_with(&t, ""));
    assert_int_equal(t.model->text.task, THAW_TASK_CLASSIFY);
    assert_non_null(strstr(t.notices.data, "read as BertForSequenceClassification"));
    assert_ok(open_with(&t, CLASS("BertModel")));
    assert_string_equal(t.notices.data,
                        "heads: the model does not use classifier.bias, classifier.weight\n");

    tiny_bert(&t, "bert.", false);
    tiny_linear(&t, "qa_outputs", WIDTH, 2);
    assert_ok(open_with(&t, "\"model_type\":null"));
    assert_outputs(&t, "start_logits[?, ?] end_logits[?, ?] ");
    assert_int_equal(t.model->text.task, THAW_TASK_ANSWER);
    tiny_end(&t);
}

static const char *decoder_name(const tiny_folder *t) {
    return value_input(model_signature(t->model)->outputs.items[0].value, LINEAR_WEIGHT)->name;
}

TEST(ties_the_decoder_unless_told_not_to) {
    tiny_folder t = tiny_start("masked");
    tiny_bert(&t, "bert.", true);
    tiny_linear(&t, "cls.predictions.transform.dense", WIDTH, WIDTH);
    tiny_norm(&t, "cls.predictions.transform.LayerNorm");
    tiny_weight(&t, "cls.predictions", "bias", (shape){1, {WORDS}});
    tiny_weight(&t, "cls.predictions", "decoder.weight", (shape){2, {WORDS, WIDTH}});
    tiny_linear(&t, "cls.seq_relationship", WIDTH, 2);
    assert_ok(open_with(&t, CLASS("BertForPreTraining")));
    assert_outputs(&t, "logits[?, ?, 7] seq_relationship_logits[?, 2] ");
    assert_string_equal(decoder_name(&t), "bert.embeddings.word_embeddings.weight");
    assert_string_equal(t.notices.data, "");
    assert_ok(open_with(&t, CLASS("BertForMaskedLM") ",\"tie_word_embeddings\":false"));
    assert_outputs(&t, "logits[?, ?, 7] ");
    assert_string_equal(decoder_name(&t), "cls.predictions.decoder.weight");
    assert_int_equal(t.model->text.task, THAW_TASK_FILL);
    tiny_end(&t);
}

TEST(names_all_missing_weights) {
    tiny_folder t = tiny_start("missing");
    tiny_bert(&t, "", false);
    assert_fails(open_with(&t, CLASS("BertForSequenceClassification")), THAW_ERROR_MODEL,
                 "lacks 4 of its weights: pooler.dense.weight, pooler.dense.bias, "
                 "classifier.weight, classifier.bias");
    assert_fails(open_with(&t, "\"num_hidden_layers\":101"), THAW_ERROR_MODEL, "lacks 1600 of");
    assert_true(error_mentions(" more. Check"));
    tiny_end(&t);
}

TEST(refuses_what_it_would_not_follow) {
    static const char *const unsupported[][2] = {
        {"\"model_type\":\"roberta\"", "roberta"},
        {"\"position_embedding_type\":\"relative_key\"", "relative_key"},
        {"\"is_decoder\":true", "is_decoder"},
        {"\"pruned_heads\":{\"0\":[1]}", "pruned_heads"},
        {"\"quantization_config\":{\"bits\":4}", "quantization_config"},
        {"\"auto_map\":{\"AutoModel\":\"own.Model\"}", "auto_map"},
        {"\"hidden_act\":\"mish\"", "mish"},
        {"\"num_hidden_layers\":1000000", "num_hidden_layers"},
        {CLASS("BertForMultipleChoice"), "BertForMultipleChoice"},
    };
    static const char *const wrong[][2] = {
        {"\"hidden_size\":\"4\"", "hidden_size"},
        {"\"num_attention_heads\":0", "num_attention_heads"},
        {"\"num_attention_heads\":3", "not a multiple"},
        {"\"layer_norm_eps\":NaN", "layer_norm_eps"},
        {"\"architectures\":\"BertModel\"", "not a list"},
        {"\"intermediate_size\":8", "calls for [8, 4]"},
    };
    tiny_folder t = tiny_start("refused");
    tiny_bert(&t, "", true);
    assert_ok(open_with(&t, "\"pruned_heads\":{},\"is_decoder\":false,"
                            "\"position_embedding_type\":\"absolute\""));
    for (size_t i = 0; i < COUNT_OF(unsupported); i++)
        assert_fails(open_with(&t, unsupported[i][0]), THAW_ERROR_UNSUPPORTED, unsupported[i][1]);
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_fails(open_with(&t, wrong[i][0]), THAW_ERROR_MODEL, wrong[i][1]);
    t.dtype = THAW_INT8;
    tiny_bert(&t, "", true);
    assert_fails(open_with(&t, ""), THAW_ERROR_UNSUPPORTED, "is int8");
    tiny_end(&t);
}

TEST(says_which_other_weights_a_folder_has) {
    static const char *const others[] = {"model.onnx", "flax_model.msgpack", "pytorch_model.bin"};
    tiny_folder t = tiny_start("others");
    assert_fails(open_with(&t, ""), THAW_ERROR_MODEL, "there are no weights");
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        tiny_text(&t, others[i], "");
        assert_fails(tiny_open(&t), THAW_ERROR_UNSUPPORTED, others[i]);
    }
    tiny_end(&t);
}

static thaw_status open_shards(tiny_folder *t, const char *second) {
    tiny_text(
        t, "model.safetensors.index.json",
        arena_printf(&t->names, "{\"weight_map\":{\"a\":\"one\",\"b\":%s,\"c\":\"one\"}}", second));
    return tiny_open(t);
}

TEST(reads_shards_inside_the_folder) {
    tiny_folder t = tiny_start("sharded");
    tiny_config(&t, "config.json", CLASS("BertForQuestionAnswering"));
    tiny_bert(&t, "bert.", false);
    tiny_save(&t, "one");
    tiny_linear(&t, "qa_outputs", WIDTH, 2);
    tiny_save(&t, "two");
    assert_ok(open_shards(&t, "\"two\""));
    assert_int_equal(t.model->files.count, 2);
    assert_fails(open_shards(&t, "\"three\""), THAW_ERROR_MODEL, "the shard three");
    assert_fails(open_shards(&t, "\"../sharded/two\""), THAW_ERROR_MODEL, "out of the folder");
    assert_fails(open_shards(&t, "\"./one\""), THAW_ERROR_MODEL, "is also in");
    assert_fails(open_shards(&t, "2"), THAW_ERROR_MODEL, "no shard is named");
    tiny_end(&t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(builds_a_bare_bert),
        cmocka_unit_test(orders_labels_and_scores_as_the_pipeline_does),
        cmocka_unit_test(tells_the_head_from_the_class_or_the_weights),
        cmocka_unit_test(ties_the_decoder_unless_told_not_to),
        cmocka_unit_test(names_all_missing_weights),
        cmocka_unit_test(refuses_what_it_would_not_follow),
        cmocka_unit_test(says_which_other_weights_a_folder_has),
        cmocka_unit_test(reads_shards_inside_the_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
