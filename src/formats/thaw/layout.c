#include "formats/thaw/layout.h"

#include <assert.h>
#include <string.h>

#include "base/checksum.h"
#include "ops/ops.h"

/* Attributes hold these codes as numbers, and docs/file-format.md lists them. */
#define STORED_CODES(same) static_assert(same, "files hold these numbers")
STORED_CODES(POOL_MEAN == 0 && POOL_MAX == 1 && POOL_SUM_OVER_ROOT == 2);
STORED_CODES(ACTIVATION_NONE == 0 && ACTIVATION_RELU == 1 && ACTIVATION_GELU == 2 &&
             ACTIVATION_GELU_TANH == 3 && ACTIVATION_TANH == 4 && ACTIVATION_SIGMOID == 5 &&
             ACTIVATION_EXP == 6 && ACTIVATION_ERF == 7);
STORED_CODES(UNICODE_REPLACE == 0 && UNICODE_IGNORE == 1 && UNICODE_STRICT == 2);
STORED_CODES(FOLD_ADD == 0 && FOLD_MUL == 1 && FOLD_MAX == 2 && FOLD_MIN == 3 &&
             SCATTER_REPLACE == -1);
STORED_CODES(PAD_CONSTANT == 0 && PAD_REFLECT == 1 && PAD_SYMMETRIC == 2);
STORED_CODES(RESIZE_NEAREST == 0 && RESIZE_BILINEAR == 1 && RESIZE_BICUBIC == 2);
STORED_CODES(CELL_SIMPLE == 0 && CELL_LSTM == 1 && CELL_LSTM_ICFO == 2 && CELL_GRU == 3 &&
             CELL_GRU_RESET_AFTER == 4);
STORED_CODES(CELL_LINEAR == 0 && CELL_TANH == 1 && CELL_SIGMOID == 2 &&
             CELL_HARD_SIGMOID_FIFTH == 3 && CELL_HARD_SIGMOID_SIXTH == 4 && CELL_RELU == 5 &&
             CELL_RELU6 == 6 && CELL_ELU == 7 && CELL_SELU == 8 && CELL_GELU == 9 &&
             CELL_SWISH == 10 && CELL_SOFTSIGN == 11 && CELL_SOFTPLUS == 12);

const word_list native_tasks = {"task",
                                {[THAW_TASK_CLASSIFY] = "classify",
                                 [THAW_TASK_TAG] = "tag",
                                 [THAW_TASK_ANSWER] = "answer",
                                 [THAW_TASK_FILL] = "fill",
                                 [THAW_TASK_EMBED] = "embed",
                                 [THAW_TASK_REGRESS] = "regress"}};

const word_list native_losses = {
    "loss",
    {[THAW_LOSS_SPARSE_CATEGORICAL_CROSSENTROPY] = "sparse_categorical_crossentropy",
     [THAW_LOSS_CATEGORICAL_CROSSENTROPY] = "categorical_crossentropy",
     [THAW_LOSS_BINARY_CROSSENTROPY] = "binary_crossentropy",
     [THAW_LOSS_MEAN_SQUARED_ERROR] = "mean_squared_error",
     [THAW_LOSS_MEAN_ABSOLUTE_ERROR] = "mean_absolute_error"}};

const word_list native_optimizers = {"optimizer",
                                     {[THAW_OPTIMIZER_SGD] = "sgd",
                                      [THAW_OPTIMIZER_ADAM] = "adam",
                                      [THAW_OPTIMIZER_ADAMW] = "adamw"}};

const word_list native_precisions = {
    "precision", {[THAW_PRECISION_BF16] = "bf16", [THAW_PRECISION_INT8] = "int8"}};

const word_list native_poolings = {"pooling",
                                   {[THAW_POOLING_MEAN] = "mean",
                                    [THAW_POOLING_CLS] = "cls",
                                    [THAW_POOLING_MAX] = "max",
                                    [THAW_POOLING_NONE] = "none"}};

const word_list native_scores = {"kind of scores",
                                 {[SCORES_LOGITS] = "logits",
                                  [SCORES_BINARY_LOGITS] = "binary_logits",
                                  [SCORES_FINAL] = "final",
                                  [SCORES_LABEL_IDS] = "label_ids"}};

const word_list native_inputs = {
    "input role", {[INPUT_IDS] = "ids", [INPUT_MASK] = "mask", [INPUT_SEGMENTS] = "segments"}};

const word_list native_roles = {"tensor role",
                                {[ROLE_WEIGHT] = "weight",
                                 [ROLE_OPTIMIZER] = "optimizer",
                                 [ROLE_COUNTER] = "counter",
                                 [ROLE_METADATA] = "metadata"}};

const word_list native_attr_kinds = {"kind of attribute",
                                     {[ATTR_INT] = "int",
                                      [ATTR_FLOAT] = "float",
                                      [ATTR_TEXT] = "text",
                                      [ATTR_TYPE] = "type",
                                      [ATTR_WEIGHT] = "tensor",
                                      [ATTR_GRAPH] = "graph"}};

int word_list_find(const word_list *list, const char *word) {
    for (size_t i = 0; i < COUNT_OF(list->words); i++)
        if (list->words[i] && strcmp(list->words[i], word) == 0)
            return (int)i;
    return -1;
}

uint32_t native_seal(const weight *tensors, size_t count) {
    uint32_t seal = 0;
    for (const weight *w = tensors; w < tensors + count; w++) {
        if (strcmp(w->name, NATIVE_CHECKSUMS) == 0)
            continue;
        const char *dtype = safetensors_dtype_name(w->dtype);
        uint8_t rank = (uint8_t)w->shape.rank;
        seal = crc32c(seal, w->name, strlen(w->name) + 1);
        seal = crc32c(seal, dtype, strlen(dtype) + 1);
        seal = crc32c(seal, &rank, sizeof rank);
        seal = crc32c(seal, w->shape.dims, rank * sizeof *w->shape.dims);
        seal = crc32c(seal, &w->checksum, sizeof w->checksum);
    }
    return seal;
}
