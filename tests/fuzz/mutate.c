/* libFuzzer's own changes seldom leave a message's lengths or a JSON text whole, so they end in the
 * first check. These change one file of a pack in a way that its format survives. */
#define _GNU_SOURCE /* For memmem(). */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "fuzz/pack.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { MAX_PIECE = 4096, MAX_FIELDS = 1 << 15, MAX_DEPTH = 16, MAX_VARINT = 10 };

typedef struct {
    size_t start, end;
} span;

/* The input while it is changed. */
static struct {
    char *bytes;
    size_t size, capacity;
    unsigned seed;
} input;

static size_t below(size_t limit) {
    return (size_t)rand_r(&input.seed) % limit;
}

static size_t length(span s) {
    return s.end - s.start;
}

/* Returns by how much the input grew. */
static ptrdiff_t replace(span old, const void *bytes, size_t size) {
    char copy[MAX_PIECE];
    if (size > sizeof copy || input.size - length(old) + size > input.capacity)
        return 0;
    memcpy(copy, bytes, size);
    memmove(input.bytes + old.start + size, input.bytes + old.end, input.size - old.end);
    memcpy(input.bytes + old.start, copy, size);
    input.size += size - length(old);
    return (ptrdiff_t)size - (ptrdiff_t)length(old);
}

static ptrdiff_t replace_by(span old, span other) {
    return replace(old, input.bytes + other.start, length(other));
}

/* Lets libFuzzer change a part of `s`. */
static ptrdiff_t scramble(span s, bool keeps_size) {
    uint8_t piece[MAX_PIECE];
    if (length(s) > MAX_PIECE / 2) {
        s.start += below(length(s) - MAX_PIECE / 2);
        s.end = s.start + MAX_PIECE / 2;
    }
    memcpy(piece, input.bytes + s.start, length(s));
    size_t size =
        LLVMFuzzerMutate(piece, length(s), length(s) + (keeps_size && length(s) ? 0 : 32));
    return keeps_size && size != length(s) ? 0 : replace(s, piece, size);
}

static int64_t awkward_number(void) {
    static const int64_t limits[] = {INT8_MAX,  UINT8_MAX,  UINT16_MAX, 1 << 20,   1 << 30,
                                     INT32_MAX, UINT32_MAX, 1ll << 40,  1ll << 62, INT64_MAX - 1};
    if (below(3) > 0)
        return (int64_t)below(14) - 4;
    int64_t number = limits[below(COUNT(limits))] + (int64_t)below(2);
    return below(3) > 0 ? number : -number - (int64_t)below(2);
}

/* A word that the parsers know, of the same case as `like`. seeds.py lists them, a line each. */
static ptrdiff_t replace_by_known_word(span like) {
    static buffer words;
    const char *path = getenv("THAW_FUZZ_WORDS");
    if (!words.size && (!path || file_read_all(&words, path, 1 << 20, NULL) != THAW_OK))
        return 0;
    bool is_upper = length(like) > 0 && isupper((uint8_t)input.bytes[like.start]);
    for (int tries = 0; tries < 8; tries++) {
        const char *word = strchr(words.data + below(words.size), '\n');
        if (word && (isupper((uint8_t) * ++word) != 0) == is_upper)
            return replace(like, word, strcspn(word, "\n"));
    }
    return 0;
}

/* ---- Binary files, in which nothing may move ---- */

static void mutate_in_place(span file) {
    size_t width = (size_t)1 << below(4);
    if (length(file) < width || below(2)) {
        scramble(file, true);
        return;
    }
    /* Much of a file is padding, so try for a number that is in use. */
    size_t at = file.start;
    for (int tries = 0; tries < 4 && (tries == 0 || !input.bytes[at]); tries++)
        at = file.start + below(length(file) / width) * width;
    int64_t number = below(3) ? awkward_number() : (int64_t)below(length(file)) & ~7;
    memcpy(input.bytes + at, &number, width);
}

/* ---- Protocol buffers ---- */

typedef struct {
    span whole, length, value; /* `length` is empty but for a field that has one. */
    size_t parent;             /* An index, or SIZE_MAX. */
    uint64_t key, kind;        /* The second stands for the keys from the root to here. */
} field;

static field fields[MAX_FIELDS];
static size_t field_count;

static bool read_varint(uint64_t *out, size_t *at, size_t end) {
    *out = 0;
    for (int shift = 0; shift < 64 && *at < end; shift += 7) {
        uint8_t byte = (uint8_t)input.bytes[(*at)++];
        *out |= (uint64_t)(byte & 127) << shift;
        if (byte < 128)
            return true;
    }
    return false;
}

static ptrdiff_t replace_by_varint(span old, uint64_t number) {
    uint8_t bytes[MAX_VARINT];
    size_t size = 0;
    for (; number >= 128; number >>= 7)
        bytes[size++] = (uint8_t)(number | 128);
    bytes[size++] = (uint8_t)number;
    return replace(old, bytes, size);
}

static bool read_field(field *f, size_t at, size_t end) {
    uint64_t number;
    f->whole.start = at;
    if (!read_varint(&f->key, &at, end) || f->key < 8)
        return false;
    size_t after_key = at, wire = f->key & 7;
    if ((wire == 0 || wire == 2) ? !read_varint(&number, &at, end) : wire != 1 && wire != 5)
        return false;
    uint64_t size = wire == 0 ? 0 : wire == 2 ? number : wire == 1 ? 8 : 4;
    if (size > end - at)
        return false;
    f->length = (span){after_key, wire == 2 ? at : after_key};
    f->value = (span){f->length.end, f->whole.end = at + size};
    return true;
}

/* Lists the fields of whatever reads as a message. */
static void list_fields(span message, size_t parent, int depth) {
    size_t first = field_count;
    for (size_t at = message.start; at < message.end && field_count < MAX_FIELDS;) {
        field *f = &fields[field_count];
        if (!read_field(f, at, message.end)) {
            field_count = first;
            return;
        }
        f->parent = parent;
        f->kind = (parent == SIZE_MAX ? 0 : fields[parent].kind) * 1000003 + f->key;
        at = f->whole.end;
        field_count++;
        if (length(f->length) > 0 && depth < MAX_DEPTH)
            list_fields(f->value, field_count - 1, depth + 1);
    }
}

static const field *field_like(const field *f) {
    size_t start = below(field_count);
    for (size_t i = 0; i < field_count; i++) {
        const field *other = &fields[(start + i) % field_count];
        if (other->kind == f->kind && other != f)
            return other;
    }
    return f;
}

static void mend_lengths(size_t index, ptrdiff_t growth) {
    for (; index != SIZE_MAX; index = fields[index].parent) {
        const field *f = &fields[index];
        if (length(f->length) > 0)
            growth += replace_by_varint(f->length, length(f->value) + (size_t)growth);
    }
}

static ptrdiff_t mutate_value(const field *f) {
    if ((f->key & 7) == 0)
        return replace_by_varint(f->value, below(4) ? (uint64_t)awkward_number() : below(24));
    if ((f->key & 7) == 2 && below(2) == 0)
        return below(3) ? replace_by_known_word(f->value) : scramble(f->value, false);
    mutate_in_place(f->value);
    return 0;
}

static void mutate_message(span file) {
    field_count = 0;
    list_fields(file, SIZE_MAX, 0);
    if (field_count == 0) {
        scramble(file, false);
        return;
    }
    /* Most numbers leave a graph whole when they change, and most names do not. */
    size_t index = below(field_count);
    for (size_t tries = below(4); tries > 0 && (fields[index].key & 7) == 2; tries--)
        index = below(field_count);
    const field *f = &fields[index];
    span before = {f->whole.start, f->whole.start};
    size_t way = below(8);
    if (way == 0)
        mend_lengths(f->parent, replace(f->whole, "", 0));
    else if (way == 1)
        mend_lengths(f->parent, replace_by(before, field_like(f)->whole));
    else if (way <= 3)
        mend_lengths(f->parent, replace_by(f->whole, field_like(f)->whole));
    else
        mend_lengths(index, mutate_value(f));
}

/* ---- JSON, and other text ---- */

static bool is_word(char c) {
    return isalnum((unsigned char)c) || (c && strchr("_-+./", c));
}

static span word_near(span text, size_t at) {
    while (at < text.end && !is_word(input.bytes[at]))
        at++;
    span word = {at, at};
    while (word.start > text.start && is_word(input.bytes[word.start - 1]))
        word.start--;
    while (word.end < text.end && is_word(input.bytes[word.end]))
        word.end++;
    return word;
}

static span any_word(span text) {
    return word_near(text, text.start + below(length(text) + 1));
}

/* A JSON value after a colon, a comma or a bracket; roughly. */
static span any_value(span text) {
    size_t at = text.start + below(length(text) + 1);
    while (at < text.end && !strchr(":[,", input.bytes[at++]))
        ;
    span value = {at, at};
    for (int depth = 0; value.end < text.end; value.end++) {
        char c = input.bytes[value.end];
        depth += (c == '[' || c == '{') - (c == ']' || c == '}');
        if (depth < 0 || (depth == 0 && (c == ',' || c == ':')))
            break;
    }
    return value;
}

static ptrdiff_t mutate_number(span text) {
    span word = any_word(text);
    for (int tries = 0; tries < 8 && !(length(word) && isdigit((uint8_t)input.bytes[word.end - 1]));
         tries++)
        word = any_word(text);
    char digits[24];
    return replace(word, digits, (size_t)sprintf(digits, "%lld", (long long)awkward_number()));
}

static ptrdiff_t mutate_text(span text) {
    static const char *const values[] = {"null", "true",  "false", "[]",     "{}",
                                         "\"\"", "[0]",   "[-1]",  "[[1]]",  "[null]",
                                         "0.5",  "1e308", "NaN",   "[1,2,3]"};
    const char *value = values[below(COUNT(values))];
    switch (below(8)) {
    case 0:
        return replace(any_value(text), value, strlen(value));
    case 1:
        return replace_by(any_value(text), any_value(text));
    case 2:
        return replace_by(any_word(text), any_word(text));
    case 3:
        return replace_by_known_word(any_word(text));
    case 4:
        return scramble(any_word(text), false);
    case 5:
        return scramble(text, false);
    default:
        return mutate_number(text);
    }
}

/* Such as the config in an HDF5 file. What it gains or loses is made up for in spaces. */
static bool mutate_text_in_place(span file) {
    span text = {.start = file.start + below(length(file))};
    for (text.end = text.start; text.end < file.end && isprint((uint8_t)input.bytes[text.end]);)
        text.end++;
    while (text.start > file.start && isprint((uint8_t)input.bytes[text.start - 1]))
        text.start--;
    if (length(text) < 48)
        return false;
    size_t end = text.end + (size_t)mutate_text(text);
    while (end < text.end)
        end += (size_t)replace((span){end, end}, " ", 1);
    for (size_t at = end; end > text.end && at > text.start; at--)
        if (input.bytes[at - 1] == ' ')
            end += (size_t)replace((span){at - 1, at}, "", 0);
    return true;
}

/* ---- Safetensors ---- */

/* seeds.py puts the graph of a `.thaw` file first in the header, in this form, and last in the
 * data, so that it can grow. */
#define GRAPH_ENTRY                                                                                \
    "{\"__thaw__/graph\":{\"dtype\":\"U8\",\"shape\":[%9zu],\"data_offsets\":[%9zu,%9zu]"

/* Records are small numbers, and words that end in a NUL. */
static ptrdiff_t mutate_records(span records) {
    size_t at = records.start + below(length(records)), way = below(8);
    for (int tries = 0; tries < 8 && input.bytes[at] >= ' '; tries++)
        at = records.start + below(length(records));
    if (way == 0)
        return scramble(records, false);
    if (way == 1)
        return replace_by_known_word(any_word(records));
    int64_t number = awkward_number(); /* Attributes have the sign in the lowest bit. */
    return replace_by_varint((span){at, at + 1},
                             way < 5 ? below(12) : (uint64_t)number << (way & 1));
}

static bool mutate_graph(span header, span file) {
    char entry[128] = "";
    size_t size, start, end;
    memcpy(entry, input.bytes + header.start, length(header) < 127 ? length(header) : 127);
    /* NOLINTNEXTLINE(cert-err34-c) */
    if (sscanf(entry, GRAPH_ENTRY, &size, &start, &end) != 3 || start >= file.end - header.end)
        return false;
    span records = {header.end + start, file.end};
    size = length(records) + (size_t)mutate_records(records);
    size_t written = (size_t)sprintf(entry, GRAPH_ENTRY, size, start, start + size);
    memcpy(input.bytes + header.start, entry, written < length(header) ? written : 0);
    return true;
}

static void mutate_safetensors(span file) {
    uint64_t size = UINT64_MAX;
    if (length(file) >= sizeof size)
        memcpy(&size, input.bytes + file.start, sizeof size);
    if (size == UINT64_MAX || size > length(file) - sizeof size || below(8) == 0) {
        mutate_in_place(file);
        return;
    }
    span header = {file.start + sizeof size, file.start + sizeof size + size};
    if (below(6) > 0 && mutate_graph(header, file))
        return;
    size += (uint64_t)mutate_text(header);
    memcpy(input.bytes + file.start, &size, sizeof size);
}

/* ---- Packs ---- */

static bool is_text(span file) {
    return !memchr(input.bytes + file.start, 0, length(file));
}

/* Weights have no structure, and inputs.json has its own target. */
static bool is_dull(const packed_file *f) {
    return strstr(f->name, ".data-") || strcmp(f->name, "inputs.json") == 0 ||
           path_ends_with(f->name, "vocab.txt") || path_ends_with(f->name, ".weights.h5");
}

static void mutate_file(const packed_file *f) {
    span file = {(size_t)(f->bytes - input.bytes), (size_t)(f->bytes - input.bytes) + f->size};
    if (path_ends_with(f->name, ".pb") || path_ends_with(f->name, ".meta"))
        mutate_message(file);
    else if (path_ends_with(f->name, ".safetensors") || path_ends_with(f->name, ".thaw"))
        mutate_safetensors(file);
    else if (is_text(file))
        mutate_text(file);
    else if (!mutate_text_in_place(file))
        mutate_in_place(file);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    pack p;
    input.bytes = (char *)data, input.size = size, input.capacity = max_size, input.seed = seed;
    if (below(8) == 0 || !pack_parse(&p, data, size))
        return LLVMFuzzerMutate(data, size, max_size);
    const packed_file *f = &p.files[below(p.count)];
    for (int tries = 0; tries < 2 && is_dull(f); tries++)
        f = &p.files[below(p.count)];
    mutate_file(f);
    return input.size;
}
