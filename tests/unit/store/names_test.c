/* Local paths, names on the hub, and the variables that say where things are. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hub_fixture.h"
#include "store/hub_settings.h"

TEST(a_local_path_stands_for_itself) {
    const char *path = scratch_text("models/bert.pb", "x");
    assert_ok(resolve(path));
    assert_string_equal(fixture.folder, path);
    assert_ok(resolve(scratch_path("models")));
    assert_int_equal(hub.requests, 0);
}

TEST(a_missing_path_that_looks_like_a_hub_name_gets_a_hint) {
    scratch_text("models/bert.pb", "x");
    assert_int_equal(chdir(scratch_path("")), 0);
    assert_fails(resolve("acme/tiny-v1.5"), THAW_ERROR_NOT_FOUND, "write hf:acme/tiny-v1.5");
    assert_fails(resolve("tiny"), THAW_ERROR_NOT_FOUND, "write hf:tiny");
    assert_fails(resolve("https://huggingface.co/acme/tiny"), THAW_ERROR_NOT_FOUND,
                 "write hf:acme/tiny");
    assert_fails(resolve(""), THAW_ERROR_NOT_FOUND, "empty");
    static const char *const plain[] = {"bert.pb", "models/other", "./acme", "a/b/c"};
    for (size_t i = 0; i < COUNT_OF(plain); i++) {
        assert_fails(resolve(plain[i]), THAW_ERROR_NOT_FOUND, plain[i]);
        assert_false(error_mentions("hf:"));
    }
}

TEST(a_malformed_name_is_refused_without_a_request) {
    static const char *const names[] = {"hf:",
                                        "hf:/tiny",
                                        "hf:acme/",
                                        "hf://acme/tiny",
                                        "hf:a/b/c",
                                        "hf:../tiny",
                                        "hf:acme--tiny",
                                        "hf:acme/ti ny",
                                        "hf:acme/tiny?x",
                                        "hf:acme/tiny@",
                                        "hf:acme/tiny@../../x",
                                        "hf:acme/tiny@/x",
                                        "hf:acme/tiny@a\nb"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_fails(resolve(names[i]), THAW_ERROR_NOT_FOUND, "write hf:OWNER/NAME");
        assert_int_equal(hub.requests, 0);
    }
    char long_name[400] = "hf:";
    memset(long_name + 3, 'a', sizeof long_name - 4);
    assert_fails(resolve(long_name), THAW_ERROR_NOT_FOUND, "write hf:OWNER/NAME");
}

TEST(a_revision_may_hold_slashes) {
    assert_ok(resolve(TINY "@refs/pr/1"));
    assert_holds(in_cache("refs/refs/pr/1"), FIRST_COMMIT);
}

TEST(a_bare_name_follows_the_rename_with_its_token) {
    setenv("HF_TOKEN", "secret", 1);
    assert_ok(resolve("hf:tiny"));
    assert_non_null(strstr(fixture.folder, "/hub/models--tiny/snapshots/" FIRST_COMMIT));
    assert_fetched(fixture.weights);
    assert_int_equal(hub.good_tokens, hub.requests);
}

static void assert_cache_is(const char *folder) {
    hub_settings settings;
    assert_ok(hub_settings_read(&settings, &test_error));
    assert_string_equal(settings.cache, folder);
}

TEST(each_variable_overrides_the_one_before) {
    hub_settings settings;
    unsetenv("HOME");
    setenv("HF_HOME", "", 1);
    assert_fails(hub_settings_read(&settings, &test_error), THAW_ERROR_IO, "set HF_HOME");
    setenv("HOME", "/no/home", 1);
    assert_cache_is("/no/home/.cache/huggingface/hub");
    setenv("XDG_CACHE_HOME", "/no/caches", 1);
    assert_cache_is("/no/caches/huggingface/hub");
    setenv("HF_HOME", "~/hf", 1);
    assert_cache_is("/no/home/hf/hub");
    setenv("HF_HUB_CACHE", "/no/models", 1);
    assert_cache_is("/no/models");
}

TEST(the_endpoint_and_timeouts_are_tidied) {
    hub_settings settings;
    setenv("HF_ENDPOINT", "https://mirror.example/hf/", 1);
    setenv("HF_HUB_ETAG_TIMEOUT", "99999999999999999999", 1);
    setenv("HF_HUB_DOWNLOAD_TIMEOUT", "-3", 1);
    assert_ok(hub_settings_read(&settings, &test_error));
    assert_string_equal(settings.endpoint, "https://mirror.example/hf");
    assert_int_equal(settings.head_seconds, 24 * 3600);
    assert_int_equal(settings.download_seconds, 10);
    setenv("HF_ENDPOINT", "mirror.example", 1);
    assert_fails(hub_settings_read(&settings, &test_error), THAW_ERROR_IO, "HF_ENDPOINT");
}

TEST(the_token_file_reaches_the_hub_but_not_the_cdn) {
    plant(in_home("token"), "secret\r\n", 8);
    assert_ok(resolve(TINY));
    assert_int_equal(hub.good_tokens, hub.requests);
    assert_int_equal(hub.cdn_requests, 1);
    assert_int_equal(hub.cdn_tokens, 0);

    hub.good_tokens = 0;
    setenv("HF_TOKEN", "another", 1);
    assert_ok(resolve(TINY));
    assert_int_equal(hub.good_tokens, 0);
}

TEST(a_token_of_two_lines_is_neither_sent_nor_shown) {
    setenv("HF_TOKEN", "secret\r\nX-More: 1", 1);
    assert_fails(resolve(TINY), THAW_ERROR_IO, "HF_TOKEN");
    assert_false(error_mentions("secret"));
    assert_int_equal(hub.requests, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HUB_TEST(a_local_path_stands_for_itself),
        HUB_TEST(a_missing_path_that_looks_like_a_hub_name_gets_a_hint),
        HUB_TEST(a_malformed_name_is_refused_without_a_request),
        HUB_TEST(a_revision_may_hold_slashes),
        HUB_TEST(a_bare_name_follows_the_rename_with_its_token),
        HUB_TEST(each_variable_overrides_the_one_before),
        HUB_TEST(the_endpoint_and_timeouts_are_tidied),
        HUB_TEST(the_token_file_reaches_the_hub_but_not_the_cdn),
        HUB_TEST(a_token_of_two_lines_is_neither_sent_nor_shown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
