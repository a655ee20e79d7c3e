#include "graph/dtype.h"

#include <math.h>
#include <string.h>

#include "base/checked.h"

static const struct {
    const char *name;
    size_t size;
} dtypes[] = {
    [THAW_DTYPE_UNKNOWN] = {"unknown", 0},
    [THAW_FLOAT32] = {"float32", 4},
    [THAW_FLOAT64] = {"float64", 8},
    [THAW_FLOAT16] = {"float16", 2},
    [THAW_BFLOAT16] = {"bfloat16", 2},
    [THAW_INT8] = {"int8", 1},
    [THAW_INT16] = {"int16", 2},
    [THAW_INT32] = {"int32", 4},
    [THAW_INT64] = {"int64", 8},
    [THAW_UINT8] = {"uint8", 1},
    [THAW_UINT16] = {"uint16", 2},
    [THAW_UINT32] = {"uint32", 4},
    [THAW_UINT64] = {"uint64", 8},
    [THAW_BOOL] = {"bool", 1},
    [THAW_STRING] = {"string", sizeof(byte_string)},
};

size_t dtype_size(thaw_dtype dtype) {
    return (size_t)dtype < COUNT_OF(dtypes) ? dtypes[dtype].size : 0;
}

const char *dtype_name(thaw_dtype dtype) {
    return dtypes[(size_t)dtype < COUNT_OF(dtypes) ? dtype : THAW_DTYPE_UNKNOWN].name;
}

thaw_dtype dtype_from_name(const char *name) {
    for (size_t i = 0; i < COUNT_OF(dtypes); i++)
        if (strcmp(name, dtypes[i].name) == 0)
            return (thaw_dtype)i;
    return THAW_DTYPE_UNKNOWN;
}

bool dtype_is_float(thaw_dtype dtype) {
    return dtype >= THAW_FLOAT32 && dtype <= THAW_BFLOAT16;
}

bool dtype_is_integer(thaw_dtype dtype) {
    return dtype >= THAW_INT8 && dtype <= THAW_UINT64;
}

bool dtype_is_numeric(thaw_dtype dtype) {
    return dtype_is_float(dtype) || dtype_is_integer(dtype) || dtype == THAW_BOOL;
}

typedef union {
    float number;
    uint32_t bits;
} float_bits;

/* By arithmetic that stays clear of denormal floats, which the pool's threads flush. */
static float from_half(uint16_t half) {
    uint32_t magnitude = half & 0x7fffu;
    float_bits wide = {.bits = (magnitude << 13) + (magnitude >= 0x7c00 ? 224u << 23 : 112u << 23)};
    if (magnitude < 0x400)
        wide.number = (float)magnitude * 0x1p-24f;
    wide.bits |= (uint32_t)(half & 0x8000) << 16;
    return wide.number;
}

static uint16_t to_half(float number) {
    uint32_t bits = (float_bits){.number = number}.bits;
    uint32_t sign = bits >> 16 & 0x8000, magnitude = bits & 0x7fffffff;
    if (isnan(number))
        return (uint16_t)(sign | 0x7e00);
    if (fabsf(number) >= 65520.0f)
        return (uint16_t)(sign | 0x7c00);
    if (fabsf(number) < 0x1p-14f)
        return (uint16_t)(sign | (uint32_t)rintf(fabsf(number) * 0x1p24f));
    return (uint16_t)(sign | (magnitude - (112u << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13);
}

static float from_bfloat(uint16_t narrow) {
    return (float_bits){.bits = (uint32_t)narrow << 16}.number;
}

static uint16_t to_bfloat(float number) {
    uint32_t bits = (float_bits){.number = number}.bits;
    return (uint16_t)(isnan(number) ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

/* C leaves NaN and values out of range undefined; this gives what x86 does. */
static int64_t truncate_double(double number) {
    if (number >= 0x1p63 && number < 0x1p64)
        return (int64_t)(uint64_t)number;
    return fabs(number) < 0x1p63 ? (int64_t)number : INT64_MIN;
}

/* Runs to[i] = EXPRESSION of `x`, which is from[i]. */
#define CONVERT(to_type, from_type, expression)                                                    \
    for (size_t i = 0; i < count; i++) {                                                           \
        from_type x = ((const from_type *)from)[i];                                                \
        ((to_type *)to)[i] = (to_type)(expression);                                                \
    }                                                                                              \
    break

#define INTEGER_CASES(CASE)                                                                        \
    CASE(THAW_INT8, int8_t);                                                                       \
    CASE(THAW_INT16, int16_t);                                                                     \
    CASE(THAW_INT32, int32_t);                                                                     \
    CASE(THAW_INT64, int64_t);                                                                     \
    CASE(THAW_UINT8, uint8_t);                                                                     \
    CASE(THAW_UINT16, uint16_t);                                                                   \
    CASE(THAW_UINT32, uint32_t);                                                                   \
    CASE(THAW_UINT64, uint64_t)

/* Defines a function that converts any numeric array to `type`. */
#define DEFINE_WIDEN(name, type, from_float)                                                       \
    static void name(void *to, const void *from, thaw_dtype dtype, size_t count) {                 \
        typedef type wide;                                                                         \
        switch (dtype) {                                                                           \
            INTEGER_CASES(WIDEN_CASE);                                                             \
        case THAW_FLOAT32:                                                                         \
            CONVERT(wide, float, from_float(x));                                                   \
        case THAW_FLOAT64:                                                                         \
            CONVERT(wide, double, from_float(x));                                                  \
        case THAW_FLOAT16:                                                                         \
            CONVERT(wide, uint16_t, from_float(from_half(x)));                                     \
        case THAW_BFLOAT16:                                                                        \
            CONVERT(wide, uint16_t, from_float(from_bfloat(x)));                                   \
        default:                                                                                   \
            CONVERT(wide, uint8_t, x != 0);                                                        \
        }                                                                                          \
    }
#define WIDEN_CASE(dtype, type)                                                                    \
    case dtype:                                                                                    \
        CONVERT(wide, type, x)
#define NARROW_CASE(dtype, type)                                                                   \
    case dtype:                                                                                    \
        CONVERT(type, int64_t, x)

DEFINE_WIDEN(to_floats, float, +)
DEFINE_WIDEN(to_doubles, double, +)
DEFINE_WIDEN(to_integers, int64_t, truncate_double)

/* `from` holds int64 on the way to an integer type, and otherwise double. */
static void narrow(void *to, thaw_dtype dtype, const void *from, size_t count) {
    switch (dtype) {
        INTEGER_CASES(NARROW_CASE);
    case THAW_FLOAT16:
        CONVERT(uint16_t, double, to_half((float)x));
    case THAW_BFLOAT16:
        CONVERT(uint16_t, double, to_bfloat((float)x));
    default:
        CONVERT(uint8_t, double, x != 0);
    }
}

static void convert_in_two_steps(char *to, thaw_dtype to_dtype, const char *from,
                                 thaw_dtype from_dtype, size_t count) {
    union {
        double floats[256];
        int64_t integers[256];
    } wide;
    for (size_t done = 0; done < count; done += COUNT_OF(wide.floats)) {
        size_t part = size_min(count - done, COUNT_OF(wide.floats));
        const char *source = from + done * dtype_size(from_dtype);
        if (dtype_is_integer(to_dtype))
            to_integers(wide.integers, source, from_dtype, part);
        else
            to_doubles(wide.floats, source, from_dtype, part);
        narrow(to + done * dtype_size(to_dtype), to_dtype, &wide, part);
    }
}

void dtype_convert(void *to, thaw_dtype to_dtype, const void *from, thaw_dtype from_dtype,
                   size_t count) {
    if (count == 0)
        return;
    if (to_dtype == from_dtype)
        memcpy(to, from, count * dtype_size(to_dtype));
    else if (to_dtype == THAW_FLOAT32)
        to_floats(to, from, from_dtype, count);
    else if (to_dtype == THAW_FLOAT64)
        to_doubles(to, from, from_dtype, count);
    else if (to_dtype == THAW_INT64)
        to_integers(to, from, from_dtype, count);
    else
        convert_in_two_steps(to, to_dtype, from, from_dtype, count);
}

double dtype_read_double(const void *array, thaw_dtype dtype, size_t index) {
    double number = 0;
    to_doubles(&number, (const char *)array + index * dtype_size(dtype), dtype, 1);
    return number;
}

int64_t dtype_read_int(const void *array, thaw_dtype dtype, size_t index) {
    int64_t number = 0;
    to_integers(&number, (const char *)array + index * dtype_size(dtype), dtype, 1);
    return number;
}
