#include "hub_fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"

hub_fixture fixture;

static int test_number;

const char *in_home(const char *format, ...) {
    path_buffer name;
    int used = snprintf(name, sizeof name, "%d/", test_number);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name + used, sizeof name - (size_t)used, format, arguments);
    va_end(arguments);
    return scratch_path(name);
}

void plant(const char *path, const char *data, size_t size) {
    scratch_file(path + strlen(scratch_path("")), data, size);
}

int set_up_hub(void **state) {
    (void)state;
    static const char *const variables[] = {"HF_HUB_CACHE",
                                            "HUGGINGFACE_HUB_CACHE",
                                            "XDG_CACHE_HOME",
                                            "HF_TOKEN",
                                            "HUGGING_FACE_HUB_TOKEN",
                                            "HF_TOKEN_PATH",
                                            "HF_HUB_DISABLE_IMPLICIT_TOKEN",
                                            "HF_HUB_OFFLINE",
                                            "TRANSFORMERS_OFFLINE",
                                            "HF_HUB_ETAG_TIMEOUT",
                                            "HF_HUB_DOWNLOAD_TIMEOUT"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        unsetenv(variables[i]);
    test_number++;
    setenv("HF_ENDPOINT", mock_hub_reset(), 1);
    setenv("HF_HOME", in_home("."), 1);
    setenv("no_proxy", "*", 1);

    static char weights[WEIGHTS_SIZE + 1];
    uint64_t seed = 1;
    for (size_t i = 0; i < WEIGHTS_SIZE; i++)
        weights[i] = (char)('a' + random_below(&seed, 26));
    mock_hub_put("config.json", "{\"model_type\": \"bert\"}");
    mock_hub_put("vocab.txt", "[UNK]\n");
    fixture = (hub_fixture){.weights = mock_hub_put("model.safetensors", weights)};
    return 0;
}

static void on_notice(void *user, const char *message) {
    (void)user;
    size_t used = strlen(fixture.notices);
    snprintf(fixture.notices + used, sizeof fixture.notices - used, "%s\n", message);
}

static bool on_progress(void *user, const char *what, uint64_t done, uint64_t total) {
    (void)user;
    if (strcmp(what, "model.safetensors") != 0)
        return true;
    fixture.done = done;
    fixture.total = total;
    return !fixture.on_progress || fixture.on_progress();
}

static thaw_status resolve_for(store_need need, const char *name) {
    static const reporter to = {.notice = on_notice, .progress = on_progress};
    fixture.notices[0] = fixture.folder[0] = '\0';
    hub.requests = 0;
    return store_resolve(fixture.folder, name, scratch_path("repository"), need, &to, &test_error);
}

thaw_status resolve(const char *name) {
    return resolve_for(STORE_WHOLE_MODEL, name);
}

thaw_status resolve_tokenizer(const char *name) {
    return resolve_for(STORE_TOKENIZER_ONLY, name);
}

void assert_holds(const char *path, const char *text) {
    buffer content = {0};
    assert_ok(file_read_all(&content, path, SIZE_MAX, &test_error));
    assert_int_equal(content.size, strlen(text));
    assert_true(strcmp(content.data, text) == 0);
    buffer_free(&content);
}

void assert_fetched(const mock_file *f) {
    path_buffer path;
    assert_ok(path_inside(path, fixture.folder, f->name, &test_error));
    assert_holds(path, f->data);
}
