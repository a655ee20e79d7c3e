#include "base/checksum.h"

#include <stdio.h>
#include <string.h>

#include "base/checked.h"
#include "base/system.h"

#if defined(__x86_64__)
#include <nmmintrin.h>
#endif

uint64_t hash_bytes(uint64_t seed, const void *data, size_t size) {
    const uint8_t *bytes = data;
    uint64_t hash = seed ^ 0xcbf29ce484222325u; /* FNV-1a, with its high bits folded down. */
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ bytes[i]) * 0x100000001b3u;
    return hash ^ (hash >> 32);
}

static uint32_t crc_bytes(uint32_t state, const uint8_t *bytes, size_t size) {
    static const uint32_t by_nibble[16] = {0x00000000, 0x105ec76f, 0x20bd8ede, 0x30e349b1,
                                           0x417b1dbc, 0x5125dad3, 0x61c69362, 0x7198540d,
                                           0x82f63b78, 0x92a8fc17, 0xa24bb5a6, 0xb21572c9,
                                           0xc38d26c4, 0xd3d3e1ab, 0xe330a81a, 0xf36e6f75};
    for (size_t i = 0; i < size; i++) {
        state ^= bytes[i];
        state = (state >> 4) ^ by_nibble[state & 15];
        state = (state >> 4) ^ by_nibble[state & 15];
    }
    return state;
}

/* Every weight of a checksummed model passes through here, so use the processor's instruction. */
#if defined(__x86_64__)
__attribute__((target("sse4.2")))
#endif
static uint32_t
crc_words(uint32_t state, const uint8_t *bytes, size_t words) {
    for (size_t i = 0; i < words; i++) {
        uint64_t word;
        memcpy(&word, bytes + 8 * i, 8);
#if defined(__x86_64__)
        state = (uint32_t)_mm_crc32_u64(state, word);
#elif defined(__aarch64__)
        __asm__(".arch_extension crc\n\tcrc32cx %w0, %w0, %x1" : "+r"(state) : "r"(word));
#else
        state = crc_bytes(state, (const uint8_t *)&word, 8);
#endif
    }
    return state;
}

uint32_t crc32c(uint32_t crc, const void *data, size_t size) {
    if (size == 0)
        return crc;
    const uint8_t *bytes = data;
    size_t words = system_has_crc32c() ? size / 8 : 0;
    uint32_t state = words > 0 ? crc_words(~crc, bytes, words) : ~crc;
    return ~crc_bytes(state, bytes + 8 * words, size - 8 * words);
}

bool crc_is_right(uint32_t stored, uint32_t computed) {
    return stored == computed;
}

static uint32_t rotate(uint32_t x, int bits) {
    return (x >> bits) | (x << (32 - bits));
}

static void sha256_schedule(uint32_t w[64], const uint8_t block[64]) {
    for (size_t i = 0; i < 16; i++) {
        const uint8_t *b = block + 4 * i;
        w[i] = (uint32_t)b[0] << 24 | (uint32_t)b[1] << 16 | (uint32_t)b[2] << 8 | b[3];
    }
    for (size_t i = 16; i < 64; i++) {
        uint32_t early = w[i - 15], late = w[i - 2];
        w[i] = w[i - 16] + (rotate(early, 7) ^ rotate(early, 18) ^ (early >> 3)) + w[i - 7] +
               (rotate(late, 17) ^ rotate(late, 19) ^ (late >> 10));
    }
}

static void sha256_block(uint32_t state[8], const uint8_t block[64]) {
    static const uint32_t round_constants[64] = {
        0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4,
        0xab1c5ed5, 0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe,
        0x9bdc06a7, 0xc19bf174, 0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f,
        0x4a7484aa, 0x5cb0a9dc, 0x76f988da, 0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7,
        0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967, 0x27b70a85, 0x2e1b2138, 0x4d2c6dfc,
        0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85, 0xa2bfe8a1, 0xa81a664b,
        0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070, 0x19a4c116,
        0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
        0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7,
        0xc67178f2};
    uint32_t w[64];
    sha256_schedule(w, block);
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
    uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
    for (size_t i = 0; i < 64; i++) {
        uint32_t first = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + ((e & f) ^ (~e & g)) +
                         round_constants[i] + w[i];
        uint32_t second =
            (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
        h = g, g = f, f = e, e = d + first;
        d = c, c = b, b = a, a = first + second;
    }
    const uint32_t worked[8] = {a, b, c, d, e, f, g, h};
    for (size_t i = 0; i < 8; i++)
        state[i] += worked[i];
}

void sha256_start(sha256 *hash) {
    *hash = (sha256){.state = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f,
                               0x9b05688c, 0x1f83d9ab, 0x5be0cd19}};
}

void sha256_add(sha256 *hash, const void *data, size_t size) {
    for (const uint8_t *bytes = data; size > 0;) {
        size_t held = hash->size % 64, taken = size_min(64 - held, size);
        memcpy(hash->pending + held, bytes, taken);
        if (held + taken == 64)
            sha256_block(hash->state, hash->pending);
        hash->size += taken;
        bytes += taken;
        size -= taken;
    }
}

void sha256_finish(sha256 *hash, char hex[SHA256_HEX_SIZE]) {
    static const uint8_t padding[64] = {0x80};
    uint64_t bits = __builtin_bswap64(hash->size * 8);
    sha256_add(hash, padding, 1 + (119 - hash->size % 64) % 64);
    sha256_add(hash, &bits, sizeof bits);
    for (size_t i = 0; i < 8; i++)
        snprintf(hex + 8 * i, 9, "%08x", hash->state[i]);
}
