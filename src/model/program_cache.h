/* The programs compiled from one model, and the weights they share. This is the one part of a model
 * that changes, under a lock; what it hands out does not, and lasts as long as the model. */
#ifndef THAW_MODEL_PROGRAM_CACHE_H
#define THAW_MODEL_PROGRAM_CACHE_H

#include <pthread.h>

#include "model/model.h"
#include "passes/passes.h"
#include "runtime/program.h"

typedef struct program_cache {
    const thaw_model *model;
    pthread_mutex_t lock;
    arena memory; /* Keys, and the literals that the passes make. */
    weight_store weights;
    name_table index; /* From the bytes of a cut, into `programs`. */
    VEC(program *) programs;
    const struct text_program *text; /* NULL until the first prediction. */
} program_cache;

thaw_status program_cache_create(program_cache **out, const thaw_model *m, thaw_error *err);
void program_cache_free(program_cache *cache);

/* Makes a program of `g`, taking it over even on failure, and keeps it. The lock must be held. */
thaw_status program_cache_add(const program **out, program_cache *cache, graph *g, thaw_error *err);

/* The program for a cut of `source`, compiled if it is new. */
thaw_status program_cache_get(const program **out, program_cache *cache, const graph *source,
                              const graph_cut *cut, thaw_error *err);

/* Loads the weights that `p` lacks, unless they and `more` bytes would pass the memory limit. */
thaw_status program_cache_load(program_cache *cache, const program *p, size_t more, int threads,
                               thaw_error *err);

#endif
