/* The library's messages name files, and a client is not to learn where the server keeps them. */
#ifndef THAW_SERVER_REDACT_H
#define THAW_SERVER_REDACT_H

#include <thaw/repository.h>

/* Puts NAME@VERSION in the place of the version's path. Of any other absolute path, such as one in
 * a cache, it leaves the last part. */
void redact_paths(thaw_error *err, const thaw_listing_entry *version);

#endif
