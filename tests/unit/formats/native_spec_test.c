/* Files spelt out from docs/file-format.md, without thaw's writer. They pin version 1, which must
 * open for ever, and carry unsound graphs under sound checksums. */
#include <stdio.h>
#include <string.h>

#include "base/checksum.h"
#include "formats/thaw/native.h"
#include "ops/ops.h"
#include "support/support.h"

/* clang-format off */
#define SOURCE "source\0by hand\0"
#define TENSOR "tensor\0" "\1w\0" "weight\0" "w\0" "\0"
#define INPUT "node\0" "\0" "input\0" "\0" "\1type\0type\0float32\0\3\0\3" "\1\1x\0"
#define CONSTANT "node\0" "\0" "constant\0" "\0" "\2weight\0tensor\0\0" "type\0type\0float32\0\2\3" "\1\0"
#define START SOURCE TENSOR INPUT CONSTANT
#define NORM(inputs, attrs) "node\0" "\1norm\0" "layer_norm\0" inputs attrs "\1\1y\0"
#define EPSILON "epsilon\0float\0\0\0\0\0\0\0\xe0\x3f"

static const char sound[] =
    START NORM("\3\1\0\2", "\1" EPSILON)
    "literal\0" "\1s\0" "metadata\0" "string\0\1" "\2hi"
    "literal\0" "\0" "weight\0" "int8\0\2\3" "\1\2"
    "signature\0" "\1main\0" "\1in\0\1" "\1out\0\3"
    "declared\0" "rank\0" "\0" "\1norm:0\0float32\0\2\5"
    "task\0embed\0" "pooling\0cls\0" "scores\0final\0" "max_tokens\0\x80\4"
    "role\0ids\0in\0" "labels\0\2no\0yes\0";

#define CASE(records, status, words) {(records), sizeof(records) - 1, (status), (words)}

static const struct {
    const char *records;
    size_t size;
    thaw_status status;
    const char *words;
} unsound[] = {
    CASE(START "novelty\0", THAW_ERROR_UNSUPPORTED, "the record \"novelty\""),
    CASE(START "node\0\0warp\0\0\0\1\0", THAW_ERROR_UNSUPPORTED, "the op \"warp\""),
    CASE(START "node\0\0sizes\0\0\0\1\0", THAW_ERROR_UNSUPPORTED, "the op \"sizes\""),
    CASE(START NORM("\1\1", "\1axis\0int\0\1\0\0\0\0\0\0\0"), THAW_ERROR_UNSUPPORTED,
         "node \"norm\": thaw " THAW_VERSION " does not know the attribute \"axis\""),
    CASE(START NORM("\1\1", "\1epsilon\0floats\0"), THAW_ERROR_UNSUPPORTED, "\"floats\""),
    CASE(START "task\0translate\0", THAW_ERROR_UNSUPPORTED, "the task \"translate\""),
    CASE(START "literal\0\0weight\0int4\0\1", THAW_ERROR_UNSUPPORTED, "\"int4\""),
    CASE(SOURCE, THAW_ERROR_UNSUPPORTED, "what tensor \"w\" is for"),
    CASE(START NORM("\1\1", "\2" EPSILON EPSILON), THAW_ERROR_MODEL, "repeated"),
    CASE(START NORM("\1\1", "\1epsilon\0text\0a\0"), THAW_ERROR_MODEL, "wrong kind"),
    CASE(START NORM("\1\3", "\0"), THAW_ERROR_MODEL, "out of range"),
    CASE(START NORM("\1\0", "\0"), THAW_ERROR_MODEL, "wrong number of inputs"),
    CASE(START NORM("\2\1\1", "\0"), THAW_ERROR_MODEL, "node \"norm\""),
    CASE(START "subgraph\0", THAW_ERROR_MODEL, "does not end"),
    CASE(START "end\0\0", THAW_ERROR_MODEL, "did not start"),
    CASE(START "subgraph\0" "end\0\1\1", THAW_ERROR_MODEL, "out of range"),
    CASE(START "node\0\0if\0\1\1\1then\0graph\0\1\0", THAW_ERROR_MODEL, "no earlier record"),
    CASE(START INPUT, THAW_ERROR_MODEL, "used twice"),
    CASE(START TENSOR, THAW_ERROR_MODEL, "claimed twice"),
    CASE(SOURCE CONSTANT TENSOR, THAW_ERROR_MODEL, "no earlier record"),
    CASE(START "node\0\0opaque\0\0\2op\0text\0X\0outputs\0int\0\0\0\1\0\0\0\0\0\1\0",
         THAW_ERROR_MODEL, "wrong number of outputs"),
    CASE(START "literal\0\0weight\0string\0\2\xff\xff\xff\xff\x7f", THAW_ERROR_MODEL, "cut short"),
    CASE(START "signature\0\0\1in\0\0\0", THAW_ERROR_MODEL, "names no tensor"),
    CASE(START "declared\0rank\0", THAW_ERROR_MODEL, "follows no signature"),
};
/* clang-format on */

static uint32_t seal_with(uint32_t seal, const char *name, const char *dtype, uint64_t size,
                          uint32_t checksum) {
    seal = crc32c(seal, name, strlen(name) + 1);
    seal = crc32c(seal, dtype, strlen(dtype) + 1);
    seal = crc32c(seal, "\1", 1);
    seal = crc32c(seal, &size, sizeof size);
    return crc32c(seal, &checksum, sizeof checksum);
}

/* In another order than thaw's own, with no padding, and with the metadata last. */
static const char *make_file(const char *records, size_t size) {
    static const float w[] = {1.5f, -2.0f};
    uint32_t sums[] = {crc32c(0, records, size), crc32c(0, w, sizeof w), 0};
    sums[2] =
        seal_with(seal_with(0, "__thaw__/graph", "U8", size, sums[0]), "w", "F32", 2, sums[1]);
    buffer bytes = {0};
    buffer_printf(
        &bytes,
        "12345678{\"w\":{\"dtype\":\"F32\",\"shape\":[2],\"data_offsets\":[12,20]},"
        "\"__thaw__/checksums\":{\"dtype\":\"U8\",\"shape\":[12],\"data_offsets\":[0,12]},"
        "\"__thaw__/graph\":{\"dtype\":\"U8\",\"shape\":[%zu],\"data_offsets\":[20,%zu]},"
        "\"__metadata__\":{\"thaw_format\":\"1\"}}",
        size, 20 + size);
    memcpy(bytes.data, &(uint64_t){bytes.size - 8}, 8);
    buffer_append(&bytes, sums, sizeof sums);
    buffer_append(&bytes, w, sizeof w);
    buffer_append(&bytes, records, size);
    remove(scratch_path("spelt.thaw")); /* Rewriting a file makes ext4 wait for the disk. */
    const char *path = scratch_file("spelt.thaw", bytes.data, bytes.size);
    buffer_free(&bytes);
    return path;
}

static thaw_status open_records(thaw_model **out, const char *records, size_t size) {
    assert_ok(model_create(out, "spelt", 0, &test_error));
    return native_import(*out, make_file(records, size), &(import_options){0}, &test_error);
}

static thaw_status try_records(const char *records, size_t size) {
    thaw_model *m;
    thaw_status status = open_records(&m, records, size);
    model_release(m);
    return status;
}

TEST(opens_version_1) {
    thaw_model *m;
    assert_ok(open_records(&m, sound, sizeof sound - 1));
    assert_true(native_is_file(scratch_path("spelt.thaw")));
    const value *y = model_signature(m)->outputs.items[0].value;
    assert_ptr_equal(y, graph_find(&m->graph, "y"));
    const declaration *said = model_signature(m)->outputs.items[0].declared;
    assert_string_equal(model_signature(m)->method, "rank");
    assert_null(model_signature(m)->inputs.items[0].declared);
    assert_string_equal(said->tensor_name, "norm:0");
    assert_string_equal(type_text(&said->type).text, "[4]");
    assert_string_equal(type_text(&y->type).text, "[?, 2]");
    assert_true(value_is(y, &op_layer_norm) && y->producer->attrs[NORM_EPSILON].f == 0.5);
    assert_null(value_input(y, NORM_GAMMA));
    float beta[2];
    const weight *w = value_input(y, NORM_BETA)->producer->attrs[CONSTANT_WEIGHT].weight;
    assert_ok(weight_load(w, THAW_FLOAT32, beta, &test_error));
    assert_true(beta[0] == 1.5f && beta[1] == -2.0f);
    assert_int_equal(m->weights.items[1]->role, ROLE_METADATA);
    assert_memory_equal(((const byte_string *)m->weights.items[1]->data)->data, "hi", 2);
    assert_true(m->text.task == THAW_TASK_EMBED && m->text.pooling == THAW_POOLING_CLS);
    assert_true(m->text.scores == SCORES_FINAL && m->text.max_tokens == 512);
    assert_string_equal(m->text.roles[INPUT_IDS], "in");
    assert_string_equal(m->text.labels.names[1], "yes");
    model_release(m);
}

TEST(refuses_the_unknown_and_the_unsound) {
    for (size_t i = 0; i < COUNT_OF(unsound); i++)
        assert_fails(try_records(unsound[i].records, unsound[i].size), unsound[i].status,
                     unsound[i].words);
}

/* A changed graph may still be a graph. Any other outcome must be an error that names the file. */
TEST(survives_any_records) {
    uint64_t seed = 3;
    for (size_t round = 0; round < 3000; round++) {
        char records[sizeof sound];
        memcpy(records, sound, sizeof sound);
        size_t size = round < sizeof sound ? round : sizeof sound - 1;
        if (round >= sizeof sound)
            records[random_below(&seed, size)] = (char)random_below(&seed, round % 2 ? 6 : 256);
        thaw_status status = try_records(records, size);
        if (status == THAW_OK)
            continue;
        assert_true(status == THAW_ERROR_MODEL || status == THAW_ERROR_UNSUPPORTED);
        assert_true(error_mentions("spelt.thaw"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(opens_version_1),
        cmocka_unit_test(refuses_the_unknown_and_the_unsound),
        cmocka_unit_test(survives_any_records),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
