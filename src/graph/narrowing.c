#include "graph/narrowing.h"

#include <math.h>
#include <string.h>

#include "base/checked.h"

enum { LEAST_SIDE = 16 };

const char *precision_name(thaw_precision precision) {
    return precision == THAW_PRECISION_INT8   ? "int8"
           : precision == THAW_PRECISION_BF16 ? "bf16"
                                              : "fp32";
}

thaw_dtype precision_dtype(thaw_precision precision) {
    return precision == THAW_PRECISION_INT8   ? THAW_INT8
           : precision == THAW_PRECISION_BF16 ? THAW_BFLOAT16
                                              : THAW_FLOAT32;
}

bool matrix_is_worth_narrowing(size_t depth, size_t columns) {
    return depth >= LEAST_SIDE && columns >= LEAST_SIDE;
}

static thaw_status turn_peaks_to_scales(float *peaks, size_t count, const weight *w,
                                        thaw_error *err) {
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(peaks[i]))
            return FAIL(err, THAW_ERROR_MODEL,
                        "%s%stensor \"%s\" has %s, which int8 cannot hold; if the model is meant "
                        "to, use --precision bf16 or fp32",
                        w->file ? w->file->path : "", w->file ? ": " : "", w->name ? w->name : "",
                        isnan(peaks[i]) ? "a NaN" : "an infinity");
        peaks[i] = quantize_scale(peaks[i]);
    }
    return THAW_OK;
}

typedef struct {
    float *peaks;
    channel_layout of;
} peak_search;

static thaw_status search_piece(void *context, const void *elements, size_t first, size_t count,
                                thaw_error *err) {
    (void)err;
    const peak_search *search = context;
    quantize_find_peaks(search->peaks, search->of, elements, first, count);
    return THAW_OK;
}

thaw_status weight_find_scales(float *scales, const weight *w, channel_layout of, thaw_error *err) {
    const weight_coding *stored = &w->coding;
    if (weight_stored_dtype(w) == THAW_INT8 && stored->scales && !w->data &&
        stored->channels.span == of.span && stored->channels.count == of.count) {
        memcpy(scales, stored->scales, of.count * sizeof *scales);
        return THAW_OK;
    }
    memset(scales, 0, of.count * sizeof *scales);
    TRY(weight_stream(w, THAW_FLOAT32, 1, search_piece, &(peak_search){scales, of}, err));
    return turn_peaks_to_scales(scales, of.count, w, err);
}

thaw_status weight_round_row(float *row, size_t width, thaw_dtype dtype, const weight *w,
                             thaw_error *err) {
    channel_layout whole = {width, 1};
    float scale = 0;
    if (dtype == THAW_INT8) {
        quantize_find_peaks(&scale, whole, row, 0, width);
        TRY(turn_peaks_to_scales(&scale, 1, w, err));
    }
    uint16_t narrow[1024];
    for (size_t done = 0, part; done < width; done += part) {
        part = size_min(width - done, COUNT_OF(narrow));
        if (dtype == THAW_INT8) {
            quantize((int8_t *)narrow, &scale, whole, row + done, done, part);
            dequantize(row + done, &scale, whole, (int8_t *)narrow, done, part);
        } else {
            dtype_convert(narrow, dtype, row + done, THAW_FLOAT32, part);
            dtype_convert(row + done, THAW_FLOAT32, narrow, dtype, part);
        }
    }
    return THAW_OK;
}
