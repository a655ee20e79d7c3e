/* Prints the lines of ops.txt: each op that a `.thaw` file may hold, and each of its attributes. */
#include <stdio.h>

#include "formats/thaw/layout.h"
#include "ops/registry.h"

int main(void) {
    for (size_t i = 0; op_at(i); i++) {
        const op_def *op = op_at(i);
        puts(op->name);
        for (const attr_spec *a = op->attrs; a < op->attrs + op_attr_count(op); a++)
            printf("%s.%s %s\n", op->name, a->name, native_attr_kinds.words[a->kind]);
    }
    return ferror(stdout);
}
