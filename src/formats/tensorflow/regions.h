/* The structure behind TensorFlow 1's control flow. A Switch opens two regions, the branches of its
 * predicate, and an Enter opens a loop's frame; every node lies in the innermost region that its
 * inputs come from. A Merge or an Exit leads out again, and those that share nodes on the inside
 * make one construct: an `if` or a `while`. */
#ifndef THAW_FORMATS_TENSORFLOW_REGIONS_H
#define THAW_FORMATS_TENSORFLOW_REGIONS_H

#include "formats/tensorflow/node_list.h"

typedef VEC(size_t) index_list;

enum { TF_TOP_REGION = 0 };

typedef struct tf_region {
    size_t parent, depth;
    bool is_loop;

    /* Of a branch. Those of one predicate stand in a row, false before true. */
    tf_edge predicate;
    bool by_index; /* The predicate is a number, as in a _SwitchN. */
    size_t side, sides;
} tf_region;

typedef enum tf_role {
    TF_PLAIN,
    TF_SWITCH,
    TF_MERGE,
    TF_ENTER,
    TF_STATE,       /* The Merge at the head of a loop. */
    TF_LOOP_SWITCH, /* Opens no region: the condition and the body share the frame. */
    TF_NEXT,
    TF_EXIT,
    TF_TANGLED /* It fits no structure. */
} tf_role;

/* All are lists of nodes. */
typedef struct tf_construct {
    size_t region;    /* The frame, or the first branch. */
    index_list exits; /* Its Merges or Exits. */
    index_list needs; /* What it reads from outside. */
    index_list state; /* A loop's variables. */
} tf_construct;

typedef struct tf_place {
    tf_role role;
    size_t region;
    size_t inner;            /* The first region that it opens, or that it leads out of. */
    size_t slot;             /* Of a loop's variable: its position in the state. */
    tf_construct *construct; /* Of a Merge or an Exit. */
} tf_place;

/* Starts as zeros. */
typedef struct tf_regions {
    VEC(tf_region) all;
    tf_place *places; /* By node. */
    tf_construct *constructs;
    size_t construct_count;
} tf_regions;

/* `wanted`, by node, may be NULL for all; a Merge or an Exit that is not joins no construct. */
thaw_status tf_regions_find(tf_regions *r, const tf_node_list *list, const bool *wanted,
                            thaw_error *err);
void tf_regions_free(tf_regions *r);

/* The region in which the tensor is alive. */
size_t tf_edge_region(const tf_regions *r, tf_edge edge);

/* Groups the Merges and Exits, once all nodes have their places. False when out of memory. */
bool tf_find_constructs(tf_regions *r, const tf_node_list *list);

#endif
