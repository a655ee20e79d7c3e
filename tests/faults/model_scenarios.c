/* Opening each family of formats, and running, describing and comparing what comes out. */
#include <string.h>

#include "base/json.h"
#include "faults/scenarios.h"

static void predict(const scenario *s) {
    sweep_from_here();
    thaw_model *model = open_model(s->path, s->options);
    predict_texts(model, s->variant);
    thaw_model_free(model);
}

static void open_and_run(const scenario *s, const char *path, json_object *wanted) {
    const char *names[256];
    size_t count = 0;
    json_object_iter output;
    json_object_object_foreachC(json_member(wanted, "outputs", json_type_object), output) {
        assert_true(count < COUNT_OF(names));
        names[count++] = output.key;
    }
    thaw_tensors *inputs =
        read_tensors(json_object_to_json_string(json_member(wanted, "inputs", json_type_object)));
    sweep_from_here();
    thaw_model *model = open_model(path, s->options);
    run_tensors(model, inputs, names, count);
    thaw_model_free(model);
    thaw_tensors_free(inputs);
}

/* Repeats the first run of the answers that lie beside a fixture. */
static void run(const scenario *s) {
    path_buffer path;
    json_object *answers;
    const char *leaf = path_leaf(s->path);
    int size = (int)(leaf - s->path) + (int)strcspn(leaf, ".");
    assert_ok(path_format(path, &test_error, "%.*s.expected.json", size, s->path));
    assert_ok(json_read_file(&answers, path, THAW_ERROR_DATA, &test_error));
    open_and_run(s, s->path,
                 json_object_array_get_idx(json_member(answers, "runs", json_type_array), 0));
    json_object_put(answers);
}

static void run_text_graph(const scenario *s) {
    put_file("graph.pbtxt",
             "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }\n"
             "node { name: 'c' op: 'Const' attr { key: 'dtype' value { type: DT_FLOAT } }\n"
             "  attr { key: 'value' value { tensor { dtype: DT_FLOAT float_val: 1.5 } } } }\n"
             "node { name: 'y' op: 'Mul' input: 'x' input: 'c' }\n");
    json_object *wanted = json_tokener_parse("{'inputs': {'x': [1, 2]}, 'outputs': {'y': null}}");
    open_and_run(s, "graph.pbtxt", wanted);
    json_object_put(wanted);
}

/* As the server does it: a request's tensors are built piece by piece. */
static void run_signature(const scenario *s) {
    thaw_model *model = open_model(s->path, s->options);
    thaw_tensors *inputs, *outputs;
    thaw_tensor *examples;
    sweep_from_here();
    CALL(thaw_tensors_create(&inputs, &test_error));
    do {
        CALL(thaw_tensor_create(&examples, THAW_STRING, (int64_t[]){1}, 1, &test_error));
        /* A tf.Example in which x is 1.5. */
        CALL(thaw_tensor_set_base64(examples, 0, "Cg8KDQoBeBIIEgYKBAAAwD8", 23, &test_error));
    } while (FAILS(FILES_UNTOUCHED, thaw_tensors_add(inputs, "inputs", examples, &test_error)));
    thaw_session *session = start_session(model);
    CALL(thaw_session_run_signature(&outputs, session, "classify", inputs, NULL, 0, &test_error));
    record_tensors(outputs);
    thaw_session_free(session);
    thaw_tensors_free(inputs);
    thaw_model_free(model);
}

static void run_sample(const scenario *s) {
    thaw_model *model = open_model(s->path, s->options);
    thaw_tensors *inputs;
    sweep_from_here();
    CALL(thaw_model_sample_inputs(&inputs, model, &(int){2}, &(int){6}, &test_error));
    run_tensors(model, inputs, NULL, 0);
    thaw_tensors_free(inputs);
    thaw_model_free(model);
}

static void predict_native(const scenario *s) {
    thaw_model *model = open_model(s->path, s->options);
    CALL(thaw_model_save(model, "model.thaw", NULL, &test_error));
    thaw_model_free(model);
    predict(&(scenario){.path = "model.thaw"});
}

static void describe(const thaw_model *model, thaw_inspect_options options) {
    char *text;
    options.struct_size = sizeof options;
    CALL(thaw_model_inspect(&text, model, &options, &test_error));
    sweep_record_string(text);
}

static void inspect(const scenario *s) {
    thaw_model *model = open_model(s->path, s->options);
    sweep_from_here();
    describe(model, (thaw_inspect_options){.checksums = !s->variant, .dot = s->variant});
    thaw_model_free(model);
}

static void diff(const scenario *s) {
    thaw_model *a = open_model(s->path, s->options);
    thaw_model *b = open_model(FIXTURES "/hf/masked", s->options);
    char *json;
    sweep_from_here();
    CALL(thaw_model_diff(&json, a, b, &test_error));
    sweep_record_string(json);
    thaw_model_free(a);
    thaw_model_free(b);
}

/* The cache may keep a lock's file, but nothing that a later call would take for the model. */
static void open_archive(const scenario *s) {
    sweep_from_here();
    thaw_model *model = open_model(s->path, s->options);
    describe(model, (thaw_inspect_options){.checksums = true});
    thaw_model_free(model);
}

static void tokenize(const scenario *s) {
    static const char text[] = "Anna's café in 北京 [MASK] walked e\xcc\x81\xcc\xa3";
    thaw_tokenizer *tokenizer;
    thaw_tokens *tokens;
    char *json;
    sweep_from_here();
    CALL(thaw_tokenizer_open(&tokenizer, s->path, NULL, &test_error));
    CALL(thaw_tokenize(&tokens, tokenizer, &(thaw_text){text, sizeof text - 1}, &test_error));
    CALL(thaw_tokens_json(&json, tokens, &test_error));
    sweep_record_string(json);
    thaw_tokens_free(tokens);
    thaw_tokenizer_free(tokenizer);
}

const scenario model_scenarios[] = {
    {"predict/frozen",
     predict,
     FIXTURES "/frozen/tagger.pb",
     {.vocab = VOCAB, .labels = FIXTURES "/frozen/tagger.labels.txt"}},
    {"predict/checkpoint", predict, FIXTURES "/bert/classifier", {.base = BERT_BASE}},
    {"predict/checkpoint2",
     predict,
     FIXTURES "/bert/garden_answerer",
     {.base = BERT_BASE},
     .variant = true},
    {"predict/saved_model", predict, FIXTURES "/saved/served"},
    {"predict/hf_sharded", predict, FIXTURES "/hf/classifier"},
    {"predict/hf_embedder", predict, FIXTURES "/hf/embedder"},
    {"predict/hf_masked", predict, FIXTURES "/hf/masked"},
    {"predict/other_weights",
     predict,
     FIXTURES "/hf/answerer",
     {.weights = FIXTURES "/hf/answerer"},
     .variant = true},
    {"predict/thaw", predict_native, FIXTURES "/hf/tagger", {.precision = THAW_PRECISION_INT8}},
    {"run/text_graph", run_text_graph},
    {"run/control_flow", run, FIXTURES "/frozen/functions_lowered.pb"},
    {"run/functions", run, FIXTURES "/frozen/functions.pb"},
    {"run/images", run, FIXTURES "/frozen/images.pb"},
    {"run/layers", run, FIXTURES "/frozen/layers.pb"},
    {"run/meta_graph", run, FIXTURES "/saved/training", {.vocab = VOCAB}},
    {"run/strings", run, FIXTURES "/saved/strings"},
    {"run/tables", run, FIXTURES "/saved/tables"},
    {"run/signature", run_signature, FIXTURES "/saved/signatures"},
    {"run/sample", run_sample, FIXTURES "/hf/answerer"},
    {"run/keras", run, FIXTURES "/keras/keras3.keras"},
    {"run/h5", run, FIXTURES "/keras/partly_frozen.h5"},
    {"run/hf_h5", run, FIXTURES "/bert/transformers_h5"},
    {"inspect/json", inspect, FIXTURES "/hf/answerer"},
    {"inspect/dot", inspect, FIXTURES "/keras/trained.keras", .variant = true},
    {"inspect/diff", diff, FIXTURES "/hf/answerer"},
    {"archive/tar", open_archive, ARCHIVES "/model.tar.gz"},
    {"archive/zip", open_archive, ARCHIVES "/model.zip"},
    {"tokenize/json", tokenize, FIXTURES "/hf/tagger"},
    {"tokenize/vocab", tokenize, VOCAB},
    {0}};
