#include "data/examples.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/fingerprint.h"
#include "base/utf8.h"

/* Marks the place of an example that a caller added, which is its number and in no file. */
#define ADDED ((uint64_t)1 << 63)

thaw_status examples_create(thaw_examples **out, thaw_error *err) {
    *out = calloc(1, sizeof **out);
    if (!*out)
        return FAIL_MEMORY(err);
    (*out)->unit = "example";
    return THAW_OK;
}

void examples_free(thaw_examples *e) {
    if (!e)
        return;
    arena_free(&e->memory);
    label_set_free(&e->labels);
    free(e->list.items);
    tensors_free(e->inputs);
    tensor_free(e->targets);
    free(e);
}

uint64_t examples_next_place(const thaw_examples *e) {
    return ADDED | (e->count + 1);
}

void examples_prefix(thaw_error *err, const thaw_examples *e, uint64_t place) {
    if (place > 0)
        error_prefix(err, "%s %" PRIu64, place & ADDED ? "example" : e->unit, place & ~ADDED);
    if (e->source && !(place & ADDED))
        error_prefix(err, "%s", e->source);
}

thaw_status examples_expect(const thaw_examples *e, examples_kind kind, thaw_error *err) {
    static const char *const names[] = {"nothing", "texts with one label each", "tagged words",
                                        "token ids", "tensors"};
    if (e->kind == EXAMPLES_NONE || e->kind == kind)
        return THAW_OK;
    return FAIL(err, THAW_ERROR_DATA, "%s cannot follow %s; a set of examples is of one kind",
                names[kind], names[e->kind]);
}

thaw_status examples_append(thaw_examples *e, examples_kind kind, const labelled_example *example,
                            thaw_error *err) {
    if (!VEC_PUSH(&e->list, *example))
        return FAIL_MEMORY(err);
    e->kind = kind;
    e->count++;
    return THAW_OK;
}

static thaw_status check_text(byte_string text, thaw_error *err) {
    size_t valid = utf8_valid_size(text.data, text.size);
    if (text.size == 0 || valid == text.size)
        return THAW_OK;
    return FAIL(err, THAW_ERROR_DATA, "byte %zu (0x%02x) of the text is not UTF-8; convert it",
                valid + 1, (unsigned char)text.data[valid]);
}

static const char *keep(thaw_examples *e, const char *text, size_t size) {
    return size > 0 ? arena_copy(&e->memory, text, size) : "";
}

static thaw_status add_text(thaw_examples *e, const thaw_text *text, byte_string label,
                            uint64_t place, thaw_error *err) {
    size_t pair_size = text->pair ? text->pair_size : 0;
    TRY(examples_expect(e, EXAMPLES_TEXTS, err));
    TRY(check_text((byte_string){text->text, text->text_size}, err));
    TRY(check_text((byte_string){text->pair, pair_size}, err));
    TRY(label_check(label, err));
    labelled_example x = {place,
                          {keep(e, text->text, text->text_size), text->text_size,
                           text->pair ? keep(e, text->pair, pair_size) : NULL, pair_size}};
    if (!x.text.text || (text->pair && !x.text.pair))
        return FAIL_MEMORY(err);
    TRY(label_set_add(&x.label, &e->labels, label, place, err));
    return examples_append(e, EXAMPLES_TEXTS, &x, err);
}

thaw_status examples_add_text(thaw_examples *e, const thaw_text *text, byte_string label,
                              uint64_t place, thaw_error *err) {
    return examples_blame(add_text(e, text, label, place, err), e, place, err);
}

static thaw_status check_word(const thaw_examples *e, const tagged_word *w, thaw_error *err) {
    TRY(examples_expect(e, EXAMPLES_WORDS, err));
    TRY(check_text(w->word, err));
    return label_check(w->tag, err);
}

thaw_status examples_add_words(thaw_examples *e, const tagged_word *words, size_t count,
                               thaw_error *err) {
    for (size_t i = 0; i < count; i++)
        TRY(examples_blame(check_word(e, &words[i], err), e, words[i].place, err));
    byte_string *kept = arena_alloc(&e->memory, count, sizeof *kept);
    int32_t *tags = arena_alloc(&e->memory, count, sizeof *tags);
    if (!kept || !tags)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < count; i++) {
        kept[i] =
            (byte_string){keep(e, words[i].word.data, words[i].word.size), words[i].word.size};
        if (!kept[i].data)
            return FAIL_MEMORY(err);
        TRY(label_set_add(&tags[i], &e->labels, words[i].tag, words[i].place, err));
    }
    labelled_example x = {words[0].place, .words = kept, .length = count, .tags = tags};
    return examples_append(e, EXAMPLES_WORDS, &x, err);
}

examples_kind examples_kind_of(const thaw_examples *e) {
    return e->kind;
}

size_t examples_count(const thaw_examples *e) {
    return e->count;
}

const char *examples_name(const thaw_examples *e) {
    return e->source ? e->source : "the examples";
}

bool examples_are_tagged(const thaw_examples *e) {
    return e->list.count > 0 && e->list.items[0].tags;
}

const thaw_tensors *examples_inputs(const thaw_examples *e) {
    return e->inputs;
}

const tensor *examples_targets(const thaw_examples *e) {
    return e->targets ? &e->targets->view : NULL;
}

static uint64_t mix(uint64_t so_far, const void *data, size_t size) {
    uint64_t both[] = {so_far, data ? fingerprint64(data, size) : 0};
    return fingerprint64((const char *)both, sizeof both);
}

static uint64_t mix_example(uint64_t print, const labelled_example *x) {
    print = mix(mix(print, x->text.text, x->text.text_size), x->text.pair, x->text.pair_size);
    for (size_t i = 0; x->words && i < x->length; i++)
        print = mix(print, x->words[i].data, x->words[i].size);
    print = mix(print + x->second_from, x->ids, x->length * sizeof *x->ids);
    return mix(print + (uint64_t)x->label, x->tags, x->length * sizeof *x->tags);
}

static uint64_t mix_tensor(uint64_t print, const tensor *t) {
    print = mix(print + t->dtype, t->shape.dims, (size_t)t->shape.rank * sizeof *t->shape.dims);
    if (t->dtype != THAW_STRING)
        return mix(print, t->data, tensor_bytes(t));
    const byte_string *strings = t->data;
    for (size_t i = 0, count = tensor_count(t); i < count; i++)
        print = mix(print, strings[i].size > 0 ? strings[i].data : "", strings[i].size);
    return print;
}

uint64_t examples_fingerprint(const thaw_examples *e) {
    uint64_t print = e->kind;
    for (size_t i = 0; i < e->labels.list.count; i++)
        print = mix(print, e->labels.list.items[i].name, strlen(e->labels.list.items[i].name));
    for (size_t i = 0; i < e->list.count; i++)
        print = mix_example(print, &e->list.items[i]);
    for (size_t i = 0; e->inputs && i < e->inputs->entries.count; i++) {
        const named_tensor *input = &e->inputs->entries.items[i];
        print = mix_tensor(mix(print, input->name, strlen(input->name)), &input->tensor->view);
    }
    return e->targets ? mix_tensor(print, &e->targets->view) : print;
}
