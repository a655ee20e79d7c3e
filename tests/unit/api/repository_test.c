/* The repository as a program uses it, and with threads and processes that get in each other's way.
 */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thaw/thaw.h>

#include "base/buffer.h"
#include "support/support.h"

#define TAGGER FIXTURES "/hf/tagger"

static thaw_open_options within(const char *repository) {
    thaw_open_options options = THAW_OPEN_OPTIONS_INIT;
    options.repository = scratch_path(repository);
    assert_ok(path_make_folders(options.repository, &test_error));
    return options;
}

/* Frees the listing. `wanted` has "NAME@VERSION=FOLDER " for each entry. */
static void assert_lists(thaw_listing *listing, const char *wanted) {
    buffer got = {0};
    buffer_puts(&got, "");
    for (size_t i = 0; i < thaw_listing_count(listing); i++) {
        const thaw_listing_entry *e = thaw_listing_at(listing, i);
        assert_true(path_is_folder(e->path));
        buffer_printf(&got, "%s@%lld=%s ", e->name, (long long)e->version, path_leaf(e->path));
    }
    assert_null(thaw_listing_at(listing, thaw_listing_count(listing)));
    assert_string_equal(got.data ? got.data : "", wanted);
    buffer_free(&got);
    thaw_listing_free(listing);
}

static thaw_status count_entry(void *count, const char *path, const char *name, thaw_error *err) {
    (void)path, (void)name, (void)err;
    ++*(size_t *)count;
    return THAW_OK;
}

static size_t entries_in(const char *folder) {
    size_t count = 0;
    assert_ok(folder_visit(folder, count_entry, &count, &test_error));
    return count;
}

TEST(versions_are_numbers_and_other_entries_are_ignored) {
    static const char *const files[] = {
        "r/b/10/x", "r/b/9/x",    "r/b/00000123/x", "r/b/009/x", "r/b/0/x",
        "r/b/11",   "r/b/-1/x",   "r/b/1a/x",       "r/b/+2/x",  "r/b/9223372036854775808/x",
        "r/a/1/x",  "r/.hid/1/x", "r/none/temp/x",  "r/notes",   "r/lost+found/1/x"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        scratch_text(files[i], "");
    thaw_listing *listing;
    assert_ok(thaw_repository_list(&listing, scratch_path("r"), &test_error));
    assert_lists(listing, "a@1=1 b@0=0 b@9=9 b@10=10 b@123=00000123 ");
    assert_ok(thaw_repository_versions(&listing, scratch_path("r/b/"), &test_error));
    assert_lists(listing, "b@0=0 b@9=9 b@10=10 b@123=00000123 ");
    assert_ok(thaw_repository_versions(&listing, scratch_path("r/a/."), &test_error));
    assert_lists(listing, "a@1=1 ");
    assert_ok(thaw_repository_versions(&listing, scratch_path("r/none"), &test_error));
    assert_lists(listing, "");
}

TEST(only_the_default_repository_may_be_missing) {
    thaw_listing *listing;
    const char *missing = scratch_path("missing");
    assert_fails(thaw_repository_list(&listing, missing, &test_error), THAW_ERROR_NOT_FOUND,
                 missing);
    assert_null(listing);
    assert_fails(thaw_repository_versions(&listing, missing, &test_error), THAW_ERROR_NOT_FOUND,
                 missing);
    setenv("THAW_MODELS", missing, 1);
    assert_ok(thaw_repository_list(&listing, NULL, &test_error));
    assert_string_equal(thaw_listing_folder(listing), missing);
    assert_lists(listing, "");
}

TEST(wrong_calls_are_errors) {
    thaw_open_options options = within("wrong");
    const char *folder = options.repository;
    assert_ok(thaw_repository_add(NULL, "m", TAGGER, &options, NULL));
    assert_fails(thaw_repository_list(NULL, folder, &test_error), THAW_ERROR_ARGUMENT, "NULL");
    assert_fails(thaw_repository_add(NULL, "m", NULL, &options, &test_error), THAW_ERROR_ARGUMENT,
                 "NULL");
    assert_fails(thaw_repository_remove("m", false, folder, &test_error), THAW_ERROR_ARGUMENT,
                 "m@VERSION");
    assert_fails(thaw_repository_remove("m@1", true, folder, &test_error), THAW_ERROR_ARGUMENT,
                 "all versions");
    assert_fails(thaw_repository_remove("m", true, "", &test_error), THAW_ERROR_ARGUMENT, "empty");
    assert_int_equal(thaw_repository_remove("m@2", false, folder, NULL), THAW_ERROR_NOT_FOUND);
    assert_true(path_is_folder(scratch_path("wrong/m/1")));
}

static bool counts_down(void *left) {
    return --*(int *)left < 0;
}

TEST(an_add_that_is_cancelled_at_any_point_leaves_nothing) {
    thaw_open_options options = within("cancelled");
    int left, polls = 0;
    options.cancelled = counts_down;
    options.user = &left;
    thaw_status status;
    while (left = polls, (status = thaw_repository_add(NULL, "m", TAGGER, &options, &test_error))) {
        assert_int_equal(status, THAW_ERROR_CANCELLED);
        assert_int_equal(entries_in(options.repository), 0);
        polls++;
    }
    assert_true(polls > 5);
    assert_int_equal(entries_in(scratch_path("cancelled/m/1")), entries_in(TAGGER));
}

static bool dies_in_time(void *left) {
    if (counts_down(left))
        raise(SIGKILL);
    return false;
}

/* Returns whether the process was killed before it was done. */
static bool add_in_doomed_process(thaw_open_options options, int polls) {
    options.cancelled = dies_in_time;
    options.user = &polls;
    pid_t child = fork();
    if (child == 0)
        _exit((int)thaw_repository_add(NULL, "m", TAGGER, &options, NULL));
    int outcome;
    assert_int_equal(waitpid(child, &outcome, 0), child);
    assert_true(WIFSIGNALED(outcome) ? WTERMSIG(outcome) == SIGKILL : WEXITSTATUS(outcome) == 0);
    return WIFSIGNALED(outcome);
}

TEST(an_add_that_is_killed_at_any_point_shows_nothing_and_is_cleared) {
    thaw_open_options options = within("killed");
    int polls = 0;
    for (; add_in_doomed_process(options, polls); polls++) {
        thaw_listing *listing;
        assert_ok(thaw_repository_list(&listing, options.repository, &test_error));
        assert_lists(listing, "");
        assert_int_equal(entries_in(scratch_path("killed/m")), 1); /* Its own leftover alone. */
    }
    assert_true(polls > 5);
    assert_int_equal(entries_in(scratch_path("killed/m")), 1);
    assert_int_equal(entries_in(scratch_path("killed/m/1")), entries_in(TAGGER));
}

enum { READERS = 3, ROUNDS = 60 };

typedef struct {
    thaw_open_options options;
    char *whole; /* How the model inspects. */
    atomic_int opened, faults;
    atomic_bool is_over;
} race;

/* A model that lacks its vocabulary or its tokenizer's settings would still open. */
static char *describe(const char *name, const thaw_open_options *options) {
    thaw_model *model;
    thaw_error err;
    char *json = NULL;
    if (thaw_model_open(&model, name, options, &err) != THAW_OK ||
        thaw_model_inspect(&json, model, NULL, &err) != THAW_OK)
        print_error("%s\n", err.message);
    thaw_model_free(model);
    return json;
}

static void *keep_opening(void *context) {
    race *r = context;
    while (!r->is_over) {
        char *json = describe("m", &r->options);
        r->faults += !json || strcmp(json, r->whole) != 0;
        r->opened++;
        thaw_string_free(json);
    }
    return NULL;
}

TEST(readers_see_only_whole_versions_while_they_come_and_go) {
    race r = {within("race"), describe(TAGGER, NULL)};
    assert_ok(thaw_repository_add(NULL, "m", TAGGER, &r.options, &test_error));
    pthread_t readers[READERS];
    for (size_t i = 0; i < READERS; i++)
        assert_int_equal(pthread_create(&readers[i], NULL, keep_opening, &r), 0);
    for (int round = 0; round < ROUNDS || r.opened < ROUNDS; round++) {
        char name[32];
        int64_t version = 0;
        r.faults += thaw_repository_add(&version, "m", TAGGER, &r.options, NULL) != THAW_OK;
        snprintf(name, sizeof name, "m@%lld", (long long)version);
        r.faults += thaw_repository_remove(name, false, r.options.repository, NULL) != THAW_OK;
    }
    r.is_over = true;
    for (size_t i = 0; i < READERS; i++)
        pthread_join(readers[i], NULL);
    assert_int_equal(r.faults, 0);
    thaw_string_free(r.whole);
}

TEST(a_model_that_is_open_outlives_its_version) {
    thaw_open_options options = within("open");
    thaw_model *removed, *original;
    char *json;
    assert_ok(thaw_repository_add(NULL, "m", TAGGER, &options, &test_error));
    assert_ok(thaw_model_open(&removed, "m@1", &options, &test_error));
    assert_ok(thaw_repository_remove("m", true, options.repository, &test_error));
    assert_int_equal(entries_in(options.repository), 0);
    assert_ok(thaw_model_open(&original, TAGGER, NULL, &test_error));
    assert_ok(thaw_model_diff(&json, removed, original, &test_error));
    assert_non_null(strstr(json, "\"different\": []"));
    thaw_string_free(json);
    thaw_model_free(removed);
    thaw_model_free(original);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(versions_are_numbers_and_other_entries_are_ignored),
        cmocka_unit_test(only_the_default_repository_may_be_missing),
        cmocka_unit_test(wrong_calls_are_errors),
        cmocka_unit_test(an_add_that_is_cancelled_at_any_point_leaves_nothing),
        cmocka_unit_test(an_add_that_is_killed_at_any_point_shows_nothing_and_is_cleared),
        cmocka_unit_test(readers_see_only_whole_versions_while_they_come_and_go),
        cmocka_unit_test(a_model_that_is_open_outlives_its_version),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
