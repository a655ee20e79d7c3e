/* What each test of the store starts from: an empty cache, a clean environment, and a mock hub
 * with config.json, vocab.txt and model.safetensors. */
#ifndef THAW_TESTS_HUB_FIXTURE_H
#define THAW_TESTS_HUB_FIXTURE_H

#include "mock_hub.h"
#include "store/store.h"
#include "support/support.h"

#define HUB_TEST(name) cmocka_unit_test_setup(name, set_up_hub)
#define TINY "hf:acme/tiny"

enum { WEIGHTS_SIZE = 650 * 1000 };

typedef struct hub_fixture {
    mock_file *weights;
    path_buffer folder; /* What the last call gave. */
    char notices[4096];
    uint64_t done, total;      /* The last progress of the weights. */
    bool (*on_progress)(void); /* Optional; false cancels. */
} hub_fixture;

extern hub_fixture fixture;

int set_up_hub(void **state);

thaw_status resolve(const char *name);
thaw_status resolve_tokenizer(const char *name);

/* A path below this test's HF_HOME, and one below the repository's folder in the cache. */
const char *in_home(const char *format, ...) PRINTF_LIKE(1, 2);
#define in_cache(...) in_home("hub/models--acme--tiny/" __VA_ARGS__)

/* Writes `size` bytes to a path that one of those two gave. */
void plant(const char *path, const char *data, size_t size);

void assert_holds(const char *path, const char *text);

/* The folder that the last call gave must have the file as the hub has it. */
void assert_fetched(const mock_file *f);

#endif
