/* Loading a version of a model. It lasts while anyone holds it. */
#ifndef THAW_SERVER_VERSION_H
#define THAW_SERVER_VERSION_H

#include "models.h"
#include "worker.h"

/* Opens the model and reads its weights, so that what loads can answer. The caller holds `*out`.
 * The callbacks of `open` are used only during the call. */
thaw_status version_load(served_version **out, const thaw_listing_entry *which,
                         const thaw_open_options *open, const server_options *options,
                         thaw_error *err);

served_version *version_hold(served_version *v);
void version_release(served_version *v);

/* Whether one of its files has been written to since it was loaded. */
bool version_was_overwritten(const served_version *v);

/* An error of its model, as a client may see it. */
thaw_error version_redact(const served_version *v, const thaw_error *err);

const thaw_model *version_model(const served_version *v);
worker *version_worker(const served_version *v);

#endif
