#include "base/file_copy.h"

#include "base/checked.h"

thaw_status file_copy(output_set *set, const file *from, const char *to, thaw_error *err) {
    output_file *copy;
    TRY(output_set_open(&copy, set, to, err));
    char piece[64 * 1024];
    for (size_t done = 0, size; done < from->size; done += size) {
        size = size_min(from->size - done, sizeof piece);
        TRY(file_read(from, done, piece, size, err));
        TRY(output_file_write(copy, piece, size, err));
    }
    return THAW_OK;
}
