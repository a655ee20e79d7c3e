/* The environment variables that thaw shares with huggingface_hub. docs/hub.md lists them. */
#ifndef THAW_STORE_HUB_SETTINGS_H
#define THAW_STORE_HUB_SETTINGS_H

#include "base/path.h"

typedef struct hub_settings {
    path_buffer cache;
    path_buffer endpoint; /* An http or https URL, without a closing slash. */
    path_buffer token;    /* Empty if there is none. */
    bool offline;
    int head_seconds, download_seconds;
} hub_settings;

thaw_status hub_settings_read(hub_settings *out, thaw_error *err);

#endif
