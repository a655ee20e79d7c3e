#include "graph/quantize.h"

#include <float.h>
#include <string.h>

#include "base/checked.h"

enum { LARGEST = 127 };

/* Neighbouring elements: all of one channel, or else each of the channel after the last one's. */
typedef struct {
    size_t channel, length;
    bool one_channel;
} stretch;

static stretch stretch_at(channel_layout of, size_t index, size_t most) {
    size_t channel = index / of.span % of.count;
    size_t length = of.span > 1 ? of.span - index % of.span : of.count - channel;
    return (stretch){channel, size_min(length, most), of.span > 1};
}

/* These are in the order of the magnitudes, with NaN last, and compilers vectorize their maximum.
 */
static int32_t magnitude_bits(float x) {
    int32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits & INT32_MAX;
}

static float float_of(int32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static int32_t higher(int32_t peak, float x) {
    return magnitude_bits(x) > peak ? magnitude_bits(x) : peak;
}

void quantize_find_peaks(float *peaks, channel_layout of, const float *x, size_t first,
                         size_t count) {
    for (size_t done = 0; done < count;) {
        stretch s = stretch_at(of, first + done, count - done);
        float *peak = peaks + s.channel;
        if (s.one_channel) {
            int32_t highest = magnitude_bits(*peak);
            for (size_t i = 0; i < s.length; i++)
                highest = higher(highest, x[done + i]);
            *peak = float_of(highest);
        } else {
            for (size_t i = 0; i < s.length; i++)
                peak[i] = float_of(higher(magnitude_bits(peak[i]), x[done + i]));
        }
        done += s.length;
    }
}

float quantize_scale(float peak) {
    float scale = float_of(magnitude_bits(peak / LARGEST) & ~0x7f);
    return scale >= FLT_MIN ? scale : 0;
}

bool quantize_scale_is_valid(float scale) {
    return magnitude_bits(scale) == 0 || (scale >= FLT_MIN && scale * LARGEST <= FLT_MAX);
}

/* Adding 1.5 * 2^23 leaves no fraction, so it rounds: to the nearest, with ties to even. A scale of
 * 0 belongs to elements so small that they also give 0 when divided by 1. */
static int8_t nearest_multiple(float x, float scale) {
    float shifted = x / (scale + (float)(scale == 0)) + 0x1.8p23f;
    return (int8_t)(magnitude_bits(shifted) - magnitude_bits(0x1.8p23f));
}

void quantize(int8_t *restrict numbers, const float *scales, channel_layout of, const float *x,
              size_t first, size_t count) {
    for (size_t done = 0; done < count;) {
        stretch s = stretch_at(of, first + done, count - done);
        const float *scale = scales + s.channel;
        for (size_t i = 0; i < s.length; i++)
            numbers[done + i] = nearest_multiple(x[done + i], s.one_channel ? *scale : scale[i]);
        done += s.length;
    }
}

void dequantize(float *restrict x, const float *scales, channel_layout of, const int8_t *numbers,
                size_t first, size_t count) {
    for (size_t done = 0; done < count;) {
        stretch s = stretch_at(of, first + done, count - done);
        const float *scale = scales + s.channel;
        for (size_t i = 0; i < s.length; i++)
            x[done + i] = (float)numbers[done + i] * (s.one_channel ? *scale : scale[i]);
        done += s.length;
    }
}
