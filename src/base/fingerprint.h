/* Hashes whose values are part of models, and so can never change. */
#ifndef THAW_BASE_FINGERPRINT_H
#define THAW_BASE_FINGERPRINT_H

#include <stddef.h>
#include <stdint.h>

/* FarmHash's Fingerprint64. */
uint64_t fingerprint64(const char *bytes, size_t size);

/* SipHash-2-4. */
uint64_t siphash64(const uint64_t key[2], const char *bytes, size_t size);

#endif
