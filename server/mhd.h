/* libmicrohttpd, loaded on first use: it brings ten libraries that no other command needs. */
#ifndef THAW_SERVER_MHD_H
#define THAW_SERVER_MHD_H

#include <microhttpd.h>
#include <thaw/common.h>

#define MHD_FUNCTIONS(X)                                                                           \
    X(start_daemon)                                                                                \
    X(quiesce_daemon)                                                                              \
    X(stop_daemon)                                                                                 \
    X(get_connection_info)                                                                         \
    X(lookup_connection_value)                                                                     \
    X(create_response_from_buffer)                                                                 \
    X(add_response_header)                                                                         \
    X(queue_response)                                                                              \
    X(destroy_response)

typedef struct mhd_functions {
#define MHD_DECLARE(name) __typeof__(MHD_##name) *(name);
    MHD_FUNCTIONS(MHD_DECLARE)
} mhd_functions;

extern mhd_functions mhd;

/* Fills `mhd`. Call it before there are threads. */
thaw_status mhd_load(thaw_error *err);

#endif
