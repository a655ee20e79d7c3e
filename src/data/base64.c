#include "data/base64.h"

#include <string.h>

#include "base/checked.h"

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(buffer *out, const char *bytes, size_t size) {
    for (size_t at = 0; at < size; at += 3) {
        unsigned char in[3] = {0};
        size_t taken = size_min(3, size - at);
        memcpy(in, bytes + at, taken);
        uint32_t bits = (uint32_t)(in[0] << 16 | in[1] << 8 | in[2]);
        char group[] = "====";
        for (size_t i = 0; i <= taken; i++)
            group[i] = alphabet[bits >> (18 - 6 * i) & 63];
        buffer_append(out, group, 4);
    }
}

bool base64_decode(buffer *out, const char *text, size_t size) {
    while (size > 0 && (text[size - 1] == '=' || text[size - 1] == '\n'))
        size--;
    uint32_t bits = 0;
    int held = 0;
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '\n')
            continue; /* As base64(1) wraps it. */
        int letter = text[i] == '-' ? '+' : text[i] == '_' ? '/' : text[i];
        const char *digit = letter ? strchr(alphabet, letter) : NULL;
        if (!digit)
            return false;
        bits = bits << 6 | (uint32_t)(digit - alphabet);
        held += 6;
        if (held >= 8) {
            held -= 8;
            buffer_append(out, &(unsigned char){(unsigned char)(bits >> held)}, 1);
        }
    }
    return held < 6;
}
