/* Between the bytes of an image file and a tensor [height, width, channels]. */
#include <string.h>

#include "ops/codecs/codecs.h"
#include "ops/operands.h"

static bool starts_with(byte_string bytes, const char *magic) {
    return bytes.size >= strlen(magic) && memcmp(bytes.data, magic, strlen(magic)) == 0;
}

static bool is_png(byte_string bytes) {
    return starts_with(bytes, "\x89PNG");
}

static thaw_status read_image(image *out, byte_string bytes, const attr *attrs, thaw_error *err) {
    decoding how = {.channels = (int)attrs[DECODE_CHANNELS].i,
                    .keep_wide = attrs[DECODE_TYPE].type->dtype != THAW_UINT8,
                    .shrink = (int)attrs[DECODE_SHRINK].i,
                    .accurate = attrs[DECODE_ACCURATE].i,
                    .smooth_chroma = attrs[DECODE_SMOOTH_CHROMA].i,
                    .accept_truncated = attrs[DECODE_ACCEPT_TRUNCATED].i};
    if (is_png(bytes))
        return codec_read_png(out, bytes, &how, err);
    if (starts_with(bytes, "\xff\xd8\xff"))
        return codec_read_jpeg(out, bytes, &how, err);
    if (starts_with(bytes, "GIF8") || starts_with(bytes, "BM"))
        return FAIL(err, THAW_ERROR_UNSUPPORTED, "the image is a %s file; save it as PNG or JPEG",
                    starts_with(bytes, "BM") ? "BMP" : "GIF");
    return FAIL(err, THAW_ERROR_DATA, "the %zu bytes given are neither a PNG nor a JPEG image",
                bytes.size);
}

/* The sizes are in the file's header, so a run reads that twice. */
static thaw_status infer_decode(const op_typing *t) {
    int64_t channels = t->attrs[DECODE_CHANNELS].i, shrink = t->attrs[DECODE_SHRINK].i;
    thaw_dtype dtype = t->attrs[DECODE_TYPE].type->dtype;
    if (channels < 0 || channels > 4 || (shrink != 1 && shrink != 2 && shrink != 4 && shrink != 8))
        return FAIL(t->err, THAW_ERROR_MODEL,
                    "decode_image gives at most 4 channels, and shrinks by 1, 2, 4 or 8");
    if (dtype != THAW_UINT8 && dtype != THAW_UINT16 && dtype != THAW_FLOAT32)
        return refuse_dtype(t, dtype);
    TRY(expect_dtype(t, 0, THAW_STRING));
    TRY(expect_single(t, 0));
    t->out->dtype = dtype;
    set_unknown_sizes(t->out, 3);
    t->out->dims[2] = channels > 0 ? dim_of(channels) : dim_unknown();
    const byte_string *bytes = t->in[0]->data;
    if (!bytes)
        return THAW_OK;
    image found = {0};
    TRY(read_image(&found, *bytes, t->attrs, t->err));
    shape sizes = {3, {(int64_t)found.height, (int64_t)found.width, (int64_t)found.channels}};
    *t->out = type_of_shape(dtype, &sizes);
    return THAW_OK;
}

/* To 16 bits, a PNG's samples are stretched and a JPEG's shifted, as in TensorFlow. */
static void widen(const tensor *out, const image *from, bool stretch) {
    size_t count = tensor_count(out);
    dtype_convert(out->data, out->dtype, from->samples, from->wide ? THAW_UINT16 : THAW_UINT8,
                  count);
    float scale = 1.0f / (from->wide ? (float)UINT16_MAX : (float)UINT8_MAX);
    for (size_t i = 0; out->dtype == THAW_FLOAT32 && i < count; i++)
        ((float *)out->data)[i] *= scale;
    uint16_t factor = stretch ? 257 : 256;
    for (size_t i = 0; out->dtype == THAW_UINT16 && !from->wide && i < count; i++)
        ((uint16_t *)out->data)[i] *= factor;
}

static thaw_status eval_decode(const op_call *c) {
    const byte_string *bytes = c->in[0]->data;
    bool direct = c->out->dtype == THAW_UINT8;
    image found = {.samples = direct ? c->out->data
                                     : op_scratch(c, tensor_count(c->out) * sizeof(uint16_t))};
    if (!found.samples)
        return THAW_ERROR_MEMORY;
    TRY(read_image(&found, *bytes, c->attrs, c->err));
    if (!direct)
        widen(c->out, &found, is_png(*bytes));
    return THAW_OK;
}

const op_def op_decode_image = {.name = "decode_image",
                                .min_inputs = 1,
                                .max_inputs = 1,
                                .attrs = {{"channels", ATTR_INT},
                                          {"type", ATTR_TYPE},
                                          {"shrink", ATTR_INT},
                                          {"accurate", ATTR_INT},
                                          {"smooth_chroma", ATTR_INT},
                                          {"accept_truncated", ATTR_INT}},
                                .flags = OP_TAKES_UNRANKED,
                                .infer = infer_decode,
                                .eval = eval_decode};

static bool lies_outside(dim number, int64_t least, int64_t most) {
    return dim_is_number(number) && (number.factor < least || number.factor > most);
}

/* The second input of both is how hard to compress. */
static thaw_status infer_encode(const op_typing *t) {
    const tensor_type *x = t->in[0];
    bool png = t->node->op == &op_encode_png;
    t->out->dtype = THAW_STRING;
    if (x->dtype != THAW_UINT16 || !png)
        TRY(expect_dtype(t, 0, THAW_UINT8));
    TRY(expect_rank(t, 0, 3, THAW_MAX_RANK));
    TRY(expect_integers(t, 1));
    TRY(expect_single(t, 1));
    if (lies_outside(type_element(t->in[1], 0), png ? -1 : 0, png ? 9 : 100))
        return MISFIT(t, "%s",
                      png ? "a PNG's compression is from -1 to 9"
                          : "a JPEG's quality is from 0 to 100");
    if (x->rank == RANK_UNKNOWN)
        return THAW_OK;
    dim channels = type_width(x);
    if (lies_outside(channels, 1, png ? 4 : 3) || (!png && dim_is(channels, 2)) ||
        dim_is(type_span(x, x->rank - 3, x->rank), 0))
        return MISFIT(t, "%s cannot make an image from the shape %s", t->node->op->name,
                      type_text(x).text);
    type_copy_shape(t->out, x);
    t->out->rank -= 3;
    return THAW_OK;
}

static thaw_status write_image(buffer *bytes, const op_call *c, const image *from) {
    int level = (int)int_at(c->in[1], 0);
    TRY(image_check_size(from->height, from->width, c->err));
    if (c->node->op == &op_encode_png)
        return codec_write_png(bytes, from, level, c->err);
    jpeg_settings how = {.quality = level,
                         .progressive = c->attrs[JPEG_PROGRESSIVE].i,
                         .optimize = c->attrs[JPEG_OPTIMIZE].i,
                         .subsample_chroma = c->attrs[JPEG_SUBSAMPLE_CHROMA].i,
                         .density_unit = c->attrs[JPEG_PER_CENTIMETRE].i ? 2 : 1,
                         .x_density = (uint16_t)c->attrs[JPEG_X_DENSITY].i,
                         .y_density = (uint16_t)c->attrs[JPEG_Y_DENSITY].i,
                         .xmp = c->attrs[JPEG_XMP].text};
    return codec_write_jpeg(bytes, from, &how, c->err);
}

static thaw_status keep_file(byte_string *out, const op_call *c, const buffer *bytes) {
    if (bytes->failed)
        return FAIL_MEMORY(c->err);
    *out = (byte_string){arena_copy(&c->workspace->strings, bytes->data, bytes->size), bytes->size};
    return out->data ? THAW_OK : arena_fail(&c->workspace->strings, c->err);
}

static thaw_status eval_encode(const op_call *c) {
    const tensor *x = c->in[0];
    const int64_t *sizes = x->shape.dims + x->shape.rank - 3;
    size_t count = tensor_count(c->out);
    for (size_t i = 0; i < count; i++) {
        image from = {(size_t)sizes[0], (size_t)sizes[1], (size_t)sizes[2], x->dtype == THAW_UINT16,
                      (char *)x->data + i * (tensor_bytes(x) / count)};
        buffer bytes = {0};
        thaw_status status = write_image(&bytes, c, &from);
        if (status == THAW_OK)
            status = keep_file((byte_string *)c->out->data + i, c, &bytes);
        buffer_free(&bytes);
        TRY(status);
    }
    return THAW_OK;
}

const op_def op_encode_png = {.name = "encode_png",
                              .min_inputs = 2,
                              .max_inputs = 2,
                              .flags = OP_TAKES_UNRANKED,
                              .infer = infer_encode,
                              .eval = eval_encode};

const op_def op_encode_jpeg = {.name = "encode_jpeg",
                               .min_inputs = 2,
                               .max_inputs = 2,
                               .attrs = {{"progressive", ATTR_INT},
                                         {"optimize", ATTR_INT},
                                         {"subsample_chroma", ATTR_INT},
                                         {"per_centimetre", ATTR_INT},
                                         {"x_density", ATTR_INT},
                                         {"y_density", ATTR_INT},
                                         {"xmp", ATTR_TEXT}},
                               .flags = OP_TAKES_UNRANKED,
                               .infer = infer_encode,
                               .eval = eval_encode};
