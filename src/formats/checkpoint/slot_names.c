/* Roles in a checkpoint of TensorFlow 1, which has only names and shapes to tell them by.
 *
 * A slot is called [SCOPE/]VARIABLE/SLOT. A name alone proves nothing: the variable must be there
 * too, and have the slot's shape. */
#include <stdio.h>
#include <string.h>

#include "formats/checkpoint/checkpoint.h"

/* Each list starts and ends with a space. */
static const char slots[] = " adam_m adam_v lamb_m lamb_v Adam AdamW AdaMax Adadelta Adagrad "
                            "AdagradDA ProximalAdagrad Ftrl Momentum MomentumW RMSProp LAMB "
                            "LARSOptimizer AdamWeightDecayOptimizer ";
static const char powers[] = " beta1_power beta2_power ";

/* Keras's optimizers in a graph. These words are too common to count outside such an optimizer's
 * scope, which is one that has a `learning_rate` and a `decay`. */
static const char keras_slots[] = " m v vhat momentum rms mg accumulator linear accum_grad "
                                  "accum_var ";
static const char keras_settings[] = " iter learning_rate decay beta_1 beta_2 momentum rho ";

static bool list_has(const char *list, const char *word, size_t size) {
    char spaced[40];
    return size + 3 <= sizeof spaced && !memchr(word, ' ', size) &&
           snprintf(spaced, sizeof spaced, " %.*s ", (int)size, word) > 0 && strstr(list, spaced);
}

/* TensorFlow makes a name unique by adding _1, _2 and so on. */
static bool is_one_of(const char *list, const char *word) {
    const char *number = strrchr(word, '_');
    return list_has(list, word, strlen(word)) ||
           (number && number[1] && number[1 + strspn(number + 1, "0123456789")] == '\0' &&
            list_has(list, word, (size_t)(number - word)));
}

static bool has_scalar(const checkpoint *c, const char *scope, size_t size, const char *leaf) {
    path_buffer key;
    if (path_format(key, NULL, "%.*s%s", (int)size, scope, leaf) != THAW_OK)
        return false;
    const checkpoint_tensor *t = checkpoint_lookup(c, key, strlen(key));
    return t && t->elements.shape.rank == 0;
}

static bool is_keras_scope(const checkpoint *c, const char *name, const char *end) {
    size_t size = (size_t)(end - name);
    return size > 0 && has_scalar(c, name, size, "learning_rate") &&
           has_scalar(c, name, size, "decay");
}

/* Under a scope, TensorFlow garbles the key of a slot of VARIABLE/part_0 into the like of
 * VARIABLE/t_0/SLOT, and saves just that one slice there. */
static bool is_garbled_slot(const checkpoint *c, const char *key, const char *leaf) {
    if (leaf - key < 2 || !strchr("0123456789", leaf[-2]))
        return false;
    for (const char *end = strchr(key, '/'); end < leaf - 1; end = strchr(end + 1, '/')) {
        const checkpoint_tensor *variable = checkpoint_lookup(c, key, (size_t)(end - key));
        if (variable && variable->elements.parts)
            return true;
    }
    return false;
}

static bool is_slot(const checkpoint *c, const char *key, const char *leaf, const shape *dims) {
    bool is_classic = is_one_of(slots, leaf);
    if (!is_classic && !is_one_of(keras_slots, leaf))
        return false;
    for (const char *start = key; start < leaf; start += strcspn(start, "/") + 1) {
        const checkpoint_tensor *variable = checkpoint_lookup(c, start, (size_t)(leaf - 1 - start));
        if (variable && (!dims || shape_equal(&variable->elements.shape, dims)) &&
            (is_classic || is_keras_scope(c, key, start)))
            return true;
    }
    return is_classic && is_garbled_slot(c, key, leaf);
}

/* A layer may well have a `learning_rate` and a `decay` of its own, but then no `iter` or betas. */
static bool is_keras_setting(const checkpoint *c, const char *name, const char *leaf) {
    size_t size = (size_t)(leaf - name);
    return is_one_of(keras_settings, leaf) && is_keras_scope(c, name, leaf) &&
           (has_scalar(c, name, size, "iter") || has_scalar(c, name, size, "beta_1"));
}

weight_role checkpoint_role_by_name(const checkpoint *c, const char *key, const shape *dims) {
    const char *leaf = path_leaf(key);
    bool is_scalar = !dims || dims->rank == 0;
    if (is_scalar && is_one_of(" global_step ", leaf))
        return ROLE_COUNTER;
    if (is_scalar && (is_one_of(powers, leaf) || is_keras_setting(c, key, leaf)))
        return ROLE_OPTIMIZER;
    return is_slot(c, key, leaf, dims) ? ROLE_OPTIMIZER : ROLE_WEIGHT;
}
