#include "model/program_cache.h"

#include <stdlib.h>

#include "base/shortage.h"

/* Sessions run programs without a lock, so none is ever dropped. */
enum { MAX_CUTS = 4096, CROWDED_CUTS = 1024 };

thaw_status program_cache_create(program_cache **out, const thaw_model *m, thaw_error *err) {
    *out = NULL;
    const kernel_set *kernels;
    TRY(kernels_choose(&kernels, err));
    program_cache *cache = calloc(1, sizeof *cache);
    if (!cache)
        return FAIL_MEMORY(err);
    pthread_mutex_init(&cache->lock, NULL);
    cache->model = m;
    cache->memory.meter = cache->weights.memory.meter = m->meter;
    cache->weights.kernels = kernels;
    *out = cache;
    return THAW_OK;
}

void program_cache_free(program_cache *cache) {
    if (!cache)
        return;
    for (size_t i = 0; i < cache->programs.count; i++)
        program_free(cache->programs.items[i]);
    free(cache->programs.items);
    free(cache->cuts.items);
    name_table_free(&cache->index);
    weight_store_free(&cache->weights);
    arena_free(&cache->memory);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

thaw_status program_cache_add(const program **out, program_cache *cache, graph *g,
                              thaw_error *err) {
    program *p;
    TRY(shortage_check(err));
    cache->weights.precision =
        cache->model->precision; /* Not yet settled when the cache is made. */
    TRY(program_create(&p, g, &cache->weights, err));
    if (!VEC_PUSH(&cache->programs, p)) {
        program_free(p);
        return FAIL_MEMORY(err);
    }
    *out = p;
    return THAW_OK;
}

static void describe_cut(buffer *key, const graph_cut *cut) {
    if (key->failed)
        buffer_free(key);
    key->size = 0;
    buffer_append(key, &cut->feed_count, sizeof cut->feed_count);
    for (size_t i = 0; i < cut->feed_count; i++) {
        const feed *f = &cut->feeds[i];
        const int64_t facts[] = {(int64_t)f->source->id, f->type.dtype, f->type.rank, f->is_fixed};
        buffer_append(key, facts, sizeof facts);
        buffer_append(key, &f->number, sizeof f->number);
        if (f->type.rank != RANK_UNKNOWN)
            buffer_append(key, f->type.dims, (size_t)f->type.rank * sizeof(dim));
    }
    buffer_append(key, cut->fetches, cut->fetch_count * sizeof *cut->fetches);
}

typedef thaw_status (*compiler)(cut_programs *entry, program_cache *cache, const graph_cut *cut,
                                graph *g, arena *literals, thaw_error *err);

static thaw_status compile_whole(cut_programs *entry, program_cache *cache, const graph_cut *cut,
                                 graph *g, arena *literals, thaw_error *err) {
    if (entry->whole)
        return THAW_OK;
    TRY(passes_specialize(g, &cache->model->graph, cut, literals, err));
    TRY(passes_optimize(g, literals, err));
    arena_adopt(&cache->memory, literals);
    return program_cache_add(&entry->whole, cache, g, err);
}

static thaw_status compile_pooled(cut_programs *entry, program_cache *cache, const graph_cut *cut,
                                  graph *g, arena *literals, thaw_error *err) {
    if (entry->pooling_tried)
        return THAW_OK;
    pooled_program *pooled;
    TRY(pooled_plan(&pooled, g, cache->model, cut, literals, err));
    TRY(shortage_check(err));
    if (pooled) {
        arena_adopt(&cache->memory, literals);
        TRY(program_cache_add(&pooled->program, cache, g, err));
    }
    entry->pooled = pooled;
    entry->pooling_tried = true;
    return THAW_OK;
}

static thaw_status keep_entry(program_cache *cache, cut_programs entry, const buffer *key,
                              thaw_error *err) {
    const char *kept = arena_copy(&cache->memory, key->data, key->size);
    if (!kept || !VEC_PUSH(&cache->cuts, entry) ||
        !name_table_put(&cache->index, kept, key->size, cache->cuts.count - 1))
        return arena_fail(&cache->memory, err);
    return THAW_OK;
}

/* Nothing is kept of a failed attempt, so that bad calls cannot use up memory. */
static thaw_status find_or_compile(cut_programs *out, program_cache *cache, const graph_cut *cut,
                                   const buffer *key, compiler compile, thaw_error *err) {
    size_t index = name_table_get(&cache->index, key->data, key->size);
    if (index == NAME_ABSENT && cache->cuts.count == MAX_CUTS)
        return FAIL(err, THAW_ERROR_UNSUPPORTED,
                    "it has been run with %d different choices of inputs and outputs, which is the "
                    "most; ask for several outputs in one call, or open the model again",
                    MAX_CUTS);
    cut_programs *entry = index == NAME_ABSENT ? &(cut_programs){0} : &cache->cuts.items[index];
    graph g = {0};
    arena literals = {.meter = cache->memory.meter};
    thaw_status status = compile(entry, cache, cut, &g, &literals, err);
    graph_free(&g);
    arena_free(&literals);
    TRY(status);
    *out = *entry;
    return index == NAME_ABSENT ? keep_entry(cache, *entry, key, err) : THAW_OK;
}

static thaw_status get(cut_programs *out, program_cache *cache, const graph_cut *cut, buffer *key,
                       compiler compile, thaw_error *err) {
    describe_cut(key, cut);
    if (key->failed)
        return FAIL_MEMORY(err);
    pthread_mutex_lock(&cache->lock);
    thaw_status status = find_or_compile(out, cache, cut, key, compile, err);
    pthread_mutex_unlock(&cache->lock);
    return status;
}

bool program_cache_is_too_crowded_for(program_cache *cache, const graph_cut *cut, buffer *key) {
    pthread_mutex_lock(&cache->lock);
    bool is_crowded = cache->cuts.count >= CROWDED_CUTS;
    if (is_crowded) {
        describe_cut(key, cut);
        is_crowded =
            key->failed || name_table_get(&cache->index, key->data, key->size) == NAME_ABSENT;
    }
    pthread_mutex_unlock(&cache->lock);
    return is_crowded;
}

thaw_status program_cache_get(const program **out, program_cache *cache, const graph_cut *cut,
                              buffer *key, thaw_error *err) {
    cut_programs found = {0};
    thaw_status status = get(&found, cache, cut, key, compile_whole, err);
    *out = found.whole;
    return status;
}

thaw_status program_cache_get_pooled(const pooled_program **out, program_cache *cache,
                                     const graph_cut *cut, buffer *key, thaw_error *err) {
    cut_programs found = {0};
    thaw_status status =
        pooled_may_serve(cut) ? get(&found, cache, cut, key, compile_pooled, err) : THAW_OK;
    *out = found.pooled;
    return status;
}

static bool is_loaded(const program *p) {
    for (size_t i = 0; i < p->weights.count; i++)
        if (!p->weights.items[i]->loaded)
            return false;
    return true;
}

thaw_status program_cache_load(program_cache *cache, const program *p, size_t more, int threads,
                               thaw_error *err) {
    pthread_mutex_lock(&cache->lock);
    thaw_status status =
        meter_check(cache->memory.meter, size_add(weight_store_need(&p->weights), more), err);
    if (status == THAW_OK && !is_loaded(p))
        status = weight_store_load(&cache->weights, &p->weights, threads, err);
    pthread_mutex_unlock(&cache->lock);
    return status;
}
