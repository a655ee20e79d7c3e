/* Published vectors: RFC 3720 (B.4) for CRC-32C, and NIST's examples for SHA-256. */
#include "base/checksum.h"

#include <string.h>

#include "support/support.h"

TEST(crc32c_gives_the_published_values) {
    uint8_t zeros[32] = {0}, ones[32], rising[32], falling[32];
    for (uint8_t i = 0; i < 32; i++) {
        ones[i] = 0xff;
        rising[i] = i;
        falling[i] = 31 - i;
    }
    assert_int_equal(crc32c(0, zeros, 32), 0x8a9136aa);
    assert_int_equal(crc32c(0, ones, 32), 0x62a8ab43);
    assert_int_equal(crc32c(0, rising, 32), 0x46dd794e);
    assert_int_equal(crc32c(0, falling, 32), 0x113fdb5c);
    assert_int_equal(crc32c(0, "123456789", 9), 0xe3069283);
    assert_int_equal(crc32c(0, NULL, 0), 0);
}

static uint32_t crc_bit_by_bit(const uint8_t *bytes, size_t size) {
    uint32_t state = ~0u;
    for (size_t i = 0; i < 8 * size; i++)
        state = (state >> 1) ^ ((state ^ ((uint32_t)bytes[i / 8] >> i % 8)) & 1 ? 0x82f63b78 : 0);
    return ~state;
}

TEST(crc32c_goes_on_from_any_split) {
    uint8_t bytes[100];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)random_below(&seed, 256);
    for (size_t split = 0; split <= sizeof bytes; split++) {
        uint32_t start = crc32c(0, bytes, split);
        assert_int_equal(start, crc_bit_by_bit(bytes, split));
        assert_int_equal(crc32c(start, bytes + split, sizeof bytes - split),
                         crc_bit_by_bit(bytes, sizeof bytes));
    }
}

static void assert_sha256(const char *piece, size_t repeats, const char *wanted) {
    sha256 hash;
    char hex[SHA256_HEX_SIZE];
    sha256_start(&hash);
    for (size_t i = 0; i < repeats; i++)
        sha256_add(&hash, piece, strlen(piece));
    sha256_finish(&hash, hex);
    assert_string_equal(hex, wanted);
}

TEST(sha256_gives_the_published_values) {
    assert_sha256("", 1, "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
    assert_sha256("abc", 1, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_sha256("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq", 1,
                  "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
    assert_sha256("aaaaaaaaaa", 100 * 1000,
                  "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
}

/* From sha256sum. */
TEST(sha256_pads_at_the_edges_of_a_block) {
    assert_sha256("a", 55, "9f4390f8d30c2dd92ec9f095b65e2b9ae9b0a925a5258e241c9f1e910f734318");
    assert_sha256("a", 63, "7d3e74a05d7db15bce4ad9ec0658ea98e3f06eeecf16b4c6fff2da457ddc2f34");
    assert_sha256("a", 64, "ffe054fe7ae0cb6dc65c3af9b61d5209f439851db43d0ba5997337df154668eb");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(crc32c_gives_the_published_values),
        cmocka_unit_test(crc32c_goes_on_from_any_split),
        cmocka_unit_test(sha256_gives_the_published_values),
        cmocka_unit_test(sha256_pads_at_the_edges_of_a_block),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
