#include "base/fingerprint.h"

#include <string.h>

static const uint64_t K0 = 0xc3a5c85c97cb3127, K1 = 0xb492b66fbe98f273, K2 = 0x9ae16a3b2f90404f;

static uint64_t load(const char *bytes, size_t size) {
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    return word;
}

static uint64_t word_at(const char *bytes) {
    return load(bytes, 8);
}

static uint64_t turn_right(uint64_t x, int bits) {
    return x >> bits | x << (64 - bits);
}

static uint64_t fold(uint64_t x) {
    return x ^ x >> 47;
}

static uint64_t mix(uint64_t u, uint64_t v, uint64_t factor) {
    return fold((v ^ fold((u ^ v) * factor)) * factor) * factor;
}

static uint64_t up_to_16(const char *s, size_t size, uint64_t factor) {
    if (size >= 8) {
        uint64_t a = word_at(s) + K2, b = word_at(s + size - 8);
        return mix(turn_right(b, 37) * factor + a, (turn_right(a, 25) + b) * factor, factor);
    }
    if (size >= 4)
        return mix(size + (load(s, 4) << 3), load(s + size - 4, 4), factor);
    if (size == 0)
        return K2;
    uint64_t y = load(s, 1) + (load(s + size / 2, 1) << 8), z = size + (load(s + size - 1, 1) << 2);
    return fold(y * K2 ^ z * K0) * K2;
}

static uint64_t up_to_64(const char *s, size_t size, uint64_t factor) {
    const char *end = s + size;
    uint64_t a = word_at(s) * (size <= 32 ? K1 : K2), b = word_at(s + 8);
    uint64_t c = word_at(end - 8) * factor;
    uint64_t y = turn_right(a + b, 43) + turn_right(c, 30) + word_at(end - 16) * K2;
    uint64_t z = mix(y, a + turn_right(b + K2, 18) + c, factor);
    if (size <= 32)
        return z;
    uint64_t e = word_at(s + 16) * factor, f = word_at(s + 24);
    uint64_t g = (y + word_at(end - 32)) * factor, h = (z + word_at(end - 24)) * factor;
    return mix(turn_right(e + f, 43) + turn_right(g, 30) + h, e + turn_right(f + a, 18) + g,
               factor);
}

static void absorb_32(uint64_t pair[2], const char *s, uint64_t a, uint64_t b) {
    uint64_t first = a + word_at(s), sum = first + word_at(s + 8) + word_at(s + 16);
    pair[0] = sum + word_at(s + 24);
    pair[1] = turn_right(b + first + word_at(s + 24), 21) + turn_right(sum, 44) + first;
}

typedef struct {
    uint64_t x, y, z, v[2], w[2];
} farm_state;

static void absorb_64(farm_state *h, const char *s, uint64_t factor, uint64_t weight) {
    uint64_t x = turn_right(h->x + h->y + h->v[0] + word_at(s + 8), 37) * factor ^ h->w[1] * weight;
    h->y = turn_right(h->y + h->v[1] + word_at(s + 48), 42) * factor + h->v[0] * weight +
           word_at(s + 40);
    h->x = turn_right(h->z + h->w[0], 33) * factor;
    h->z = x;
    absorb_32(h->v, s, h->v[1] * factor, x + h->w[0]);
    absorb_32(h->w, s + 32, h->x + h->w[1], h->y + word_at(s + 16));
}

uint64_t fingerprint64(const char *bytes, size_t size) {
    if (size <= 64)
        return (size <= 16 ? up_to_16 : up_to_64)(bytes, size, K2 + 2 * size);
    const uint64_t seed = 81;
    farm_state h = {.x = seed * K2 + word_at(bytes), .y = seed * K1 + 113};
    h.z = fold(h.y * K2 + 113) * K2;
    for (size_t at = 0; at + 64 < size; at += 64)
        absorb_64(&h, bytes + at, K1, 1);
    uint64_t factor = K1 + ((h.z & 0xff) << 1);
    h.w[0] += (size - 1) % 64;
    h.v[0] += h.w[0];
    h.w[0] += h.v[0];
    absorb_64(&h, bytes + size - 64, factor, 9);
    return mix(mix(h.v[0], h.w[0], factor) + fold(h.y) * K0 + h.z,
               mix(h.v[1], h.w[1], factor) + h.x, factor);
}

static void sip_rounds(uint64_t v[4], int rounds) {
    while (rounds-- > 0) {
        v[0] += v[1];
        v[2] += v[3];
        v[1] = turn_right(v[1], 64 - 13) ^ v[0];
        v[3] = turn_right(v[3], 64 - 16) ^ v[2];
        v[0] = turn_right(v[0], 32) + v[3];
        v[2] += v[1];
        v[1] = turn_right(v[1], 64 - 17) ^ v[2];
        v[3] = turn_right(v[3], 64 - 21) ^ v[0];
        v[2] = turn_right(v[2], 32);
    }
}

uint64_t siphash64(const uint64_t key[2], const char *bytes, size_t size) {
    uint64_t v[4] = {key[0] ^ 0x736f6d6570736575, key[1] ^ 0x646f72616e646f6d,
                     key[0] ^ 0x6c7967656e657261, key[1] ^ 0x7465646279746573};
    for (size_t at = 0; at <= size; at += 8) {
        uint64_t word = at + 8 <= size ? word_at(bytes + at)
                                       : load(bytes + at, size - at) | (uint64_t)size << 56;
        v[3] ^= word;
        sip_rounds(v, 2);
        v[0] ^= word;
    }
    v[2] ^= 0xff;
    sip_rounds(v, 4);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}
