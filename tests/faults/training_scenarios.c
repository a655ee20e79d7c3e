/* Reading examples, training, resuming and evaluating. */
#include <stdio.h>

#include "faults/scenarios.h"

#define CHECKPOINT "out/checkpoint.thaw"

static const char sentences[] = "text,label\ngood film,yes\nbad film,no\nvery good,yes\n";
static const char words[] = "Anna B-PER\nlives O\n\nin O\nParis B-LOC\n";

static thaw_examples *read_examples(const char *path) {
    thaw_examples *examples;
    CALL(thaw_examples_read(&examples, path, NULL, &test_error));
    return examples;
}

static thaw_examples *make_examples(void) {
    thaw_tensors *inputs = read_tensors("{\"x\": [[1, 2, 3], [0.5, 0, -1], [2, 1, 0]]}");
    thaw_tensors *targets = read_tensors("{\"y\": [0, 1, 2]}");
    thaw_examples *examples;
    CALL(thaw_examples_create(&examples, &test_error));
    CALL(thaw_examples_add_tensors(examples, inputs, thaw_tensors_at(targets, 0), &test_error));
    thaw_tensors_free(targets);
    thaw_tensors_free(inputs);
    return examples;
}

static thaw_trainer *compile(thaw_model *model) {
    thaw_trainer *trainer;
    thaw_compile_options options = THAW_COMPILE_OPTIONS_INIT;
    options.threads = 2;
    CALL(thaw_model_compile(&trainer, model, &options, &test_error));
    return trainer;
}

static void evaluate(thaw_model *model, const thaw_examples *examples) {
    thaw_session *session = start_session(model);
    thaw_evaluation *evaluation;
    char *json;
    CALL(thaw_session_evaluate(&evaluation, session, examples, NULL, &test_error));
    CALL(thaw_evaluation_json(&json, evaluation, &test_error));
    sweep_record_string(json);
    thaw_evaluation_free(evaluation);
    thaw_session_free(session);
}

static bool stop_at_once(void *user, const thaw_fit_event *event) {
    (void)user, (void)event;
    return false;
}

static thaw_fit_options fit_options(const thaw_examples *eval) {
    thaw_fit_options options = THAW_FIT_OPTIONS_INIT;
    options.steps = 2;
    options.batch_size = 2;
    options.eval = eval;
    options.checkpoint = CHECKPOINT;
    options.checkpoint_seconds = 1e-9;
    options.resume = true;
    options.logdir = "cache/log";
    return options;
}

static bool has_changed(const thaw_trainer *trainer, const thaw_model *source) {
    thaw_model *now;
    CALL(thaw_trainer_model(&now, trainer, &test_error));
    thaw_model_free(now);
    return now != source;
}

/* A fit that fails is resumed, and must end with the same weights. Steps that reached no
 * checkpoint cannot be undone, so then it takes a new trainer. */
static void train(thaw_model *model, const thaw_examples *examples, bool evaluates) {
    thaw_trainer *trainer = compile(model);
    thaw_fit_options options = fit_options(evaluates ? examples : NULL);
    while (FAILS(FILES_ADVANCE, thaw_trainer_fit(trainer, examples, &options, &test_error)))
        if (has_changed(trainer, model) && !path_is_file(CHECKPOINT)) {
            thaw_trainer_free(trainer);
            trainer = compile(model);
        }
    assert_int_equal(remove(CHECKPOINT), 0);
    CALL(thaw_trainer_save(trainer, "out/model.thaw", NULL, &test_error));
    thaw_trainer_free(trainer);
    thaw_model_free(model);
}

static void train_encoder(const scenario *s) {
    thaw_model *model = open_model(s->path, s->options);
    const char *path = s->variant ? put_file("a.conll", words) : put_file("a.csv", sentences);
    sweep_from_here();
    thaw_examples *examples = read_examples(path);
    train(model, examples, s->variant);
    thaw_examples_free(examples);
}

static void resume(const scenario *s) {
    thaw_model *model = open_model(s->path, s->options);
    thaw_examples *examples = make_examples();
    thaw_trainer *trainer = compile(model);
    thaw_fit_options options = fit_options(NULL);
    options.callback = stop_at_once;
    assert_fails(thaw_trainer_fit(trainer, examples, &options, &test_error), THAW_ERROR_CANCELLED,
                 "after step 1");
    thaw_trainer_free(trainer);
    sweep_from_here();
    train(model, examples, false);
    thaw_examples_free(examples);
}

static void check_result(const scenario *s) {
    thaw_model *model = open_model(s->path, s->options);
    thaw_examples *examples = make_examples();
    thaw_trainer *trainer = compile(model);
    thaw_fit_options options = fit_options(NULL);
    train(model, examples, false);
    sweep_from_here();
    CALL(thaw_trainer_check_result(trainer, examples, &options, "out/model.thaw", &test_error));
    thaw_trainer_free(trainer);
    thaw_examples_free(examples);
}

static void train_with_saved_moments(const scenario *s) {
    thaw_model *model = open_model(s->path, s->options);
    thaw_examples *examples = make_examples();
    sweep_from_here();
    train(model, examples, false);
    thaw_examples_free(examples);
}

static void train_sequential(const scenario *s) {
    (void)s;
    const thaw_layer *const stack[] = {
        THAW_LAYER(THAW_LAYER_DENSE, .units = 4, .activation = "relu"),
        THAW_LAYER(THAW_LAYER_BATCH_NORMALIZATION), THAW_LAYER(THAW_LAYER_DROPOUT, .rate = 0.1),
        THAW_LAYER(THAW_LAYER_DENSE, .units = 3, .activation = "softmax")};
    thaw_sequential *layers;
    thaw_model *model;
    sweep_from_here();
    thaw_examples *examples = make_examples();
    CALL(thaw_sequential_create(&layers, &test_error));
    for (size_t i = 0; i < COUNT_OF(stack); i++)
        CALL(thaw_sequential_add(layers, stack[i], &test_error));
    thaw_build_options options = {sizeof options, .examples = examples};
    CALL(thaw_sequential_build(&model, layers, &options, &test_error));
    thaw_sequential_free(layers);
    train(model, examples, true);
    thaw_examples_free(examples);
}

static void evaluate_added_words(const scenario *s) {
    static const thaw_text sentence[] = {{"Anna", 4}, {"walked", 6}};
    static const char *const tags[] = {"B-PER", "O"};
    thaw_model *model = open_model(s->path, s->options);
    thaw_examples *examples;
    sweep_from_here();
    CALL(thaw_examples_create(&examples, &test_error));
    CALL(thaw_examples_add_words(examples, sentence, tags, COUNT_OF(tags), &test_error));
    evaluate(model, examples);
    thaw_examples_free(examples);
    thaw_model_free(model);
}

static void evaluate_files(const scenario *s) {
    thaw_model *model = open_model(s->path, s->options);
    put_file("a.jsonl", "{\"text\": \"good\", \"label\": 1}\n{\"text\": \"bad\", \"label\": 0}\n");
    CALL(thaw_records_write("records", "a.jsonl", NULL, &test_error));
    sweep_from_here();
    for (int i = 0; i < 2; i++) {
        thaw_examples *examples = read_examples(i ? "records" : "a.jsonl");
        CALL(thaw_examples_add_text(examples, &(thaw_text){"film", 4}, "1", &test_error));
        evaluate(model, examples);
        thaw_examples_free(examples);
    }
    thaw_model_free(model);
}

const scenario training_scenarios[] = {
    {"train/classifier", train_encoder, FIXTURES "/bert/squad", {.base = BERT_BASE}},
    {"train/tagger", train_encoder, FIXTURES "/bert/tagger", {.base = BERT_BASE}, .variant = true},
    {"train/moments",
     train_with_saved_moments,
     FIXTURES "/slots/tf1",
     {.outputs = (const char *const[]){"logits"}, .output_count = 1}},
    {"train/resume", resume, FIXTURES "/slots/keras3"},
    {"train/check_result", check_result, FIXTURES "/slots/keras3"},
    {"train/sequential", train_sequential},
    {"evaluate/words", evaluate_added_words, FIXTURES "/hf/tagger"},
    {"evaluate/files", evaluate_files, FIXTURES "/bert/classifier", {.base = BERT_BASE}},
    {0}};
