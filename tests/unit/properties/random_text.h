/* Random texts, and the fixtures that read them. */
#ifndef THAW_TESTS_RANDOM_TEXT_H
#define THAW_TESTS_RANDOM_TEXT_H

#include <thaw/thaw.h>

#include "base/arena.h"
#include "seeds.h"

/* A fixture for each task, and for each way in which rows reach a graph. */
typedef struct text_fixture {
    const char *path;
    thaw_task task;
    thaw_pooling pooling;
    const char *labels; /* One a line, or NULL. */
} text_fixture;

const text_fixture *any_fixture(void);
thaw_model *open_fixture(const text_fixture *f, thaw_precision precision, thaw_casing casing);

/* Up to `most` pieces: words of the fixtures' vocabulary, spaces, and any characters at all. */
thaw_text any_text(arena *memory, int most);

/* The same, with the question, pair or [MASK] that the task takes. It may be far too long. */
thaw_text any_text_for(arena *memory, thaw_task task);

thaw_predictions *predict(thaw_model *model, int threads, const thaw_text *texts, size_t count);

#endif
