#include <png.h>
#include <string.h>

#include "base/shortage.h"
#include "ops/codecs/codecs.h"

static void on_error(png_structp png, png_const_charp message) {
    shortage_note_errno();
    (void)FAIL(png_get_error_ptr(png), THAW_ERROR_DATA, "the PNG image is not valid: %s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message) {
    (void)png, (void)message;
}

static void take_bytes(png_structp png, png_bytep into, size_t size) {
    byte_string *rest = png_get_io_ptr(png);
    if (size > rest->size)
        png_error(png, "it is cut short");
    memcpy(into, rest->data, size);
    *rest = (byte_string){rest->data + size, rest->size - size};
}

static size_t row_bytes(const image *i) {
    return i->width * i->channels * (i->wide ? 2 : 1);
}

static bool has_clear_colour(png_structp png, png_infop info) {
    return png_get_valid(png, info, PNG_INFO_tRNS) != 0;
}

static size_t own_channels(png_structp png, png_infop info) {
    if (png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE)
        return has_clear_colour(png, info) ? 4 : 3;
    return png_get_channels(png, info);
}

static void ask_for_alpha(png_structp png, png_infop info, bool wanted) {
    if (!wanted)
        png_set_strip_alpha(png);
    else if (has_clear_colour(png, info))
        png_set_tRNS_to_alpha(png);
    else /* As in TensorFlow, opaque is the file's own largest sample, even below 8 bits. */
        png_set_add_alpha(png, (1U << png_get_bit_depth(png, info)) - 1, PNG_FILLER_AFTER);
}

static void ask_for_layout(png_structp png, png_infop info, const image *wanted) {
    int type = png_get_color_type(png, info);
    bool coloured = type & PNG_COLOR_MASK_COLOR;
    ask_for_alpha(png, info, wanted->channels % 2 == 0);
    if (wanted->wide)
        png_set_swap(png);
    else
        png_set_strip_16(png);
    if (type == PNG_COLOR_TYPE_PALETTE)
        png_set_palette_to_rgb(png);
    if (!coloured)
        png_set_expand_gray_1_2_4_to_8(png);
    if (coloured && wanted->channels < 3)
        png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
    if (!coloured && wanted->channels >= 3)
        png_set_gray_to_rgb(png);
}

static void read_rows(png_structp png, png_infop info, const image *out) {
    ask_for_layout(png, info, out);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    if (png_get_rowbytes(png, info) != row_bytes(out))
        png_error(png, "it cannot be given those channels");
    for (int pass = 0; pass < passes; pass++)
        for (size_t row = 0; row < out->height; row++)
            png_read_row(png, (png_bytep)out->samples + row * row_bytes(out), NULL);
    png_read_end(png, NULL);
}

static thaw_status read_image(png_structp png, png_infop info, image *out, const decoding *how) {
    if (setjmp(png_jmpbuf(png)))
        return THAW_ERROR_DATA;
    png_read_info(png, info);
    out->height = png_get_image_height(png, info);
    out->width = png_get_image_width(png, info);
    out->channels = how->channels ? (size_t)how->channels : own_channels(png, info);
    out->wide = how->keep_wide && png_get_bit_depth(png, info) == 16;
    TRY(image_check_size(out->height, out->width, png_get_error_ptr(png)));
    if (out->samples)
        read_rows(png, info, out);
    return THAW_OK;
}

thaw_status codec_read_png(image *out, byte_string bytes, const decoding *how, thaw_error *err) {
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, err, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    png_set_read_fn(png, &bytes, take_bytes);
    thaw_status status = info ? read_image(png, info, out, how) : FAIL_MEMORY(err);
    png_destroy_read_struct(&png, &info, NULL);
    return status;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libpng sets the signature. */
static void put_bytes(png_structp png, png_bytep bytes, size_t size) {
    buffer_append(png_get_io_ptr(png), bytes, size);
}

static void flush_nothing(png_structp png) {
    (void)png;
}

static thaw_status write_image(png_structp png, png_infop info, const image *from, int level) {
    static const int types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                PNG_COLOR_TYPE_RGB_ALPHA};
    if (setjmp(png_jmpbuf(png)))
        return THAW_ERROR_DATA;
    png_set_compression_level(png, level);
    png_set_compression_mem_level(png, 9);
    png_set_IHDR(png, info, (png_uint_32)from->width, (png_uint_32)from->height,
                 from->wide ? 16 : 8, types[from->channels - 1], PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    png_set_swap(png);
    for (size_t row = 0; row < from->height; row++)
        png_write_row(png, (png_const_bytep)from->samples + row * row_bytes(from));
    png_write_end(png, NULL);
    return THAW_OK;
}

thaw_status codec_write_png(buffer *out, const image *from, int compression, thaw_error *err) {
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, err, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    png_set_write_fn(png, out, put_bytes, flush_nothing);
    thaw_status status = info ? write_image(png, info, from, compression) : FAIL_MEMORY(err);
    png_destroy_write_struct(&png, &info);
    return status;
}
