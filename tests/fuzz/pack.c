#define _GNU_SOURCE /* For memmem(). */
#include "fuzz/pack.h"

#include <string.h>

#include "store/hub_name.h"

#define MARK "\n@@@ "

bool pack_parse(pack *out, const uint8_t *data, size_t size) {
    const char *end = (const char *)data + size, *mark = memmem(data, size, MARK, strlen(MARK));
    for (out->count = 0; mark && out->count < PACK_MAX_FILES; out->count++) {
        packed_file *f = &out->files[out->count];
        const char *name = mark + strlen(MARK),
                   *name_end = memchr(name, '\n', (size_t)(end - name));
        if (!name_end || (size_t)(name_end - name) >= sizeof f->name)
            return false;
        *f = (packed_file){.bytes = name_end + 1};
        memcpy(f->name, name, (size_t)(name_end - name));
        if (!hub_is_plain_path(f->name))
            return false;
        mark = memmem(f->bytes, (size_t)(end - f->bytes), MARK, strlen(MARK));
        f->size = (size_t)((mark ? mark : end) - f->bytes);
    }
    return out->count > 0;
}

const packed_file *pack_find(const pack *p, const char *name) {
    for (size_t i = 0; i < p->count; i++)
        if (strcmp(p->files[i].name, name) == 0)
            return &p->files[i];
    return NULL;
}
