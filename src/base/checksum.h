/* Checksums and hashes. */
#ifndef THAW_BASE_CHECKSUM_H
#define THAW_BASE_CHECKSUM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For hash tables only. Pass an earlier result as `seed` to hash several pieces. */
uint64_t hash_bytes(uint64_t seed, const void *data, size_t size);

/* CRC-32C. Start from 0, and pass the result back in to go on. */
uint32_t crc32c(uint32_t crc, const void *data, size_t size);

/* Whether a file's CRC is that of its data. All readers ask here, so that tests/fuzz can link its
 * own answer in, and reach the code that a forged file reaches. */
bool crc_is_right(uint32_t stored, uint32_t computed);

/* TensorFlow stores a CRC in this form, so that the CRC of data that holds CRCs stays strong. */
static inline uint32_t crc32c_mask(uint32_t crc) {
    return ((crc >> 15) | (crc << 17)) + 0xa282ead8u;
}

static inline uint32_t crc32c_unmask(uint32_t masked) {
    uint32_t rotated = masked - 0xa282ead8u;
    return (rotated << 15) | (rotated >> 17);
}

enum { SHA256_HEX_SIZE = 65 };

typedef struct sha256 {
    uint32_t state[8];
    uint64_t size;
    uint8_t pending[64];
} sha256;

void sha256_start(sha256 *hash);
void sha256_add(sha256 *hash, const void *data, size_t size);
void sha256_finish(sha256 *hash, char hex[SHA256_HEX_SIZE]);

#endif
