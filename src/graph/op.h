/* What an op is: a shape rule and an evaluation.
 *
 * The shape rule runs when a node is built, on what is known then, and again before every
 * evaluation, on the actual tensors. So it is the one place that checks types, shapes and
 * attributes, and an evaluation may take all that for granted. */
#ifndef THAW_GRAPH_OP_H
#define THAW_GRAPH_OP_H

#include "graph/graph.h"
#include "kernels/kernels.h"

/* `out` starts with the first input's element type and an unknown rank; the rule adds what it can.
 * Here and in op_call, `in` has at least OP_PADDED_INPUTS entries, NULL where there is no input. */
typedef struct op_typing {
    const node *node;
    const attr *attrs;
    const tensor_type *const *in;
    tensor_type *out;
    thaw_error *err;
} op_typing;

enum { OP_PADDED_INPUTS = 8, OP_MAX_ATTRS = 8, OP_MAX_OUTPUTS = 1 << 16, OP_ANY_COUNT = 1 << 20 };

/* What the evaluations of one session share. A zeroed one is ready. */
typedef struct op_workspace {
    meter *meter;
    void *scratch;
    size_t scratch_size;
    uint64_t random_state;
    thaw_precision precision;
    arena list_memory;        /* The lists of one run, */
    struct list_table *lists; /* and the way to them from their handles. */
    arena strings; /* The bytes of strings that ops make; emptied at the start of each run. */
} op_workspace;

/* `out` has its shapes and its memory, which is not cleared and overlaps no input. */
typedef struct op_call {
    const node *node;
    const attr *attrs;
    const tensor *const *in;
    tensor *out;
    compute on;
    const int64_t *symbols;
    op_workspace *workspace;
    thaw_error *err;
} op_call;

/* Working memory for this evaluation, aligned as the kernels need; NULL, with the error set, if
 * there is none. A second call takes back the first's. */
void *op_scratch(const op_call *call, size_t size);

/* Drops the strings and the lists of the last run. */
void op_workspace_start_run(op_workspace *workspace);
void op_workspace_free(op_workspace *workspace);

enum {
    OP_VIEW = 1,           /* The output is the first input's elements; `eval` only checks them. */
    OP_ELEMENTWISE = 2,    /* An output element is a function of the inputs' there, broadcast. */
    OP_UNPREDICTABLE = 4,  /* Never computed ahead of a run, nor merged with its twin. */
    OP_TAKES_UNRANKED = 8, /* The shape rule also runs when an input's rank is unknown. */
    OP_MOVES_FIRST = 16,   /* Only moves the first input's elements about, whatever they are. */
    OP_MOVES_PARTS = 32    /* The same for all the inputs but the last. */
};

/* How an op wants an input that is a constant. The tensor's `data` is then of the type named. */
typedef enum weight_form {
    FORM_PLAIN,
    FORM_PACKED,            /* The `data` of a packed_matrix whose columns are the last axis. */
    FORM_PACKED_TRANSPOSED, /* The same, of the transpose. */
    FORM_LAYER,             /* A whole packed_matrix, in the format that the precision calls for. */
    FORM_LAYER_TRANSPOSED,
    FORM_TABLE /* A weight_table. */
} weight_form;

typedef struct weight_table {
    weight rows;         /* To read as float32. */
    thaw_dtype rounding; /* If not zero, each row that is read is to be rounded to this. */
} weight_table;

typedef struct attr_spec {
    const char *name;
    attr_kind kind;
} attr_spec;

/* Adds to a graph the nodes for one node's gradient. Each gradient has its value's shape. */
typedef struct op_backward {
    struct builder *b;
    const node *node;
    value *const
        *out; /* The loss's gradient for each output; NULL where it is zero. Not all are. */
    const bool *wanted; /* For each input. Only float32 inputs ever are. */
    value **in;         /* To be set for each wanted input; left NULL, it is zero. */
} op_backward;

struct op_def {
    const char *name; /* With those of the attributes, part of the `.thaw` format. */
    size_t min_inputs, max_inputs;
    attr_spec attrs[OP_MAX_ATTRS];
    unsigned flags;
    thaw_status (*infer)(const op_typing *t);
    thaw_status (*eval)(const op_call *c);

    /* The rest may be NULL. */
    int64_t (*output_count)(const attr *attrs); /* Otherwise 1. */
    /* In a run, sets the outputs' shapes where they depend on more than the inputs show. */
    thaw_status (*measure)(const op_call *c);
    void (*gradient)(const op_backward *g); /* Without it, nothing can train through the op. */
    weight_form (*form_of)(const node *n, size_t input);
    /* Works out a small integer output from inputs that are sizes. `out` starts unknown. */
    void (*carry_sizes)(const op_typing *t, dim *out, size_t count);
    const void *row; /* The op's entry in its family's table. */
};

size_t op_attr_count(const op_def *op);

/* Subgraphs are an op's first attributes. */
size_t op_subgraph_count(const op_def *op);

/* Prepares `out` and applies the shape rule, where enough is known for it. */
thaw_status op_infer(const node *n, const tensor_type *const *in, tensor_type *out,
                     thaw_error *err);

/* Evaluates a node with one output outside any run, with the portable kernels. */
thaw_status op_evaluate_now(const node *n, const tensor *const *in, tensor *out, thaw_error *err);

#endif
