/* faults_test [-s SAMPLE] [-j JOBS] [NAME...] sweeps the scenarios whose names start so, or all. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "faults/scenarios.h"

static _Noreturn void run_scenario(const scenario *s, const char *folder) {
    path_buffer cache;
    assert_ok(path_make_folders(folder, &test_error));
    assert_int_equal(chdir(folder), 0);
    assert_ok(path_make_folders("out", &test_error));
    assert_ok(path_inside(cache, folder, "cache", &test_error));
    setenv("XDG_CACHE_HOME", cache, 1);
    sweep_start(s->name);
    s->run(s);
    sweep_end_trial();
}

static void start(const scenario *s) {
    const char *folder = scratch_path(s->name);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0)
        run_scenario(s, folder);
}

static bool next_to_end_passes(void) {
    int status;
    return wait(&status) > 0 && status == 0;
}

static bool is_named(const scenario *s, char **names) {
    for (char **name = names; *name; name++)
        if (strncmp(s->name, *name, strlen(*name)) == 0)
            return true;
    return !*names;
}

static bool sweep_named(char **names, size_t jobs) {
    /* The longest first, so that the jobs end together. */
    static const scenario *const tables[] = {training_scenarios, model_scenarios, writing_scenarios,
                                             data_scenarios};
    size_t started = 0, ended = 0, passed = 0;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const scenario *s = tables[i]; s->name; s++) {
            if (!is_named(s, names))
                continue;
            for (; started - ended >= jobs; ended++)
                passed += next_to_end_passes();
            start(s);
            started++;
        }
    for (; ended < started; ended++)
        passed += next_to_end_passes();
    fprintf(stderr, "%zu of %zu scenarios passed\n", passed, started);
    return started > 0 && passed == started;
}

int main(int argc, char **argv) {
    size_t sample = 0, jobs = 1;
    for (int option; (option = getopt(argc, argv, "s:j:")) != -1;) {
        size_t number = option == '?' ? 0 : strtoul(optarg, NULL, 10);
        if (number == 0) {
            fputs("usage: faults_test [-s SAMPLE] [-j JOBS] [NAME...]\n", stderr);
            return 2;
        }
        *(option == 's' ? &sample : &jobs) = number;
    }
    sweep_prepare(sample);
    return sweep_named(argv + optind, jobs) ? 0 : 1;
}
