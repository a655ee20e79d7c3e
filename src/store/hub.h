/* Models on the Hugging Face hub. */
#ifndef THAW_STORE_HUB_H
#define THAW_STORE_HUB_H

#include "store/hub_name.h"
#include "store/store.h"

/* Gives the folder in the cache that holds the model, bringing it up to date if the hub can be
 * reached. */
thaw_status hub_resolve(path_buffer out, const hub_name *name, store_need need, const reporter *to,
                        thaw_error *err);

#endif
