/* Floats as whole multiples, from -127 to 127, of a scale that a channel's elements share.
 *
 * A scale keeps only 17 significant bits. So each multiple of it is exactly a float, and quantizing
 * those floats gives the same scale and the same numbers again. */
#ifndef THAW_GRAPH_QUANTIZE_H
#define THAW_GRAPH_QUANTIZE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Element i of a tensor is in channel i / span % count. A matrix's columns have a span of 1, and
 * its rows a span of their length. */
typedef struct channel_layout {
    size_t span, count;
} channel_layout;

/* In all of these, `x` and `numbers` hold `count` elements of the tensor, from element `first`. */

/* Raises each channel's entry in `peaks` to its largest magnitude. NaN counts as the largest. */
void quantize_find_peaks(float *peaks, channel_layout of, const float *x, size_t first,
                         size_t count);

/* The scale of a channel with that peak, which is finite. It is 0 rather than denormal. */
float quantize_scale(float peak);

/* Whether the multiples of a scale from a file are all finite, and none denormal. */
bool quantize_scale_is_valid(float scale);

void quantize(int8_t *numbers, const float *scales, channel_layout of, const float *x, size_t first,
              size_t count);
void dequantize(float *x, const float *scales, channel_layout of, const int8_t *numbers,
                size_t first, size_t count);

#endif
