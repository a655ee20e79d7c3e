/* Who may ask: the API key, and keeping out the pages that a browser on this machine visits. */
#ifndef THAW_SERVER_ACCESS_H
#define THAW_SERVER_ACCESS_H

#include "request.h"

enum { MAX_KEY_BYTES = 1024 };

typedef struct access_rules {
    const server_options *options;
    bool on_loopback;
    char key[MAX_KEY_BYTES]; /* Padded with NULs; all NULs if none is needed. */
} access_rules;

thaw_status access_rules_read(access_rules *out, const server_options *options, bool on_loopback,
                              thaw_error *err);

/* Answers 401 or 403 if the request may not go on. */
bool access_check(const access_rules *rules, request *r, bool needs_key);

#endif
