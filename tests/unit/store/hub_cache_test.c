/* The cache: its layout, when it is enough, and sharing it with other programs. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hub_fixture.h"

#define SNAPSHOT "snapshots/" FIRST_COMMIT

static void assert_notice(const char *words) {
    assert_non_null(strstr(fixture.notices, words));
}

TEST(the_layout_is_that_of_huggingface_hub) {
    assert_ok(resolve(TINY));
    const char *etag = fixture.weights->etag;
    assert_holds(in_cache("refs/main"), FIRST_COMMIT);
    assert_holds(in_cache("blobs/%s", etag), fixture.weights->data);
    assert_holds(in_cache(".no_exist/" FIRST_COMMIT "/tokenizer.json"), "");
    assert_holds(in_home("hub/.locks/models--acme--tiny/%s.lock", etag), "");
    assert_false(path_is_file(in_cache("blobs/%s.incomplete", etag)));

    path_buffer target = "", wanted;
    assert_true(readlink(in_cache(SNAPSHOT "/model.safetensors"), target, sizeof target - 1) > 0);
    assert_ok(path_format(wanted, &test_error, "../../blobs/%s", etag));
    assert_string_equal(target, wanted);
}

TEST(a_cached_model_costs_one_request_and_a_pinned_one_none) {
    for (int mirror = 0; mirror < 2; mirror++) {
        set_up_hub(NULL);
        hub.mirror = mirror;
        assert_ok(resolve(TINY));
        assert_ok(resolve(TINY));
        assert_int_equal(hub.requests, 1);
        assert_ok(resolve(TINY "@" FIRST_COMMIT));
        assert_int_equal(hub.requests, 0);
        assert_fetched(fixture.weights);
        assert_string_equal(fixture.notices, "");
    }
}

TEST(a_new_commit_downloads_only_what_changed) {
    assert_ok(resolve(TINY));
    hub.commit = SECOND_COMMIT;
    const mock_file *config = mock_hub_put("config.json", "{\"new\": true}");
    assert_ok(resolve(TINY));
    assert_fetched(config);
    assert_fetched(fixture.weights);
    assert_int_equal(fixture.weights->downloads, 1);
    assert_holds(in_cache("refs/main"), SECOND_COMMIT);
}

TEST(a_failed_update_leaves_the_older_copy_in_use) {
    assert_ok(resolve(TINY));
    hub.commit = SECOND_COMMIT;
    mock_hub_put("model.safetensors", "newer");
    hub.fault = FAULT_FLIP;
    hub.faults = MOCK_ALWAYS;
    assert_ok(resolve(TINY));
    assert_notice("SHA-256");
    assert_non_null(strstr(fixture.folder, SNAPSHOT));
    assert_holds(in_cache("refs/main"), FIRST_COMMIT);
}

TEST(the_cache_serves_when_the_hub_is_down) {
    assert_ok(resolve(TINY));
    setenv("HF_HUB_ETAG_TIMEOUT", "86400", 1); /* A cached model does not wait that long. */
    bool *const troubles[] = {&hub.hangs_up, &hub.hangs};
    for (size_t i = 0; i < COUNT_OF(troubles); i++) {
        *troubles[i] = true;
        assert_ok(resolve(TINY));
        assert_int_equal(hub.requests, 1);
        assert_notice("using the cached copy");
        assert_fetched(fixture.weights);
    }
}

TEST(offline_makes_no_request) {
    setenv("HF_HUB_OFFLINE", "True", 1);
    assert_fails(resolve(TINY), THAW_ERROR_NOT_FOUND, "not in the cache, and HF_HUB_OFFLINE");
    assert_int_equal(hub.requests, 0);
    setenv("HF_HUB_OFFLINE", "0", 1);
    assert_ok(resolve(TINY));
    setenv("HF_HUB_OFFLINE", "1", 1);
    assert_ok(resolve(TINY));
    assert_int_equal(hub.requests, 0);
    assert_string_equal(fixture.notices, "");
}

static void plant_config(void) {
    plant(in_cache("refs/main"), FIRST_COMMIT, 40);
    plant(in_cache(SNAPSHOT "/config.json"), "{}", 2);
}

TEST(a_snapshot_without_weights_is_not_used) {
    plant_config();
    setenv("HF_HUB_OFFLINE", "1", 1);
    assert_fails(resolve(TINY), THAW_ERROR_NOT_FOUND, "cached copy has no model.safetensors");
    unsetenv("HF_HUB_OFFLINE");
    assert_ok(resolve(TINY));
    assert_fetched(fixture.weights);
}

TEST(a_snapshot_that_may_lack_files_is_completed_or_flagged) {
    plant_config();
    plant(in_cache(SNAPSHOT "/model.safetensors"), fixture.weights->data, WEIGHTS_SIZE);
    const mock_file *settings = mock_hub_put("tokenizer_config.json", "{\"do_lower_case\": false}");
    hub.hangs_up = true;
    assert_ok(resolve(TINY));
    assert_notice("may be incomplete");
    assert_notice("tokenizer_config.json");

    hub.hangs_up = false;
    assert_ok(resolve(TINY "@" FIRST_COMMIT));
    assert_fetched(settings);
    assert_int_equal(fixture.weights->downloads, 0);
    assert_string_equal(fixture.notices, "");
}

TEST(a_deleted_blob_or_a_damaged_ref_is_mended) {
    assert_ok(resolve(TINY));
    assert_int_equal(unlink(in_cache("blobs/%s", fixture.weights->etag)), 0);
    plant(in_cache("refs/main"), "../..", 5);
    assert_ok(resolve(TINY));
    assert_fetched(fixture.weights);
    assert_holds(in_cache("refs/main"), FIRST_COMMIT);
}

TEST(a_cache_that_cannot_be_written_says_what_to_set) {
    plant(in_home("hub"), "", 0);
    assert_fails(resolve(TINY), THAW_ERROR_IO, "set HF_HOME");
}

static int other_lock;

static bool finish_other_download(void) {
    plant(in_cache("blobs/%s", fixture.weights->etag), fixture.weights->data, WEIGHTS_SIZE);
    return flock(other_lock, LOCK_UN) == 0;
}

static bool cancel(void) {
    return false;
}

TEST(a_blob_that_another_program_is_writing_is_waited_for) {
    const char *path = in_home("hub/.locks/models--acme--tiny/%s.lock", fixture.weights->etag);
    plant(path, "", 0);
    other_lock = open(path, O_RDWR);
    assert_int_equal(flock(other_lock, LOCK_EX), 0);
    fixture.on_progress = cancel;
    assert_fails(resolve(TINY), THAW_ERROR_CANCELLED, "cancelled");
    fixture.on_progress = finish_other_download;
    assert_ok(resolve(TINY));
    assert_notice("waiting for another download of model.safetensors");
    assert_fetched(fixture.weights);
    assert_int_equal(fixture.weights->downloads, 0);
    close(other_lock);
}

TEST(processes_that_start_together_download_once) {
    enum { PROCESSES = 3 };
    int gate[2];
    assert_int_equal(pipe(gate), 0);
    for (int i = 0; i < PROCESSES; i++) {
        if (fork() == 0) {
            char byte;
            close(gate[1]);
            _exit(read(gate[0], &byte, 1) != 0 || resolve(TINY) != THAW_OK);
        }
    }
    close(gate[0]);
    close(gate[1]);
    for (int i = 0, outcome; i < PROCESSES; i++) {
        assert_true(wait(&outcome) > 0);
        assert_int_equal(outcome, 0);
    }
    assert_int_equal(fixture.weights->downloads, 1);
    assert_holds(in_cache(SNAPSHOT "/model.safetensors"), fixture.weights->data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HUB_TEST(the_layout_is_that_of_huggingface_hub),
        HUB_TEST(a_cached_model_costs_one_request_and_a_pinned_one_none),
        HUB_TEST(a_new_commit_downloads_only_what_changed),
        HUB_TEST(a_failed_update_leaves_the_older_copy_in_use),
        HUB_TEST(the_cache_serves_when_the_hub_is_down),
        HUB_TEST(offline_makes_no_request),
        HUB_TEST(a_snapshot_without_weights_is_not_used),
        HUB_TEST(a_snapshot_that_may_lack_files_is_completed_or_flagged),
        HUB_TEST(a_deleted_blob_or_a_damaged_ref_is_mended),
        HUB_TEST(a_cache_that_cannot_be_written_says_what_to_set),
        HUB_TEST(a_blob_that_another_program_is_writing_is_waited_for),
        HUB_TEST(processes_that_start_together_download_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
