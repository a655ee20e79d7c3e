/* Opens a model of any format, runs it, and then tries one other use of it. Beside the model, a
 * pack may have inputs.json, vocab.txt, labels.txt and a folder `base`; and `examples` to train
 * on, with a checkpoint resume.thaw. */
#include <string.h>

#include "fuzz/harness.h"
#include "model/model.h"

enum { MAX_MEMORY = 8 << 20, MAX_SIGNATURES = 8, MAX_INPUT_ELEMENTS = 4096 };

/* The variant chooses one of these; most often none, since they are slow. */
enum { INSPECT, DRAW, SAVE, EXPORT, STRIP, NARROW, EXTRAS = 16 };

/* Zeros, in the shape that the graph declares. NULL if that is large. */
static thaw_tensor *make_input(const tensor_type *type) {
    int64_t sizes[THAW_MAX_RANK] = {2, 2};
    int rank = type->rank == RANK_UNKNOWN ? 2 : type->rank;
    double count = 1;
    for (int axis = 0; axis < type->rank; axis++) {
        sizes[axis] = dim_is_number(type->dims[axis]) ? type->dims[axis].factor : 2;
        count *= (double)sizes[axis];
    }
    thaw_tensor *t = NULL;
    if (count <= MAX_INPUT_ELEMENTS)
        succeeded(thaw_tensor_create(&t, type->dtype, sizes, rank, &fuzz_error));
    return t;
}

static thaw_tensors *make_inputs(const port_list *ports) {
    thaw_tensors *inputs;
    EXPECT(succeeded(thaw_tensors_create(&inputs, &fuzz_error)));
    for (size_t i = 0; i < ports->count; i++) {
        thaw_tensor *t = make_input(&ports->items[i].value->type);
        if (t)
            succeeded(thaw_tensors_add(inputs, ports->items[i].name, t, &fuzz_error));
    }
    return inputs;
}

static bool run(thaw_session *session, const char *name, thaw_tensors *inputs) {
    thaw_tensors *outputs;
    bool ran = succeeded(
        thaw_session_run_signature(&outputs, session, name, inputs, NULL, 0, &fuzz_error));
    if (ran) {
        fuzz_read_tensors(outputs);
        thaw_tensors_free(outputs);
    }
    thaw_tensors_free(inputs);
    return ran;
}

static void run_signatures(thaw_session *session, const thaw_model *m) {
    thaw_tensors *given;
    bool ran = fuzz_path("inputs.json") &&
               succeeded(thaw_tensors_read(&given, "inputs.json", NULL, &fuzz_error)) &&
               run(session, NULL, given);
    for (size_t i = ran; i < m->signatures.count && i < MAX_SIGNATURES; i++) {
        const signature *s = &m->signatures.items[i];
        run(session, s->name, make_inputs(&s->inputs));
    }
}

static void predict(thaw_session *session, bool with_pair) {
    static const char text[] = "Anna lives in [MASK].", pair[] = "[MASK]";
    thaw_text texts[] = {
        {text, strlen(text), with_pair ? pair : NULL, with_pair ? strlen(pair) : 0},
        {pair, strlen(pair), with_pair ? text : NULL, with_pair ? strlen(text) : 0}};
    thaw_predictions *found;
    if (!succeeded(thaw_session_predict(&found, session, texts, 2, &fuzz_error)))
        return;
    char *json;
    fuzz_take_string(thaw_predictions_json(&json, found, 0, &fuzz_error), &json);
    thaw_predictions_free(found);
}

static void use(thaw_model *m, bool with_text, bool with_pair) {
    thaw_session_options options = THAW_SESSION_OPTIONS_INIT;
    options.threads = 1;
    options.notice = fuzz_notice;
    options.cancelled = fuzz_cancelled;
    thaw_session *session;
    if (!succeeded(thaw_session_create(&session, m, &options, &fuzz_error)))
        return;
    if (with_text && m->text.tokenizer)
        predict(session, with_pair);
    else
        run_signatures(session, m);
    thaw_session_free(session);
}

static void inspect(const thaw_model *m, bool dot) {
    thaw_inspect_options options = THAW_INSPECT_OPTIONS_INIT;
    options.checksums = !dot;
    options.dot = dot;
    char *description;
    fuzz_take_string(thaw_model_inspect(&description, m, &options, &fuzz_error), &description);
}

static void save(const thaw_model *m, thaw_format format) {
    thaw_save_options options = THAW_SAVE_OPTIONS_INIT;
    options.format = format;
    options.notice = fuzz_notice;
    options.cancelled = fuzz_cancelled;
    succeeded(thaw_model_save(m, "./saved", &options, &fuzz_error));
}

static void strip(const char *path) {
    thaw_strip_options options = THAW_STRIP_OPTIONS_INIT;
    options.cancelled = fuzz_cancelled;
    char *report;
    fuzz_take_string(thaw_strip(&report, path, "./stripped", &options, &fuzz_error), &report);
}

static void train(thaw_model *m) {
    thaw_compile_options recipe = THAW_COMPILE_OPTIONS_INIT;
    recipe.threads = 1;
    recipe.notice = fuzz_notice;
    thaw_fit_options options = THAW_FIT_OPTIONS_INIT;
    options.steps = 2;
    options.checkpoint = fuzz_path("./resume.thaw");
    options.resume = options.checkpoint != NULL;
    options.cancelled = fuzz_cancelled;
    thaw_examples *examples = NULL;
    thaw_trainer *trainer = NULL;
    if (succeeded(thaw_examples_read(&examples, "./examples", NULL, &fuzz_error)) &&
        succeeded(thaw_model_compile(&trainer, m, &recipe, &fuzz_error)))
        succeeded(thaw_trainer_fit(trainer, examples, &options, &fuzz_error));
    thaw_trainer_free(trainer);
    thaw_examples_free(examples);
}

void fuzz_target(const fuzz_input *input) {
    size_t extra = input->variant % EXTRAS, choice = input->variant / EXTRAS;
    thaw_open_options options = THAW_OPEN_OPTIONS_INIT;
    options.max_memory = MAX_MEMORY;
    options.notice = fuzz_notice;
    options.cancelled = fuzz_cancelled;
    options.vocab = fuzz_path("./vocab.txt");
    options.labels = fuzz_path("./labels.txt");
    options.base = fuzz_path("./base");
    if (extra == NARROW)
        options.precision = choice / 4 % 2 ? THAW_PRECISION_INT8 : THAW_PRECISION_BF16;
    if (extra == STRIP)
        strip(input->subject);
    thaw_model *m;
    if (!succeeded(thaw_model_open(&m, input->subject, &options, &fuzz_error)))
        return;
    if (fuzz_path("examples"))
        train(m);
    else
        use(m, choice % 4 > 0, choice % 4 > 2);
    if (extra == INSPECT || extra == DRAW)
        inspect(m, extra == DRAW);
    if (extra == SAVE || extra == NARROW)
        save(m, THAW_FORMAT_THAW);
    if (extra == EXPORT)
        save(m, (thaw_format)(THAW_FORMAT_SAFETENSORS + choice % 3));
    thaw_model_free(m);
}
