/* The graph of one training run: from a batch and the weights, to the losses and the gradients. */
#ifndef THAW_TRAIN_ENGINE_TRAINING_GRAPH_H
#define THAW_TRAIN_ENGINE_TRAINING_GRAPH_H

#include "train/engine/forward.h"
#include "train/engine/unfuse.h"

/* The inputs that follow the forward graph's. */
enum {
    RUN_SEED,    /* int64 scalar. */
    RUN_TARGETS, /* As `batch` has them. */
    RUN_ROWS,    /* int32: the row of scores for each target, if the forward graph pads. */
    RUN_SCALE,   /* float32 scalar: the gradients are those of the summed loss times this. */
    RUN_ADDS,    /* bool scalar: whether they are added to the sums, or replace them. */
    RUN_INPUTS
};

/* The outputs: each target's loss, then the batch's side of each moving statistic, and then the
 * sums' squared norms. */
enum { RUN_LOSSES, RUN_STATISTICS };

#define NO_PLACE SIZE_MAX

/* Where the graph takes a weight, by index into its inputs. */
typedef struct weight_places {
    const trainable *weight;
    size_t values;   /* NO_PLACE for a statistic that a run does not read. */
    size_t gradient; /* The sum; NO_PLACE if no gradient reaches the weight. */
} weight_places;

/* A zeroed one is empty. Free it whatever the outcome. */
typedef struct training_graph {
    graph graph;
    arena memory; /* It must outlive the graph, and any program made of that. */
    forward forward;
    VEC(weight_places) weights;
    statistic_list statistics;
} training_graph;

thaw_status training_graph_build(training_graph *out, const thaw_model *m,
                                 const engine_settings *settings, thaw_error *err);
void training_graph_free(training_graph *t);

/* The index in `weights` of that one, or their count. */
size_t training_graph_find(const training_graph *t, const trainable *wanted);

#endif
