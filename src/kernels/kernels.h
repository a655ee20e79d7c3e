/* Arithmetic on raw float32 buffers: all that the layers above see of the kernels.
 *
 * Kernels cannot fail, never allocate, and touch nothing outside the buffers they are given.
 * Buffers need only a float's alignment, except that packed weights and scratch memory start on 64
 * bytes. Strides count floats. Any size may be 0. An output row's bits depend neither on the other
 * rows nor on the number of threads. */
#ifndef THAW_KERNELS_KERNELS_H
#define THAW_KERNELS_KERNELS_H

#include <thaw/common.h>

typedef struct kernel_set kernel_set;

/* The best set for this processor, or the one that THAW_ISA names; an error if that cannot run. */
thaw_status kernels_choose(const kernel_set **out, thaw_error *err);
const kernel_set *kernels_portable(void);
const char *kernels_name(const kernel_set *kernels);

/* Who does the work. The functions that take one divide large jobs over the thread pool. */
typedef struct compute {
    const kernel_set *kernels;
    int threads;
} compute;

/* Element-wise functions with vector code. NaN and the infinities give what libm's would. */
typedef enum activation {
    ACTIVATION_NONE,
    ACTIVATION_RELU,
    ACTIVATION_GELU, /* The erf form. */
    ACTIVATION_GELU_TANH,
    ACTIVATION_TANH,
    ACTIVATION_SIGMOID,
    ACTIVATION_EXP,
    ACTIVATION_ERF,
    ACTIVATION_COUNT
} activation;

/* y[i] = f(x[i]). Here and in the next two, `y` may be `x`. */
void kernel_activate(compute on, activation f, float *y, const float *x, size_t count);

/* Normalises each row, then scales and shifts it. `gamma` and `beta` may each be NULL. */
void kernel_layer_norm(compute on, float *y, const float *x, const float *gamma, const float *beta,
                       size_t rows, size_t width, float epsilon);

void kernel_softmax(compute on, float *y, const float *x, size_t rows, size_t width);

/* How a product's right-hand matrix is held, and with that how the product is worked out. Sums and
 * results are float32 in each. */
typedef enum matrix_format {
    MATRIX_FLOAT32, /* Each term rounded as a plain loop's would be. */
    MATRIX_BF16,    /* Rounded to bfloat16; so is the left-hand matrix, where that is faster. */
    MATRIX_INT8     /* Whole multiples of a scale for each column, and for each left group. */
} matrix_format;

/* The right-hand matrix of a product, `depth` rows by `columns`, in the layout of one kernel set.
 * The memory needs no clearing first. */
typedef struct packed_matrix {
    void *data;
    size_t depth, columns;
    matrix_format format;
} packed_matrix;

size_t gemm_packed_bytes(const kernel_set *kernels, const packed_matrix *matrix);

/* Packs a whole matrix, of any format but MATRIX_INT8. If `transposed`, each row of the source is
 * one column. */
void gemm_pack(compute on, const packed_matrix *to, const float *source, size_t stride,
               bool transposed);

/* Packing in pieces, so that a weight need never be in memory twice: start, pack every row or every
 * column, and finish. MATRIX_FLOAT32 needs no start and no finish. Otherwise a piece starts at a
 * multiple of PACK_GRANULE.
 *
 * Only MATRIX_INT8 takes `scales`, one for each column. An element x becomes the whole number
 * nearest to x / scale, ties to even, which must lie within +-127; a scale of 0 gives zeros. */
enum { PACK_GRANULE = 16 };
void gemm_pack_start(const kernel_set *kernels, const packed_matrix *to, const float *scales);
void gemm_pack_finish(const kernel_set *kernels, const packed_matrix *to);

/* Packs `count` rows, from row `first`; `source` points to the first of them. */
void gemm_pack_rows(const kernel_set *kernels, const packed_matrix *to, size_t first, size_t count,
                    const float *source, size_t stride);

/* The same for a transposed source, each row of which is one column. */
void gemm_pack_columns(const kernel_set *kernels, const packed_matrix *to, size_t first,
                       size_t count, const float *source, size_t stride);

/* c = activation(a b + bias) + residual. `c` overlaps no input. */
typedef struct gemm_job {
    size_t rows;
    const float *a;
    size_t a_stride;
    bool a_transposed; /* Each row in memory is one column of `a`. */
    packed_matrix b;
    const float *bias; /* One for each column, or NULL. */
    activation activation;
    const float *residual; /* With the stride of `c`, or NULL. */
    float *c;
    size_t c_stride;
} gemm_job;

size_t gemm_scratch_bytes(compute on, const gemm_job *job);
void gemm_run(compute on, const gemm_job *job, void *scratch);

/* At or below this, a mask's value leaves a key a weight that rounds to nothing. */
#define ATTENTION_HIDING_VALUE (-10000.0f)

/* out = softmax(scale q k' + (1 - mask) mask_value) v, for each sequence and head.
 *
 * Tokens lie end to end, one to a row of `heads` * `head_size` floats. Sequence s has the queries
 * from query_offsets[s] to query_offsets[s + 1], and likewise its keys and values.
 * Where a sequence's mask is zeros and ones, not all zeros, and `mask_value` hides, the masked keys
 * are left out. Otherwise the formula is followed step by step in float32, as the source would.
 * A sequence with no keys gives zeros. */
typedef struct attention_job {
    size_t sequences, heads, head_size;
    const int32_t *query_offsets, *key_offsets;
    const float *q, *k, *v;
    size_t q_stride, k_stride, v_stride;
    const float *mask; /* One for each key, or NULL. */
    float mask_value;
    float scale;
    float *out; /* A row for each query, with no gaps. */
} attention_job;

/* `longest` is the most keys in any sequence. */
size_t attention_scratch_bytes(compute on, size_t longest, size_t head_size);
void attention_run(compute on, const attention_job *job, void *scratch);

#endif
