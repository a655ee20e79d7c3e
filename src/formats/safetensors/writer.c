#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/checksum.h"
#include "formats/safetensors/safetensors.h"

enum { ALIGNMENT = 64 };

/* The alignment that the tensor keeps for those after it. */
static size_t kept_alignment(const weight *w) {
    return weight_bytes(w) % ALIGNMENT == 0 ? ALIGNMENT : dtype_size(w->dtype);
}

static int compare_alignments(const void *left, const void *right) {
    const weight *a = left, *b = right;
    if (kept_alignment(a) != kept_alignment(b))
        return kept_alignment(a) > kept_alignment(b) ? -1 : 1;
    return strcmp(a->name, b->name);
}

void safetensors_arrange(weight *tensors, size_t count) {
    if (count > 0)
        qsort(tensors, count, sizeof *tensors, compare_alignments);
}

static void put_entry(buffer *header, const weight *w, uint64_t start) {
    buffer_puts(header, ",");
    json_put_text(header, w->name);
    buffer_printf(header, ":{\"dtype\":\"%s\",\"shape\":[", safetensors_dtype_name(w->dtype));
    for (int axis = 0; axis < w->shape.rank; axis++)
        buffer_printf(header, "%s%" PRId64, axis ? "," : "", w->shape.dims[axis]);
    buffer_printf(header, "],\"data_offsets\":[%" PRIu64 ",%" PRIu64 "]}", start,
                  start + weight_bytes(w));
}

static thaw_status write_sized(output_file *out, const buffer *header, thaw_error *err) {
    uint64_t size = header->size;
    if (header->failed)
        return FAIL_MEMORY(err);
    if (size > SAFETENSORS_MAX_HEADER)
        return FAIL(err, THAW_ERROR_UNSUPPORTED, "too many tensors for one safetensors file");
    TRY(output_file_write(out, &size, sizeof size, err));
    return output_file_write(out, header->data, header->size, err);
}

thaw_status safetensors_write_header(output_file *out, const char *key, const char *text,
                                     const weight *tensors, size_t count, thaw_error *err) {
    buffer header = {0};
    buffer_puts(&header, "{\"" SAFETENSORS_METADATA "\":{");
    json_put_text(&header, key);
    buffer_puts(&header, ":");
    json_put_text(&header, text);
    buffer_puts(&header, "}");
    uint64_t start = 0;
    for (size_t i = 0; i < count; i++) {
        put_entry(&header, &tensors[i], start);
        start += weight_bytes(&tensors[i]);
    }
    buffer_puts(&header, "}");
    size_t end = SAFETENSORS_HEADER_START + header.size;
    buffer_printf(&header, "%*s", (int)(size_round_up(end, ALIGNMENT) - end), "");
    thaw_status status = write_sized(out, &header, err);
    buffer_free(&header);
    return status;
}

typedef struct tensor_copy {
    output_file *out;
    size_t element_size;
    uint32_t checksum;
} tensor_copy;

static thaw_status copy_piece(void *context, const void *elements, size_t first, size_t count,
                              thaw_error *err) {
    (void)first;
    tensor_copy *copy = context;
    copy->checksum = crc32c(copy->checksum, elements, count * copy->element_size);
    return output_file_write(copy->out, elements, count * copy->element_size, err);
}

thaw_status safetensors_write_tensor(uint32_t *checksum, output_file *out, const weight *w,
                                     thaw_error *err) {
    tensor_copy copy = {.out = out, .element_size = dtype_size(w->dtype)};
    TRY(weight_stream(w, w->dtype, 1, copy_piece, &copy, err));
    *checksum = copy.checksum;
    return THAW_OK;
}
