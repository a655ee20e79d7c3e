/* Choosing a kernel set at run time. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "kernels/cpu.h"
#include "kernels/set.h"

static const kernel_set *const sets[] = {
#if defined(__x86_64__)
    &kernel_set_avx512_bf16, &kernel_set_avx512_vnni, &kernel_set_avx512,
    &kernel_set_avx2_vnni,   &kernel_set_avx2,
#elif defined(__aarch64__)
    &kernel_set_neon_dot,
    &kernel_set_neon,
#endif
    &kernel_set_portable,
};

const kernel_set *kernels_at(size_t index) {
    return index < COUNT_OF(sets) ? sets[index] : NULL;
}

bool kernels_can_run(const kernel_set *kernels) {
    return (kernels->needs & ~cpu_features()) == 0;
}

const kernel_set *kernels_portable(void) {
    return &kernel_set_portable;
}

const char *kernels_name(const kernel_set *kernels) {
    return kernels->name;
}

static thaw_status refuse(const char *wanted, thaw_error *err) {
    error_set(err, THAW_ERROR_UNSUPPORTED,
              "THAW_ISA is \"%.40s\", which is not a kernel set that this processor runs; "
              "unset it, or choose from",
              wanted);
    const char *separator = ":";
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        if (kernels_can_run(sets[i])) {
            error_append(err, "%s %s", separator, sets[i]->name);
            separator = ",";
        }
    }
    return THAW_ERROR_UNSUPPORTED;
}

thaw_status kernels_choose(const kernel_set **out, thaw_error *err) {
    const char *wanted = getenv("THAW_ISA");
    if (!wanted)
        wanted = "";
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        if ((!wanted[0] || strcmp(wanted, sets[i]->name) == 0) && kernels_can_run(sets[i])) {
            *out = sets[i];
            return THAW_OK;
        }
    }
    *out = NULL;
    return refuse(wanted, err);
}
