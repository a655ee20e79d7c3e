/* Asking the hub about one repository: its addresses, redirects, refusals, and trying again. */
#ifndef THAW_STORE_HUB_REMOTE_H
#define THAW_STORE_HUB_REMOTE_H

#include "base/reporter.h"
#include "store/http.h"
#include "store/hub_name.h"
#include "store/hub_settings.h"

/* Fill in the first three fields, and zero the rest. */
typedef struct hub_remote {
    const hub_settings *settings;
    const hub_name *name;
    const reporter *to;
    http_client *http;

    /* Of the last request that failed. */
    bool transient;
    long retry_after; /* Seconds, if the server said. */
} hub_remote;

typedef struct hub_file {
    const char *commit, *name;
    bool exists;
    hub_etag etag;
    uint64_t size;
} hub_file;

/* Takes the bytes of a download. */
typedef struct hub_receiver {
    /* `offset` is the piece's place in the file; a server that ignores ranges starts at 0. */
    thaw_status (*take)(void *context, uint64_t offset, const void *data, size_t size,
                        thaw_error *err);
    void *context;
} hub_receiver;

void hub_remote_close(hub_remote *remote);

typedef enum hub_patience { HUB_ASK_BRIEFLY, HUB_ASK_ONCE, HUB_KEEP_ASKING } hub_patience;

/* The commit that the revision names now. */
thaw_status hub_remote_commit(hub_commit out, hub_remote *remote, hub_patience patience,
                              thaw_error *err);

/* Fills in the rest of `file` from its `commit` and `name`. */
thaw_status hub_remote_describe(hub_file *file, hub_remote *remote, thaw_error *err);

/* One attempt to get the file from `first_byte` on. */
thaw_status hub_remote_get(hub_remote *remote, const hub_file *file, uint64_t first_byte,
                           hub_receiver receiver, thaw_error *err);

/* Judges an attempt on the file `name` that ended in `*status`, after `*failures` others. If
 * another is worth making, waits a while and returns true. */
bool hub_remote_retry(hub_remote *remote, const char *name, thaw_status *status, int *failures,
                      thaw_error *err);

/* Sleeps, unless the caller cancels. */
thaw_status hub_remote_wait(const hub_remote *remote, const char *name, double seconds,
                            thaw_error *err);

#endif
