/* Graph to graph. The passes match structure, never names, and keep the meaning.
 * Each takes `lasting`, an arena for the literals it makes, which must outlive the graph. */
#ifndef THAW_PASSES_PASSES_H
#define THAW_PASSES_PASSES_H

#include "graph/builder.h"

/* A tensor of the source that the caller supplies. */
typedef struct feed {
    value *source;
    tensor_type type; /* Each size is a number or one symbol. */
    bool is_fixed;    /* Then it is no input, but the scalar `number`. */
    double number;
} feed;

typedef struct graph_cut {
    const feed *feeds;
    size_t feed_count;
    value *const *fetches;
    size_t fetch_count;
} graph_cut;

/* Copies into the empty `out` just what the fetches need, given the feeds. Its inputs and outputs
 * are in their order. Fails, listing them all, if unsupported ops or unfed inputs are needed. */
thaw_status passes_specialize(graph *out, const graph *source, const graph_cut *cut, arena *lasting,
                              thaw_error *err);

/* Prunes and simplifies such a graph, and raises what it can to the fused ops. */
thaw_status passes_optimize(graph *g, arena *lasting, thaw_error *err);

/* Is shown each value that is needed, once it has been copied, and gives what the later nodes are
 * to read in its place: `copy`, or something that it builds. */
typedef struct graph_editor {
    value *(*edit)(void *context, builder *b, const value *old, value *copy);
    void *context;
    bool enters_subgraphs;
} graph_editor;

/* Copies such a graph once, through the editor. Equal nodes stay apart, and all keep their order.
 */
thaw_status passes_edit(graph *g, const graph_editor *editor, arena *lasting, thaw_error *err);

/* The way back, for other programs: writes the fused ops out in plain ones, where sizes allow. */
thaw_status passes_expand(graph *g, arena *lasting, thaw_error *err);

/* The inputs of a packed graph: the int32 arrays of a token_batch. */
enum {
    PACKED_IDS,
    PACKED_SEGMENTS,
    PACKED_POSITIONS,
    PACKED_OFFSETS,
    PACKED_PICKS,
    PACKED_PICK_OFFSETS,
    PACKED_INPUTS
};

/* What the outputs of a text graph have a vector for, and which of them are wanted. */
typedef enum wanted_rows { WANT_ALL_TOKENS, WANT_PICKED_TOKENS, WANT_SEQUENCES } wanted_rows;

typedef struct packing {
    const value *ids, *mask, *segments; /* Inputs [batch, tokens]; the last two may be NULL. */
    wanted_rows wanted;
    int32_t pad_id;
    bool pads_any_length; /* Rows come padded even where the graph leaves the length open. */
} packing;

/* Turns a graph on padded tokens into one on rows of any number and length, end to end, whose
 * outputs are [wanted rows, width]. `*packed` is false, and `g` as it was, unless it can be proved
 * that padding and other rows have no say in what is wanted. */
thaw_status passes_pack_rows(bool *packed, graph *g, const packing *how, arena *lasting,
                             thaw_error *err);

#endif
