#include "train/building/initializer.h"

#include <math.h>
#include <string.h>

#include "base/checksum.h"
#include "ops/build.h"

/* SplitMix64, as a number strictly between 0 and 1. */
static double next_fraction(uint64_t *state) {
    uint64_t x = *state += 0x9e3779b97f4a7c15u;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9u;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebu;
    return ((double)((x ^ (x >> 31)) >> 12) + 0.5) * 0x1p-52;
}

static double draw(distribution from, uint64_t *state) {
    if (from == ALL_EQUAL)
        return 1;
    if (from == UNIFORM)
        return 2 * next_fraction(state) - 1;
    double radius = sqrt(-2 * log(next_fraction(state)));
    return radius * cos(2 * M_PI * next_fraction(state));
}

static const float *draw_all(builder *b, thaw_model *m, const weight *w, initializer how) {
    arena memory = {.meter = m->meter, .use = THAW_MEMORY_WEIGHTS};
    size_t count = shape_count(&w->shape);
    float *elements = arena_alloc(&memory, count, sizeof *elements);
    if (!elements) {
        b->status = arena_fail(&memory, b->err);
        return NULL;
    }
    arena_adopt(&m->memory, &memory);
    uint64_t state = how.seed ^ (uint64_t)crc32c(0, w->name, strlen(w->name)) << 32;
    for (size_t i = 0; i < count; i++)
        elements[i] = (float)(how.scale * draw(how.from, &state));
    return elements;
}

value *build_new_weight(builder *b, thaw_model *m, const char *name, shape s, initializer how) {
    if (!name || b->status != THAW_OK)
        return builder_fail_memory(b);
    if (!shape_is_valid(&s))
        return builder_fail(b, THAW_ERROR_ARGUMENT, "the weight \"%s\", of shape %s, is too large",
                            name, shape_text(&s).text);
    weight w = {.name = name, .dtype = THAW_FLOAT32, .shape = s};
    const weight *kept = NULL;
    if ((w.data = draw_all(b, m, &w, how)))
        b->status = model_add_weight(&kept, m, &w, b->err);
    return kept ? build_name(b, build_constant(b, kept, THAW_FLOAT32), name) : &b->stand_in;
}
