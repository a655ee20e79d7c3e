/* Downloads that go wrong, and servers that refuse or misbehave. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "hub_fixture.h"

static void spoil(mock_fault fault, int times) {
    hub.fault = fault;
    hub.faults = times;
}

static void refuse(int code, const char *headers, int times) {
    hub.refusal_code = code;
    hub.refusal_headers = headers;
    hub.refusals = times;
}

static void plant_incomplete(const char *data, size_t size) {
    plant(in_cache("blobs/%s.incomplete", fixture.weights->etag), data, size);
}

static void assert_no_weights(void) {
    assert_false(path_is_file(in_cache("blobs/%s", fixture.weights->etag)));
    assert_false(path_is_file(in_cache("refs/main")));
}

TEST(a_download_that_is_cut_again_and_again_goes_on) {
    spoil(FAULT_CUT, MOCK_ALWAYS);
    assert_ok(resolve(TINY));
    assert_fetched(fixture.weights);
    assert_int_equal(fixture.weights->downloads, 7);
    assert_int_equal(fixture.weights->bytes_sent, WEIGHTS_SIZE);
}

TEST(a_stalled_download_goes_on) {
    setenv("HF_HUB_DOWNLOAD_TIMEOUT", "1", 1);
    spoil(FAULT_STALL, 1);
    assert_ok(resolve(TINY));
    assert_fetched(fixture.weights);
    assert_true(fixture.weights->last_start >= MOCK_CUT_SIZE);
}

TEST(a_server_that_ignores_ranges_is_read_from_the_start) {
    hub.ignores_range = true;
    spoil(FAULT_CUT, 1);
    assert_ok(resolve(TINY));
    assert_fetched(fixture.weights);
    assert_int_equal(fixture.weights->downloads, 2);
}

TEST(a_download_that_gets_no_further_is_given_up) {
    hub.ignores_range = true;
    spoil(FAULT_CUT, MOCK_ALWAYS);
    assert_fails(resolve(TINY), THAW_ERROR_IO, TINY ": model.safetensors: ");
    assert_int_equal(fixture.weights->downloads, 4);
    assert_no_weights();
}

static bool cancel_at_the_stall(void) {
    return fixture.done < MOCK_CUT_SIZE;
}

TEST(a_cancelled_download_is_resumed_by_the_next_call) {
    spoil(FAULT_STALL, 1);
    fixture.on_progress = cancel_at_the_stall;
    assert_fails(resolve(TINY), THAW_ERROR_CANCELLED, "cancelled");
    assert_no_weights();
    fixture.on_progress = NULL;
    assert_ok(resolve(TINY));
    assert_fetched(fixture.weights);
    assert_int_equal(fixture.weights->last_start, MOCK_CUT_SIZE);
}

TEST(a_download_that_finds_no_room_is_resumed_by_the_next_call) {
    enum { ROOM = WEIGHTS_SIZE / 2 };
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    assert_true(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ROOM, before.rlim_max}), 0);
    thaw_status status = resolve(TINY);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &before), 0);
    assert_fails(status, THAW_ERROR_IO, "File too large");
    assert_no_weights();
    assert_ok(resolve(TINY));
    assert_fetched(fixture.weights);
    assert_int_equal(fixture.weights->last_start, ROOM);
}

TEST(a_leftover_is_used_only_if_it_is_right) {
    plant_incomplete(fixture.weights->data, WEIGHTS_SIZE);
    assert_ok(resolve(TINY));
    assert_int_equal(fixture.weights->downloads, 0);

    static const size_t sizes[] = {1000, WEIGHTS_SIZE, WEIGHTS_SIZE + 1};
    static char zeros[WEIGHTS_SIZE + 1];
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        set_up_hub(NULL);
        plant_incomplete(zeros, sizes[i]);
        assert_ok(resolve(TINY));
        assert_fetched(fixture.weights);
    }
}

TEST(wrong_bytes_never_become_a_blob) {
    static const struct {
        mock_fault fault;
        const char *words;
    } cases[] = {{FAULT_FLIP, "SHA-256"},
                 {FAULT_EXTRA, "more than the 650000 bytes"},
                 {FAULT_WRONG_RANGE, "another part"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        set_up_hub(NULL);
        plant_incomplete(fixture.weights->data, 1000);
        spoil(cases[i].fault, MOCK_ALWAYS);
        assert_fails(resolve(TINY), THAW_ERROR_IO, cases[i].words);
        assert_no_weights();
        hub.faults = 0;
        assert_ok(resolve(TINY));
        assert_fetched(fixture.weights);
    }
}

TEST(each_refusal_says_what_to_try) {
    static const struct {
        int code, requests;
        thaw_status status;
        const char *headers, *words;
    } cases[] = {
        {401, 1, THAW_ERROR_NOT_FOUND, "", "check the name, or set HF_TOKEN (HTTP 401)"},
        {403, 1, THAW_ERROR_IO, "X-Error-Code: GatedRepo\r\n", "accept its terms"},
        {403, 1, THAW_ERROR_IO, "X-Error-Message: no\033[2J\r\n", "(HTTP 403: no?[2J)"},
        {404, 1, THAW_ERROR_NOT_FOUND, "X-Error-Code: RepoNotFound\r\n", "check the name"},
        {404, 4, THAW_ERROR_NOT_FOUND, "", "check the name"},
        {429, 1, THAW_ERROR_IO, "Retry-After: 3600\r\n", "wait a few minutes"},
        {503, 4, THAW_ERROR_IO, "", "try again later (HTTP 503)"},
        {200, 1, THAW_ERROR_IO, "", "not the hub's"},
        {302, 11, THAW_ERROR_IO, "Location: /again\r\n", "in circles"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        refuse(cases[i].code, cases[i].headers, MOCK_ALWAYS);
        assert_fails(resolve(TINY), cases[i].status, cases[i].words);
        assert_int_equal(hub.requests, cases[i].requests);
    }
    hub.refusals = 0;
    assert_fails(resolve(TINY "@v9"), THAW_ERROR_NOT_FOUND, "no such branch");
    assert_false(path_is_folder(in_home("hub")));
}

TEST(a_passing_refusal_is_waited_out) {
    refuse(429, "Retry-After: 1\r\n", 1);
    assert_ok(resolve(TINY));
    assert_non_null(strstr(fixture.notices, "again in 1 s"));
    assert_fetched(fixture.weights);
}

TEST(a_hub_that_does_not_answer_is_given_up) {
    hub.hangs_up = true;
    assert_fails(resolve(TINY), THAW_ERROR_IO, "check the network");
    assert_int_equal(hub.requests, 4);
}

TEST(a_redirect_to_a_local_file_is_not_followed) {
    char headers[sizeof(path_buffer)];
    snprintf(headers, sizeof headers, "Location: file://%s\r\n", scratch_text("own.txt", "x"));
    refuse(302, headers, 1);
    assert_fails(resolve(TINY), THAW_ERROR_IO, "not https");
}

TEST(commits_and_etags_cannot_leave_the_cache) {
    hub.commit = "../../../out";
    assert_fails(resolve(TINY), THAW_ERROR_IO, "no valid X-Repo-Commit");
    hub.commit = FIRST_COMMIT;
    static const char *const etags[] = {"../../../out", "..", "a/b", ""};
    for (size_t i = 0; i < COUNT_OF(etags); i++) {
        snprintf(fixture.weights->etag, sizeof fixture.weights->etag, "%s", etags[i]);
        assert_fails(resolve(TINY), THAW_ERROR_IO, "no valid X-Linked-Etag");
    }
    assert_int_equal(fixture.weights->downloads, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HUB_TEST(a_download_that_is_cut_again_and_again_goes_on),
        HUB_TEST(a_stalled_download_goes_on),
        HUB_TEST(a_server_that_ignores_ranges_is_read_from_the_start),
        HUB_TEST(a_download_that_gets_no_further_is_given_up),
        HUB_TEST(a_cancelled_download_is_resumed_by_the_next_call),
        HUB_TEST(a_download_that_finds_no_room_is_resumed_by_the_next_call),
        HUB_TEST(a_leftover_is_used_only_if_it_is_right),
        HUB_TEST(wrong_bytes_never_become_a_blob),
        HUB_TEST(each_refusal_says_what_to_try),
        HUB_TEST(a_passing_refusal_is_waited_out),
        HUB_TEST(a_hub_that_does_not_answer_is_given_up),
        HUB_TEST(a_redirect_to_a_local_file_is_not_followed),
        HUB_TEST(commits_and_etags_cannot_leave_the_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
