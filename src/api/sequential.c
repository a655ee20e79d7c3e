#include "train/building/sequential.h"

#include <stdlib.h>

#include "api/options.h"
#include "base/shortage.h"

thaw_status thaw_sequential_create(thaw_sequential **out, thaw_error *err) {
    REQUIRE_OUT(out, err);
    *out = calloc(1, sizeof **out);
    return *out ? THAW_OK : FAIL_MEMORY(err);
}

void thaw_sequential_free(thaw_sequential *layers) {
    if (layers)
        sequential_clear(layers);
    free(layers);
}

thaw_status thaw_sequential_add(thaw_sequential *layers, const thaw_layer *layer, thaw_error *err) {
    REQUIRE(layers && layer, err);
    thaw_layer given;
    TRY(options_read(&given, sizeof given, layer, err));
    return sequential_add(layers, given, err);
}

thaw_status thaw_sequential_build(thaw_model **out, const thaw_sequential *layers,
                                  const thaw_build_options *options, thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(layers, err);
    thaw_build_options given;
    TRY(options_read(&given, sizeof given, options, err));
    RETURN_WATCHED_RESULT(sequential_build(out, layers, &given, err), out, thaw_model_free, err);
}
