/* Importing a MetaGraphDef. First its restore op and its initialisers are traced, to learn what
 * each variable and table would hold; then the graph is lowered with those as constants. */
#ifndef THAW_FORMATS_SAVED_MODEL_META_GRAPH_H
#define THAW_FORMATS_SAVED_MODEL_META_GRAPH_H

#include "formats/checkpoint/checkpoint.h"
#include "formats/tensorflow/graph_def.h"
#include "formats/tensorflow/node_list.h"

enum { META_INFO = 1, META_GRAPH, META_SAVER, META_COLLECTION, META_SIGNATURE, META_ASSET };
enum { META_OBJECT_GRAPH = 7, ENTRY_KEY = 1, ENTRY_VALUE = 2 };

/* The signature that names TensorFlow 2's initialiser, and is no use to a caller. */
#define INIT_SIGNATURE "__saved_model_init_op"

/* What tracing knows of a tensor. */
typedef struct traced {
    enum { TRACED_UNKNOWN, TRACED_HANDLE, TRACED_TENSOR, TRACED_SAVED, TRACED_ASSET } kind;
    const char *text;  /* The op that made it unknown, the checkpoint's key, or the file's name. */
    const char *slice; /* Of a saved tensor: "", or as in "4 6 0,2:-". */
    size_t node;       /* Of a handle: its variable or table. */
    tensor tensor;
} traced;

/* What is known of one node of the main graph. */
typedef struct node_facts {
    traced content;      /* What a variable or a table was given, or an asset's node is fed. */
    const char *problem; /* Why a table could not be filled. */
    bool is_asset;
    bool is_root;                /* It is to be lowered, with all that it needs. */
    bool for_training;           /* Or for saving, or initialising. */
    bool needs_input, has_value; /* It depends on an input; on that, a variable or a table. */
    bool has_reader;             /* Other than one for training. */
} node_facts;

typedef struct meta_graph {
    thaw_model *model;
    proto_cursor message;
    const checkpoint *variables; /* May be NULL. */
    const char *assets;          /* The one folder that tables are read from. */
    bool is_for_training;        /* It is a checkpoint's, and was not exported for serving. */

    tf_node_list list;
    node_facts *facts; /* By node. */
    arena memory;      /* Lasts for the import. */
    thaw_error *err;
} meta_graph;

/* Set the fields above `list`, and `err`. */
thaw_status meta_graph_import(meta_graph *g);

/* The node of a tensor's name, or NAME_ABSENT. */
size_t meta_graph_find(const meta_graph *g, const char *tensor_name);

bool is_variable_op(const char *op);
bool is_table_op(const char *op);

/* ---- trace.c ---- */

/* Fills in the facts' `content`, `problem` and `is_asset`. */
thaw_status trace_setup(meta_graph *g);

/* ---- resources.c ---- */

/* The checkpoint's tensor that a variable takes all or part of, or NULL. */
const weight *variable_source(const meta_graph *g, size_t index);

/* Both fail the builder, with the reason, if there is no value. */
value *variable_build(const meta_graph *g, size_t index, tf_lowering *l);
value *table_build(const meta_graph *g, size_t index, tf_lowering *l);

/* Does to table `index` what the node `filler` does, given its inputs after the handle. */
thaw_status table_fill(meta_graph *g, size_t index, const tf_node *filler, const traced inputs[2]);

/* ---- table_file.c ---- */

/* Reads the keys and values that InitializeTableFromTextFile would. Set their types. */
thaw_status table_file_read(tensor *keys, tensor *values, const file *f, const tf_node *filler,
                            arena *memory, thaw_error *err);

/* ---- prune.c ---- */

/* Fills in the rest of the facts. */
void prune_graph(meta_graph *g);

/* ---- ports.c ---- */

/* Makes roots of the nodes that any signature names. */
void ports_mark(meta_graph *g);

/* Gives the model its signatures, once the graph is lowered. */
thaw_status ports_add(meta_graph *g);

/* ---- dropout.c ---- */

/* If the node ends a dropout, the tensor that went into it; otherwise NULL. */
value *dropout_input(const tf_lowering *l);

#endif
