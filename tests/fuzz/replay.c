/* Takes libFuzzer's place in an ordinary build: gives the target each file that is named. */
#include <stdio.h>

#include "base/file.h"
#include "fuzz/harness.h"

int main(int count, char **paths) {
    EXPECT(count > 1);
    for (int i = 1; i < count; i++) {
        buffer input = {0};
        pack files;
        fprintf(stderr, "%s\n", paths[i]);
        EXPECT(file_read_all(&input, paths[i], 1 << 24, &fuzz_error) == THAW_OK);
        EXPECT(pack_parse(&files, (const uint8_t *)input.data, input.size));
        LLVMFuzzerTestOneInput((const uint8_t *)input.data, input.size);
        buffer_free(&input);
    }
    return 0;
}
