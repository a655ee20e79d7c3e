/* What a build without THAW_IMAGES has in place of the codecs. */
#include "ops/codecs/codecs.h"

static thaw_status refuse(thaw_error *err) {
    return FAIL(err, THAW_ERROR_UNSUPPORTED,
                "this thaw was built without PNG and JPEG; build it with -DTHAW_IMAGES=ON");
}

thaw_status codec_read_png(image *out, byte_string bytes, const decoding *how, thaw_error *err) {
    (void)out, (void)bytes, (void)how;
    return refuse(err);
}

thaw_status codec_read_jpeg(image *out, byte_string bytes, const decoding *how, thaw_error *err) {
    (void)out, (void)bytes, (void)how;
    return refuse(err);
}

thaw_status codec_write_png(buffer *out, const image *from, int compression, thaw_error *err) {
    (void)out, (void)from, (void)compression;
    return refuse(err);
}

thaw_status codec_write_jpeg(buffer *out, const image *from, const jpeg_settings *how,
                             thaw_error *err) {
    (void)out, (void)from, (void)how;
    return refuse(err);
}
