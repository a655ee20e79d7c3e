/* Bringing one file from the hub into the cache. */
#ifndef THAW_STORE_HUB_DOWNLOAD_H
#define THAW_STORE_HUB_DOWNLOAD_H

#include "store/hub_cache.h"
#include "store/hub_remote.h"

/* Puts a file that hub_remote_describe() found into its snapshot, downloading the bytes that the
 * cache lacks. After a failure, those that arrived stay for the next call to go on from. */
thaw_status hub_download(hub_remote *remote, const hub_cache *cache, const hub_file *file,
                         thaw_error *err);

#endif
