#include "data/examples.h"

#include <stdlib.h>
#include <string.h>

#include "api/options.h"
#include "base/shortage.h"

thaw_status thaw_examples_read(thaw_examples **out, const char *path,
                               const thaw_examples_options *options, thaw_error *err) {
    REQUIRE_OUT(out, err);
    REQUIRE(path, err);
    thaw_examples_options known;
    TRY(options_read(&known, sizeof known, options, err));
    RETURN_WATCHED_RESULT(examples_read(out, path, &known, err), out, examples_free, err);
}

thaw_status thaw_examples_create(thaw_examples **out, thaw_error *err) {
    REQUIRE_OUT(out, err);
    return examples_create(out, err);
}

void thaw_examples_free(thaw_examples *examples) {
    examples_free(examples);
}

thaw_status thaw_examples_add_text(thaw_examples *examples, const thaw_text *text,
                                   const char *label, thaw_error *err) {
    REQUIRE(examples && text && label && (text->text || text->text_size == 0), err);
    return examples_add_text(examples, text, (byte_string){label, strlen(label)},
                             examples_next_place(examples), err);
}

thaw_status thaw_examples_add_words(thaw_examples *examples, const thaw_text *words,
                                    const char *const *tags, size_t count, thaw_error *err) {
    REQUIRE(examples && words && tags, err);
    if (count == 0)
        return FAIL(err, THAW_ERROR_ARGUMENT, "a sentence needs at least one word");
    for (size_t i = 0; i < count; i++)
        REQUIRE(tags[i] && (words[i].text || words[i].text_size == 0), err);
    tagged_word *tagged = calloc(count, sizeof *tagged);
    if (!tagged)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < count; i++)
        tagged[i] = (tagged_word){{words[i].text, words[i].text_size},
                                  {tags[i], strlen(tags[i])},
                                  examples_next_place(examples)};
    thaw_status status = examples_add_words(examples, tagged, count, err);
    free(tagged);
    return status;
}

thaw_status thaw_examples_add_tensors(thaw_examples *examples, const thaw_tensors *inputs,
                                      const thaw_tensor *targets, thaw_error *err) {
    REQUIRE(examples && inputs && targets, err);
    return examples_add_tensors(examples, inputs, &targets->view, err);
}

size_t thaw_examples_count(const thaw_examples *examples) {
    return examples ? examples_count(examples) : 0;
}
