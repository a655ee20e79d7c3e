#include "text/tag_scheme.h"

#include <string.h>

#include "base/checked.h"

/* What entities of bare letters are reported as. */
static const char unnamed_type[] = "entity";

static bool has_letters(tag_scheme scheme) {
    return scheme == SCHEME_PREFIX || scheme == SCHEME_SUFFIX;
}

/* The tag's letter, or NUL. */
static char letter_of(const char *tag, tag_scheme scheme) {
    size_t size = strlen(tag);
    if (!has_letters(scheme) || size == 0 || size == 2)
        return '\0';
    const char *letter = scheme == SCHEME_PREFIX ? tag : tag + size - 1;
    bool is_joined = size == 1 || strchr("-_", letter[scheme == SCHEME_PREFIX ? 1 : -1]);
    return (char)(is_joined && strchr("BIMELSU", *letter) ? *letter : '\0');
}

static bool is_among(const label_list *tags, const char *name) {
    for (size_t i = 0; i < tags->count; i++)
        if (strcmp(tags->names[i], name) == 0)
            return true;
    return false;
}

static bool are_bare_letters(const label_list *tags) {
    for (size_t i = 0; i < tags->count; i++) {
        const char *tag = tags->names[i];
        if (strlen(tag) != 1 || (*tag != 'O' && !letter_of(tag, SCHEME_PREFIX)))
            return false;
    }
    return is_among(tags, "B");
}

/* Every scheme has a B or an I. Without one, "S-BAR" is just a name; and so is a whole tag "B",
 * unless all are such letters. */
tag_scheme tag_scheme_of(const label_list *tags) {
    for (tag_scheme scheme = SCHEME_PREFIX; has_letters(scheme); scheme++)
        for (size_t i = 0; i < tags->count; i++) {
            char letter = letter_of(tags->names[i], scheme);
            if ((letter == 'B' || letter == 'I') && strlen(tags->names[i]) > 1)
                return scheme;
        }
    if (are_bare_letters(tags))
        return SCHEME_PREFIX;
    return is_among(tags, "O") ? SCHEME_RUNS : SCHEME_WORDS;
}

static bool is_filler(const char *tag, tag_scheme scheme) {
    const char *names[] = {"[CLS]", "[SEP]", "[PAD]", "<pad>", "<PAD>"};
    /* Outside a scheme, X is a part of speech. */
    return is_among(&(label_list){names, COUNT_OF(names)}, tag) ||
           (has_letters(scheme) && strcmp(tag, "X") == 0);
}

bool tag_read(tag_meaning *out, const char *tag, tag_scheme scheme, arena *memory) {
    *out = (tag_meaning){.filler = is_filler(tag, scheme)};
    if (out->filler)
        return true;
    char letter = letter_of(tag, scheme);
    const char *type = tag;
    if (letter) {
        size_t size = strlen(tag);
        out->begins = strchr("BSU", letter) != NULL;
        out->ends = strchr("ELSU", letter) != NULL;
        type = size == 1                 ? unnamed_type
               : scheme == SCHEME_PREFIX ? tag + 2
                                         : arena_copy(memory, tag, size - 2);
    }
    out->type = type && strcmp(type, "O") != 0 ? type : NULL;
    return type != NULL;
}
