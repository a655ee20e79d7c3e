/* The programs compiled from one model, and the weights they share. This is the one part of a model
 * that changes, under a lock; what it hands out does not, and lasts as long as the model. */
#ifndef THAW_MODEL_PROGRAM_CACHE_H
#define THAW_MODEL_PROGRAM_CACHE_H

#include <pthread.h>

#include "base/buffer.h"
#include "model/pooled.h"

/* Those for one cut of the graph. Each is compiled when it is first asked for. */
typedef struct cut_programs {
    const program *whole;
    const pooled_program *pooled;
    bool pooling_tried;
} cut_programs;

typedef struct program_cache {
    const thaw_model *model;
    pthread_mutex_t lock;
    arena memory; /* Keys, and the literals that the passes make. */
    weight_store weights;
    name_table index; /* From the bytes of a cut, into `cuts`. */
    VEC(cut_programs) cuts;
    VEC(program *) programs;
    const struct text_program *text; /* NULL until the first prediction. */
} program_cache;

thaw_status program_cache_create(program_cache **out, const thaw_model *m, thaw_error *err);
void program_cache_free(program_cache *cache);

/* Makes a program of `g`, taking it over even on failure, and keeps it. The lock must be held. */
thaw_status program_cache_add(const program **out, program_cache *cache, graph *g, thaw_error *err);

/* The program for a cut of the model's graph. `key` is working memory, which a caller keeps so that
 * finding a program allocates nothing. */
thaw_status program_cache_get(const program **out, program_cache *cache, const graph_cut *cut,
                              buffer *key, thaw_error *err);

/* Whether the cut is new, and there are so many already that a more general one should be used. */
bool program_cache_is_too_crowded_for(program_cache *cache, const graph_cut *cut, buffer *key);

/* As program_cache_get(), for its pooled program; NULL if there can be none. */
thaw_status program_cache_get_pooled(const pooled_program **out, program_cache *cache,
                                     const graph_cut *cut, buffer *key, thaw_error *err);

/* Loads the weights that `p` lacks, unless they and `more` bytes would pass the memory limit. */
thaw_status program_cache_load(program_cache *cache, const program *p, size_t more, int threads,
                               thaw_error *err);

#endif
