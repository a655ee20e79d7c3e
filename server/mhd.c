#include "mhd.h"

#include <dlfcn.h>

#include "messages.h"

mhd_functions mhd;

thaw_status mhd_load(thaw_error *err) {
    void *library = dlopen("libmicrohttpd.so.12", RTLD_LAZY | RTLD_LOCAL);
    bool complete = library != NULL;
#define LOAD(name)                                                                                 \
    complete = complete && (mhd.name = (__typeof__(mhd.name))dlsym(library, "MHD_" #name)) != NULL;
    MHD_FUNCTIONS(LOAD)
    return complete ? THAW_OK
                    : set_error(err, THAW_ERROR_UNSUPPORTED,
                                "serving needs libmicrohttpd; on Debian or Ubuntu, install the "
                                "package libmicrohttpd12 (%s)",
                                dlerror());
}
