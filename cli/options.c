#include "options.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "terminal.h"
#include "values.h"

typedef struct option_spec {
    const char *name;
    const char *form; /* Of its value, for --help; NULL for a flag. */
    const value_kind *kind;
    size_t field;
    const char *help;
    char letter;
} option_spec;

#define VALUE(form, kind, field) form, &value_##kind, offsetof(arguments, field)
#define FLAG NULL, NULL, 0

static const option_spec specs[OPTION_COUNT] = {
    [OPTION_DATA] = {"data", VALUE("FILE", name, data), "the rows to read; - is standard input"},
    [OPTION_DATA_FORMAT] = {"data-format", VALUE("lines|jsonl|csv|tsv", choice, data_format),
                            "default: told from the file's name or first line"},
    [OPTION_ENCODING] = {"encoding", VALUE("[vocab=|labels=]NAME", encoding, encodings),
                         "of the data, or of that file; default: utf-8"},
    [OPTION_TEXT_COLUMN] = {"text-column", VALUE("NAME", name, text_column),
                            "the column or key that holds the text"},
    [OPTION_PAIR_COLUMN] = {"pair-column", VALUE("NAME", name, pair_column),
                            "the one that holds its pair or context"},
    [OPTION_LABEL_COLUMN] = {"label-column", VALUE("NAME", name, label_column),
                             "the one that holds its label"},
    [OPTION_LIMIT] = {"limit", VALUE("N", count, limit),
                      "read only the first N examples of --data"},
    [OPTION_PAIR] = {"pair", VALUE("TEXT", text, pair), "a second text to go with every text"},
    [OPTION_CONTEXT] = {"context", VALUE("TEXT", text, pair),
                        "the passage to answer every question from"},
    [OPTION_INPUTS] = {"inputs", VALUE("FILE", name, inputs),
                       "tensors by name, in JSON or .npz; - is standard input"},
    [OPTION_INPUT] = {"input", VALUE("NAME=FILE", assignments, input_files),
                      "a .npy file, or any other as one byte string"},
    [OPTION_OUT_DIR] = {"out-dir", VALUE("DIR", name, out_dir),
                        "write the outputs there, as .npy and raw files"},
    [OPTION_OUT] = {"out", VALUE("OUT", name, out), "where to write", 'o'},
    [OPTION_TO] = {"to", VALUE("thaw|safetensors|checkpoint|saved-model", choice, to),
                   "the format to write; default: thaw"},
    [OPTION_COMPRESSION] = {"compression", VALUE("none|gzip|zlib", choice, compression),
                            "default: by OUT's ending, .gz, .zlib or .zz"},
    [OPTION_FORCE] = {"force", FLAG, "replace files that exist"},
    [OPTION_ALL] = {"all", FLAG, "remove every version"},
    [OPTION_DRY_RUN] = {"dry-run", FLAG, "only say what would go"},
    [OPTION_KEEP] = {"keep", VALUE("GLOB", names, keep), "tensors to keep; may be repeated"},
    [OPTION_DROP] = {"drop", VALUE("GLOB", names, drop), "more tensors to drop; may be repeated"},
    [OPTION_JSON] = {"json", FLAG, "print JSON"},
    [OPTION_CHECKSUMS] = {"checksums", FLAG, "list every tensor with its SHA-256"},
    [OPTION_DOT] = {"dot", FLAG, "print the graph for Graphviz"},
    [OPTION_BATCH] = {"batch", VALUE("N", count, batch), "rows in an input; default 1"},
    [OPTION_TOKENS] = {"tokens", VALUE("N", count, tokens), "tokens in a row; default 128"},
    [OPTION_RUNS] = {"runs", VALUE("N", count, runs),
                     "timed runs; default: 10, or as many as fill 2 seconds"},
    [OPTION_EVAL] = {"eval", VALUE("FILE", name, eval), "examples to evaluate on after each epoch"},
    [OPTION_EVAL_SPLIT] = {"eval-split", VALUE("SHARE", share, eval_split),
                           "or hold out this share of --data for that"},
    [OPTION_HEAD] = {"head", VALUE("LAYERS", name, head),
                     "layers before the output: 768,relu,dropout:0.1"},
    [OPTION_FREEZE] = {"freeze", VALUE("GLOB", names, freeze),
                       "weights that are not to change; may be repeated"},
    [OPTION_LOSS] = {"loss", VALUE("NAME", loss, loss),
                     "as Keras names it; default: what fits the labels"},
    [OPTION_EPOCHS] = {"epochs", VALUE("N", count, epochs),
                       "passes over the data; default 3 for an encoder"},
    [OPTION_STEPS] = {"steps", VALUE("N", count, steps), "updates to make, in place of --epochs"},
    [OPTION_BATCH_SIZE] = {"batch-size", VALUE("N", count, batch_size),
                           "examples in a batch; default 32"},
    [OPTION_ACCUMULATE] = {"accumulate", VALUE("N", count, accumulate),
                           "batches to each update; default 1"},
    [OPTION_OPTIMIZER] = {"optimizer", VALUE("sgd|adam|adamw", choice, optimizer),
                          "default: adamw for an encoder"},
    [OPTION_LR] = {"lr", VALUE("RATE", positive, lr),
                   "the learning rate; default 5e-5 for an encoder"},
    [OPTION_SCHEDULE] = {"schedule", VALUE("constant|linear", choice, schedule),
                         "of the rate; default: linear for an encoder"},
    [OPTION_WARMUP_STEPS] = {"warmup-steps", VALUE("N", whole, warmup_steps),
                             "default: a tenth of a linear schedule"},
    [OPTION_WEIGHT_DECAY] = {"weight-decay", VALUE("X", amount, weight_decay),
                             "default 0.01 with adamw"},
    [OPTION_CLIP_NORM] = {"clip-norm", VALUE("X", amount, clip_norm),
                          "of the gradients, or 0; default 1 for an encoder"},
    [OPTION_EPSILON] = {"epsilon", VALUE("X", positive, epsilon),
                        "default 1e-8 with adamw, 1e-7 with adam"},
    [OPTION_DROPOUT] = {"dropout", VALUE("RATE", share, dropout),
                        "of an encoder; default: the model's, or 0.1"},
    [OPTION_SEED] = {"seed", VALUE("N", whole, seed),
                     "of new weights, dropout and shuffling; default 0"},
    [OPTION_NO_SHUFFLE] = {"no-shuffle", FLAG, "take the examples in the file's order"},
    [OPTION_LOG] = {"log", VALUE("FILE", name, log), "write a line of JSON for each step"},
    [OPTION_LOGDIR] = {"logdir", VALUE("DIR", name, logdir),
                       "write event files there, for TensorBoard"},
    [OPTION_CHECKPOINT_EVERY] = {"checkpoint-every", VALUE("SECONDS", positive, checkpoint_every),
                                 "how often to write OUT.checkpoint; default 600"},
    [OPTION_RESUME] = {"resume", FLAG, "go on from OUT.checkpoint, if it exists"},
    [OPTION_PORT] = {"port", VALUE("N", whole, port), "default 8501; 0 takes a free one"},
    [OPTION_HOST] = {"host", VALUE("HOST", name, host),
                     "default 127.0.0.1; 0.0.0.0 lets other machines in"},
    [OPTION_NAME] = {"name", VALUE("NAME", name, served_name),
                     "to serve the model under; default: its file's"},
    [OPTION_API_KEY_FILE] = {"api-key-file", VALUE("FILE", name, api_key_file),
                             "demand the key in it as a bearer token"},
    [OPTION_ALLOW_HOST] = {"allow-host", VALUE("NAME", names, allowed_hosts),
                           "a proxy's name to answer to; may be repeated"},
    [OPTION_POLL] = {"poll", VALUE("SECONDS", positive, poll),
                     "between looks for new versions; default 1"},
    [OPTION_MAX_BODY] = {"max-body", VALUE("SIZE", size, max_body), "of a request; default 16MiB"},
    [OPTION_MAX_NESTING] = {"max-nesting", VALUE("N", count, max_nesting),
                            "of its JSON; default 32"},
    [OPTION_MAX_ROWS] = {"max-rows", VALUE("N", count, max_rows), "in a request; default 2048"},
    [OPTION_MAX_QUEUE] = {"max-queue", VALUE("N", count, max_queue),
                          "requests that wait for a model; default 512"},
    [OPTION_MAX_OLD_VERSIONS] = {"max-old-versions", VALUE("N", count, max_old_versions),
                                 "of a model that stay loaded; default 3"},
    [OPTION_MAX_CONNECTIONS] = {"max-connections", VALUE("N", count, max_connections),
                                "default 1024"},
    [OPTION_MAX_BUFFERED] = {"max-buffered", VALUE("SIZE", size, max_buffered),
                             "of all requests and replies together; default 1GiB"},
    [OPTION_TIMEOUT] = {"timeout", VALUE("SECONDS", positive, timeout),
                        "for an answer; default 60"},
    [OPTION_CLIENT_TIMEOUT] = {"client-timeout", VALUE("SECONDS", positive, client_timeout),
                               "to send a request or take a reply; default 60"},
    [OPTION_REST_API_PORT] = {"rest_api_port", VALUE("N", whole, port),
                              "TensorFlow Serving's name for --port"},
    [OPTION_MODEL_NAME] = {"model_name", VALUE("NAME", name, served_name), "its name for --name"},
    [OPTION_MODEL_BASE_PATH] = {"model_base_path", VALUE("DIR", name, model_base_path),
                                "its name for MODEL"},
    [OPTION_SIGNATURE] = {"signature", VALUE("NAME", name, signature),
                          "of a SavedModel; default: serving_default"},
    [OPTION_TAGS] = {"tags", VALUE("TAG,...", name, tags),
                     "of a SavedModel's graph; default: serve"},
    [OPTION_OUTPUT] = {"output", VALUE("NAME", names, outputs),
                       "a tensor to take as an output; may be repeated"},
    [OPTION_REPOSITORY] = {"repository", VALUE("DIR", name, repository),
                           "where named models are; default: $THAW_MODELS"},
    [OPTION_BASE] = {"base", VALUE("MODEL", name, base),
                     "supplies the config and vocabulary a checkpoint lacks"},
    [OPTION_WEIGHTS] = {"weights", VALUE("FILE", name, weights),
                        "a model or checkpoint whose weights to use instead"},
    [OPTION_VOCAB] = {"vocab", VALUE("FILE", name, vocab), "a vocab.txt or a tokenizer.json"},
    [OPTION_CASING] = {"casing", VALUE("lower|keep", choice, casing),
                       "whether to lower the case and strip accents"},
    [OPTION_LABELS] = {"labels", VALUE("FILE", name, labels), "the labels, one a line"},
    [OPTION_TASK] = {"task", VALUE("classify|tag|answer|fill|embed|regress", choice, task),
                     "default: what the model's head is for"},
    [OPTION_ROLE] = {"role", VALUE("ids|mask|segments=NAME", role, roles),
                     "which input takes what; may be repeated"},
    [OPTION_POOLING] = {"pooling", VALUE("mean|cls|max|none", choice, pooling),
                        "how token vectors become a text's vector"},
    [OPTION_MAX_TOKENS] = {"max-tokens", VALUE("N", count, max_tokens),
                           "the length that text is cut or windowed to"},
    [OPTION_PRECISION] = {"precision", VALUE("fp32|bf16|int8", choice, precision),
                          "of the weights and their products"},
    [OPTION_THREADS] = {"threads", VALUE("N", count, threads),
                        "default: the cores that this process may use"},
    [OPTION_MAX_MEMORY] = {"max-memory", VALUE("SIZE", size, max_memory),
                           "refuse rather than pass it: 500M, 1.5GB, 512MiB"},
    [OPTION_STATS] = {"stats", FLAG, "report time by stage and memory by use"},
    [OPTION_TRACE] = {"trace", FLAG, "report each op's name, shape, range and time"},
    [OPTION_HELP] = {"help", FLAG, "show this", 'h'},
    [OPTION_VERSION] = {"version", FLAG, "show the version"},
};

/* getopt_long() returns this plus the option's id, or else its letter. */
enum { FIRST_CODE = 256, PLAIN_WORD = 1, HELP_COLUMN = 26 };

static int id_of(int code) {
    for (int id = 0; id < OPTION_COUNT; id++)
        if (code == FIRST_CODE + id || (specs[id].letter && code == specs[id].letter))
            return id;
    return -1;
}

static bool take_option(arguments *args, int id, const char *value) {
    const option_spec *spec = &specs[id];
    bool again = args->given.has[id];
    args->given.has[id] = true;
    if (!spec->kind)
        return true;
    if (again && !spec->kind->repeats) {
        say("--%s is given twice", spec->name);
        return false;
    }
    if (spec->kind->parse((char *)args + spec->field, value, spec->form))
        return true;
    say("--%s takes %s, not \"%s\"", spec->name,
        spec->kind->expected ? spec->kind->expected : spec->form, value);
    return false;
}

static void explain(int code, const char *word) {
    int id = id_of(optopt);
    if (id >= 0 && code == ':')
        say("--%s needs a value: %s", specs[id].name, specs[id].form);
    else if (id >= 0)
        say("--%s takes no value", specs[id].name);
    else
        say("unknown option \"%s\"; a text that starts with a dash goes after --", word);
}

static bool read_options(arguments *args, int argc, char **argv) {
    struct option longs[OPTION_COUNT + 1] = {0};
    char letters[2 * OPTION_COUNT + 3] = "-:"; /* Keep the words in order; leave errors to us. */
    for (int id = 0; id < OPTION_COUNT; id++) {
        int takes = specs[id].kind ? required_argument : no_argument;
        longs[id] = (struct option){specs[id].name, takes, NULL, FIRST_CODE + id};
        if (specs[id].letter)
            memcpy(strchr(letters, '\0'), (char[]){specs[id].letter, takes ? ':' : '\0'}, 2);
    }
    for (int at = 1, code; (code = getopt_long(argc, argv, letters, longs, NULL)) != -1;
         at = optind) {
        if (code == PLAIN_WORD) {
            word_list_add(&args->words, optarg);
        } else if (id_of(code) < 0) {
            explain(code, argv[at]);
            return false;
        } else if (!take_option(args, id_of(code), optarg)) {
            return false;
        }
    }
    return true;
}

bool arguments_parse(arguments *args, int argc, char **argv) {
    *args = (arguments){0};
    if (!read_options(args, argc, argv))
        return false;
    for (int at = optind; at < argc; at++)
        word_list_add(&args->words, argv[at]);
    return true;
}

bool arguments_have_any(const arguments *args, const option_set *set) {
    for (int id = 0; id < OPTION_COUNT; id++)
        if (args->given.has[id] && set->has[id])
            return true;
    return false;
}

bool arguments_are_within(const arguments *args, const option_set *allowed) {
    for (int id = 0; id < OPTION_COUNT; id++)
        if (args->given.has[id] && !allowed->has[id]) {
            say("%s has no option --%s", args->words.items[WORD_COMMAND], specs[id].name);
            return false;
        }
    return true;
}

void arguments_free(arguments *args) {
    free(args->words.items);
    free(args->input_files.items);
    free(args->outputs.items);
    free(args->keep.items);
    free(args->drop.items);
    free(args->freeze.items);
    free(args->allowed_hosts.items);
}

void options_print_help(const option_set *set) {
    puts("\nOptions:");
    for (int id = 0; id < OPTION_COUNT; id++) {
        const option_spec *spec = &specs[id];
        if (!set->has[id] && id != OPTION_HELP)
            continue;
        int width = spec->letter ? printf("  -%c, ", spec->letter) : printf("  ");
        width +=
            printf("--%s%s%s", spec->name, spec->form ? " " : "", spec->form ? spec->form : "");
        if (width + 2 > HELP_COLUMN) {
            putchar('\n');
            width = 0;
        }
        printf("%*s%s\n", HELP_COLUMN - width, "", spec->help);
    }
}
