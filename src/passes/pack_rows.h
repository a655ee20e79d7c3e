/* The inside of passes_pack_rows(), shared by its driver and its rules for each op.
 *
 * The pass works back from the output. It regards a value of the padded graph as a matrix with a
 * row for each token, position or sequence, and asks for some of those rows only. A rule shows that
 * its op can make them from some rows of its operands, and asks for those in turn. If the requests
 * reach the inputs, then nothing wanted ever read a padded position or another sequence, and so the
 * fixed sizes of a frozen graph no longer matter either. */
#ifndef THAW_PASSES_PACK_ROWS_H
#define THAW_PASSES_PACK_ROWS_H

#include "ops/build.h"
#include "passes/passes.h"

typedef enum row_kind { BY_TOKEN, BY_POSITION, BY_SEQUENCE, ROW_KINDS } row_kind;

/* Of the rows by token or by position, those of the picked tokens or of all the real ones. Rows by
 * sequence go with picks too: they are asked for only when each sequence has its first token
 * picked. */
typedef struct request {
    row_kind kind;
    bool picked;
} request;

/* What is wanted of a value: some rows, or the copy of a fixed one. */
typedef struct errand {
    const value *value;
    request rows;
    bool is_copy;
} errand;

typedef struct packer {
    builder b;
    const packing *how;
    dim batch, tokens;
    value *inputs[PACKED_INPUTS];
    struct packed_value *values; /* By the ids of the padded graph. */
    int depth;
    errand put_off; /* The one that lay too deep, if that is why the builder has failed. */
    bool impossible;
} packer;

/* The rows asked for, as [rows, width]. Like the builder's, a failure sticks and gives a stand-in.
 */
value *pack(packer *p, const value *v, request rows);
value *pack_refuse(packer *p);

/* Whether `v` is the same in every run, and its copy. */
bool pack_is_fixed(const packer *p, const value *v);
value *pack_copy_fixed(packer *p, const value *v);

/* The width of `v` as a matrix of that kind of row; unknown if it is not one. */
dim pack_width(const packer *p, const value *v, row_kind kind);

/* Whether the rows are one for each position, as those by token are too in a batch of one. */
bool pack_counts_positions(const packer *p, request rows);

/* The position of each token asked for. */
value *pack_positions(packer *p, request rows);

/* Rows of `table`, a fixed value with a row of `width` for each position, from 0. */
value *pack_by_position(packer *p, const value *table, dim width, request rows);

/* The rule for the op of `v`. Its result has the right elements, in any shape. */
value *pack_op(packer *p, const value *v, request rows);

#endif
