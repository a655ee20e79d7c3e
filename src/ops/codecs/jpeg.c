#include <setjmp.h>
#include <stdio.h>
#include <string.h>

/* These need the headers above, and the second needs the first. */
#include <jpeglib.h>

#include <jerror.h>

#include "base/shortage.h"
#include "ops/codecs/codecs.h"

/* Real files have about ten. Each costs a pass over the image, however few bytes it has. */
enum { MOST_SCANS = 500 };

/* The `client_data` of a codec. */
typedef struct {
    struct jpeg_error_mgr errors;
    jmp_buf escape;
    thaw_error *err;
    bool accept_truncated;
} guard;

static _Noreturn void give_up(j_common_ptr codec, const char *cause) {
    guard *g = codec->client_data;
    (void)FAIL(g->err, THAW_ERROR_DATA, "the JPEG image is not valid: %s", cause);
    longjmp(g->escape, 1);
}

static void on_error(j_common_ptr codec) {
    char message[JMSG_LENGTH_MAX];
    if (codec->err->msg_code == JERR_OUT_OF_MEMORY)
        shortage_note_memory();
    codec->err->format_message(codec, message);
    give_up(codec, message);
}

/* To libjpeg an early end is only a warning, and the rest of the image is grey. */
static void on_message(j_common_ptr codec, int level) {
    (void)level;
    const guard *g = codec->client_data;
    if (codec->err->msg_code == JWRN_JPEG_EOF && !g->accept_truncated)
        give_up(codec, "it is cut short");
}

static void on_progress(j_common_ptr codec) {
    if (((j_decompress_ptr)codec)->input_scan_number > MOST_SCANS)
        give_up(codec, "it has too many scans");
}

static struct jpeg_error_mgr *start_guard(guard *g) {
    jpeg_std_error(&g->errors);
    g->errors.error_exit = on_error;
    g->errors.emit_message = on_message;
    return &g->errors;
}

/* Adobe's programs store the inks inverted. */
static void inks_to_light(JSAMPROW rgb, const JSAMPLE *cmyk, size_t width, bool inverted) {
    int flip = inverted ? 0 : 255;
    for (size_t x = 0; x < width; x++)
        for (size_t i = 0; i < 3; i++)
            rgb[3 * x + i] = (JSAMPLE)((cmyk[4 * x + i] ^ flip) * (cmyk[4 * x + 3] ^ flip) / 255);
}

static void read_rows(j_decompress_ptr jpeg, const image *out) {
    jpeg_start_decompress(jpeg);
    JSAMPARRAY inks = NULL;
    if (jpeg->out_color_space == JCS_CMYK)
        inks = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, 4 * jpeg->output_width, 1);
    for (size_t y = 0; y < out->height; y++) {
        JSAMPROW row = (JSAMPROW)out->samples + y * out->width * out->channels;
        jpeg_read_scanlines(jpeg, inks ? inks : &row, 1);
        if (inks)
            inks_to_light(row, inks[0], out->width, jpeg->saw_Adobe_marker);
    }
}

static thaw_status read_header(j_decompress_ptr jpeg, image *out, const decoding *how,
                               thaw_error *err) {
    jpeg_read_header(jpeg, TRUE);
    TRY(image_check_size(jpeg->image_height, jpeg->image_width, err));
    int channels = how->channels ? how->channels : jpeg->num_components < 3 ? 1 : 3;
    if (channels != 1 && channels != 3)
        return FAIL(err, THAW_ERROR_DATA, "a JPEG image has 1 or 3 channels, not %d", channels);
    bool inked = jpeg->jpeg_color_space == JCS_CMYK || jpeg->jpeg_color_space == JCS_YCCK;
    jpeg->out_color_space = channels == 1 ? JCS_GRAYSCALE : inked ? JCS_CMYK : JCS_RGB;
    jpeg->scale_num = 1;
    jpeg->scale_denom = (unsigned)how->shrink;
    jpeg->dct_method = how->accurate ? JDCT_ISLOW : JDCT_IFAST;
    jpeg->do_fancy_upsampling = how->smooth_chroma;
    jpeg_calc_output_dimensions(jpeg);
    *out = (image){jpeg->output_height, jpeg->output_width, (size_t)channels, false, out->samples};
    return THAW_OK;
}

typedef struct {
    guard guard;
    struct jpeg_decompress_struct jpeg;
    struct jpeg_progress_mgr progress;
} reader;

static thaw_status read_image(reader *r, image *out, const byte_string *bytes,
                              const decoding *how) {
    if (setjmp(r->guard.escape))
        return THAW_ERROR_DATA;
    jpeg_create_decompress(&r->jpeg);
    r->jpeg.progress = &r->progress;
    jpeg_mem_src(&r->jpeg, (const unsigned char *)bytes->data, bytes->size);
    TRY(read_header(&r->jpeg, out, how, r->guard.err));
    if (out->samples)
        read_rows(&r->jpeg, out);
    return THAW_OK;
}

thaw_status codec_read_jpeg(image *out, byte_string bytes, const decoding *how, thaw_error *err) {
    reader r = {.guard = {.err = err, .accept_truncated = how->accept_truncated},
                .progress = {.progress_monitor = on_progress}};
    r.jpeg.err = start_guard(&r.guard);
    r.jpeg.client_data = &r.guard;
    thaw_status status = read_image(&r, out, &bytes, how);
    jpeg_destroy_decompress(&r.jpeg);
    return status;
}

/* libjpeg's own destination in memory cannot be freed after a failure. */
typedef struct {
    struct jpeg_destination_mgr destination; /* First, so that the codec's pointer leads here. */
    guard guard;
    struct jpeg_compress_struct jpeg;
    buffer *out;
    JOCTET piece[4096];
} writer;

static void start_piece(j_compress_ptr jpeg) {
    writer *w = (writer *)jpeg->dest;
    w->destination.next_output_byte = w->piece;
    w->destination.free_in_buffer = sizeof w->piece;
}

static boolean put_full_piece(j_compress_ptr jpeg) {
    writer *w = (writer *)jpeg->dest;
    buffer_append(w->out, w->piece, sizeof w->piece);
    start_piece(jpeg);
    return TRUE;
}

static void put_last_piece(j_compress_ptr jpeg) {
    writer *w = (writer *)jpeg->dest;
    buffer_append(w->out, w->piece, sizeof w->piece - w->destination.free_in_buffer);
}

static void configure(j_compress_ptr jpeg, const image *from, const jpeg_settings *how) {
    jpeg->image_height = (JDIMENSION)from->height;
    jpeg->image_width = (JDIMENSION)from->width;
    jpeg->input_components = (int)from->channels;
    jpeg->in_color_space = from->channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, how->quality, TRUE);
    jpeg->optimize_coding = how->optimize;
    jpeg->density_unit = how->density_unit;
    jpeg->X_density = how->x_density;
    jpeg->Y_density = how->y_density;
    if (how->progressive)
        jpeg_simple_progression(jpeg);
    if (!how->subsample_chroma)
        jpeg->comp_info[0].h_samp_factor = jpeg->comp_info[0].v_samp_factor = 1;
}

static void write_xmp(j_compress_ptr jpeg, const char *xmp) {
    static const char label[] = "http://ns.adobe.com/xap/1.0/";
    size_t size = sizeof label + strlen(xmp);
    if (size > UINT16_MAX)
        give_up((j_common_ptr)jpeg, "its XMP metadata is too long");
    jpeg_write_m_header(jpeg, JPEG_APP0 + 1, (unsigned)size);
    for (size_t i = 0; i < size; i++)
        jpeg_write_m_byte(jpeg, i < sizeof label ? label[i] : xmp[i - sizeof label]);
}

static void write_rows(j_compress_ptr jpeg, const image *from) {
    for (size_t y = 0; y < from->height; y++) {
        JSAMPROW row = (JSAMPROW)from->samples + y * from->width * from->channels;
        jpeg_write_scanlines(jpeg, &row, 1);
    }
}

static thaw_status write_image(writer *w, const image *from, const jpeg_settings *how) {
    if (setjmp(w->guard.escape))
        return THAW_ERROR_DATA;
    jpeg_create_compress(&w->jpeg);
    w->jpeg.dest = &w->destination;
    configure(&w->jpeg, from, how);
    jpeg_start_compress(&w->jpeg, TRUE);
    if (how->xmp && how->xmp[0])
        write_xmp(&w->jpeg, how->xmp);
    write_rows(&w->jpeg, from);
    jpeg_finish_compress(&w->jpeg);
    return THAW_OK;
}

thaw_status codec_write_jpeg(buffer *out, const image *from, const jpeg_settings *how,
                             thaw_error *err) {
    writer w = {.destination = {.init_destination = start_piece,
                                .empty_output_buffer = put_full_piece,
                                .term_destination = put_last_piece},
                .guard = {.err = err},
                .out = out};
    w.jpeg.err = start_guard(&w.guard);
    w.jpeg.client_data = &w.guard;
    thaw_status status = write_image(&w, from, how);
    jpeg_destroy_compress(&w.jpeg);
    return status;
}
