/* PNG and JPEG files in memory, through libpng and libjpeg. Those libraries report failure by
 * jumping; no jump leaves these functions, and nothing is printed. */
#ifndef THAW_OPS_CODECS_CODECS_H
#define THAW_OPS_CODECS_CODECS_H

#include "base/buffer.h"
#include "graph/dtype.h"

/* A few bytes can claim any size, so larger images are refused. */
enum { IMAGE_MOST_PIXELS = 1 << 27 };

/* Rows of pixels with no gaps. */
typedef struct image {
    size_t height, width, channels;
    bool wide; /* Samples have 16 bits, not 8. */
    void *samples;
} image;

typedef struct decoding {
    int channels; /* From 1 to 4, or 0 for the file's own. */
    bool keep_wide;

    /* For JPEG: */
    int shrink; /* 1, 2, 4 or 8. */
    bool accurate, smooth_chroma, accept_truncated;
} decoding;

/* These describe the image in `out`, and if that has `samples`, decode into them. */
thaw_status codec_read_png(image *out, byte_string bytes, const decoding *how, thaw_error *err);
thaw_status codec_read_jpeg(image *out, byte_string bytes, const decoding *how, thaw_error *err);

typedef struct jpeg_settings {
    int quality;
    bool progressive, optimize, subsample_chroma;
    uint8_t density_unit; /* 1 for inches, 2 for centimetres. */
    uint16_t x_density, y_density;
    const char *xmp; /* Or NULL. */
} jpeg_settings;

/* These append to `out`, whose failure the caller checks. `compression` is zlib's level, or -1. */
thaw_status codec_write_png(buffer *out, const image *from, int compression, thaw_error *err);
thaw_status codec_write_jpeg(buffer *out, const image *from, const jpeg_settings *how,
                             thaw_error *err);

static inline thaw_status image_check_size(size_t height, size_t width, thaw_error *err) {
    if (width == 0 || height <= IMAGE_MOST_PIXELS / width)
        return THAW_OK;
    return FAIL(err, THAW_ERROR_DATA, "an image of %zu by %zu is too large; the most is %d pixels",
                width, height, IMAGE_MOST_PIXELS);
}

#endif
