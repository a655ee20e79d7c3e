/* A hub on 127.0.0.1 that serves the repository acme/tiny, with a CDN on a second port.
 * It redirects as the real one does: *.safetensors to the CDN, other files to itself.
 * Change or read `hub` only while no request is under way. */
#ifndef THAW_TESTS_MOCK_HUB_H
#define THAW_TESTS_MOCK_HUB_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/checksum.h"

#define FIRST_COMMIT "1111111111111111111111111111111111111111"
#define SECOND_COMMIT "2222222222222222222222222222222222222222"

typedef struct mock_file {
    const char *name, *data;
    size_t size;
    char etag[SHA256_HEX_SIZE];
    atomic_int downloads;
    atomic_size_t last_start, bytes_sent;
} mock_file;

/* What goes wrong with a download. */
typedef enum mock_fault {
    FAULT_CUT = 1,    /* The connection closes after MOCK_CUT_SIZE bytes. */
    FAULT_STALL,      /* It falls silent after as many. */
    FAULT_FLIP,       /* A byte is wrong. */
    FAULT_EXTRA,      /* The body is longer than the file. */
    FAULT_WRONG_RANGE /* The answer to a range starts elsewhere. */
} mock_fault;

enum { MOCK_CUT_SIZE = 100 * 1000, MOCK_ALWAYS = 1 << 30 };

typedef struct mock_hub {
    const char *commit; /* Of "main" and "refs/pr/1". */
    mock_file files[16];
    size_t file_count;
    bool mirror; /* No redirects, and a bare 404. */
    bool ignores_range;
    bool hangs_up, hangs; /* On every request. */

    /* The next `refusals` requests get this status and these header lines. */
    atomic_int refusals;
    int refusal_code;
    const char *refusal_headers;

    /* The next `faults` downloads of weights go wrong. */
    atomic_int faults;
    mock_fault fault;

    atomic_int requests, cdn_requests, cdn_tokens;
    atomic_int good_tokens; /* Requests to the hub with the token "secret". */
} mock_hub;

extern mock_hub hub;

/* Starts the server if need be, empties the repository, and returns the endpoint. */
const char *mock_hub_reset(void);

/* Adds or replaces a file. The strings are borrowed. */
mock_file *mock_hub_put(const char *name, const char *data);

#endif
