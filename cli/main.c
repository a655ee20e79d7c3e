/* The thaw command: finds the command that was asked for, checks its line, and runs it. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "interrupt.h"
#include "terminal.h"

enum { EXIT_USAGE = 2 };

static const command *const commands[] = {&predict_command,
                                          &run_command,
                                          &tokenize_command,
                                          &inspect_command,
                                          &convert_command,
                                          &strip_command,
                                          &diff_command,
                                          &train_command,
                                          &eval_command,
                                          &records_command,
                                          &bench_command,
                                          &models_command,
#ifdef THAW_SERVER
                                          &serve_command,
#endif
                                          NULL};

static const command *find_command(const word_list *words, size_t at) {
    for (const command *const *c = commands; *c && at < words->count; c++)
        if (strcmp((*c)->name, words->items[at]) == 0)
            return *c;
    return NULL;
}

static void print_overview(FILE *to) {
    fputs("Usage: thaw COMMAND MODEL [OPTION...]\n\n"
          "Runs and trains BERT-class models from the files people have. MODEL is a\n"
          "TensorFlow graph, checkpoint or SavedModel, a Keras file, a Hugging Face folder,\n"
          "a .thaw file, a zip or tar of one of those, hf:OWNER/NAME[@REVISION], or\n"
          "NAME[@VERSION] in your repository of models.\n\n"
          "Commands:\n",
          to);
    for (const command *const *c = commands; *c; c++)
        fprintf(to, "  %-10s%s\n", (*c)->name, (*c)->summary);
    fputs("\nFor example:\n"
          "  thaw predict hf:dslim/bert-base-NER \"Ada Lovelace was born in London.\"\n\n"
          "`thaw COMMAND --help` lists a command's options; `thaw --version` gives the version.\n",
          to);
}

static void print_help(const command *c) {
    if (!c) {
        print_overview(stdout);
        return;
    }
    printf("Usage: thaw %s %s\n\n%s\n", c->name, c->usage, c->details);
    options_print_help(&c->options);
}

static int usage_error(const command *c) {
    fprintf(stderr, "See `thaw %s%s--help`.\n", c ? c->name : "", c ? " " : "");
    return EXIT_USAGE;
}

static bool line_is_sound(const command *c, const arguments *args) {
    if (!arguments_are_within(args, &c->options))
        return false;
    const char *fault = c->check ? c->check(args) : NULL;
    if (args->words.count <= WORD_MODEL && !c->needs_no_model && !(fault && c->takes_texts))
        say("%s needs a model: thaw %s %s", c->name, c->name, c->usage);
    else if (args->words.count > WORD_TEXTS && !c->takes_texts)
        say("%s takes one model, but \"%s\" follows it", c->name, args->words.items[WORD_TEXTS]);
    else if (fault)
        say("%s", fault);
    else
        return true;
    return false;
}

/* `status` is the outcome of the work, which is not done until its output is sent. */
static int finish(job *j, thaw_status status) {
    if (status == THAW_OK)
        status = job_flush(j);
    fflush(stdout);
    monitor_sum_up(&j->monitor);
    if (status != THAW_OK)
        say("%s", j->error.message);
    else if (GIVEN(j->args, STATS))
        job_print_stats(j);
    job_close(j);
    if (status == THAW_ERROR_CANCELLED)
        interrupt_deliver();
    return status == THAW_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int dispatch(const arguments *args) {
    job j = {.args = args, .started = clock_seconds()};
    const word_list *words = &args->words;
    bool asks_help = words->count > 0 && strcmp(words->items[WORD_COMMAND], "help") == 0;
    size_t named_at = WORD_COMMAND + asks_help;
    const command *c = find_command(words, named_at);
    if (GIVEN(args, VERSION)) {
        printf("thaw %s\n", thaw_version());
        return finish(&j, THAW_OK);
    }
    if (!c && words->count > named_at) {
        say("unknown command \"%s\"", words->items[named_at]);
        return usage_error(NULL);
    }
    if (asks_help || GIVEN(args, HELP)) {
        print_help(c);
        return finish(&j, THAW_OK);
    }
    if (!c) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    return line_is_sound(c, args) ? finish(&j, c->run(&j)) : usage_error(c);
}

int main(int argc, char **argv) {
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    signal(SIGXFSZ, SIG_IGN); /* A write past the limit then fails, and is cleaned up. */
    arguments args;
    int status = arguments_parse(&args, argc, argv)
                     ? dispatch(&args)
                     : usage_error(find_command(&args.words, WORD_COMMAND));
    arguments_free(&args);
    return status;
}
