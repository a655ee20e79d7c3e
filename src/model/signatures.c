/* Which of a model's signatures is in use, and what it takes. */
#include <stdlib.h>
#include <string.h>

#include "model/model.h"
#include "ops/ops.h"

static size_t find_signature(const thaw_model *m, const char *name) {
    for (size_t i = 0; i < m->signatures.count; i++)
        if (m->signatures.items[i].name && strcmp(m->signatures.items[i].name, name) == 0)
            return i;
    return NAME_ABSENT;
}

static void append_signatures(thaw_error *err, const thaw_model *m) {
    size_t listed = 0;
    for (size_t i = 0; i < m->signatures.count; i++)
        if (m->signatures.items[i].name)
            error_append(err, "%s\"%s\"", listed++ ? ", " : " ", m->signatures.items[i].name);
    error_append(err, "%s", listed ? "" : " none");
}

static bool is_undecided(const thaw_model *m) {
    return !model_signature(m)->name && m->signatures.count > 1;
}

thaw_status model_require_signature(const thaw_model *m, thaw_error *err) {
    if (!is_undecided(m))
        return THAW_OK;
    error_set(err, THAW_ERROR_DATA, "%s has no default signature; choose with --signature from",
              m->name);
    append_signatures(err, m);
    return THAW_ERROR_DATA;
}

thaw_status model_find_signature(const signature **out, const thaw_model *m, const char *name,
                                 thaw_error *err) {
    size_t index = name ? find_signature(m, name) : 0;
    *out = &m->signatures.items[index == NAME_ABSENT ? 0 : index];
    if (index != NAME_ABSENT)
        return name ? THAW_OK : model_require_signature(m, err);
    error_set(err, THAW_ERROR_DATA, "%s has no signature \"%s\"; its signatures are", m->name,
              name);
    append_signatures(err, m);
    return THAW_ERROR_DATA;
}

static void move_to_front(thaw_model *m, size_t index) {
    signature *all = m->signatures.items, chosen = all[index];
    if (is_undecided(m)) {
        free(all->inputs.items);
        free(all->outputs.items);
        memmove(all + index, all + index + 1, (--m->signatures.count - index) * sizeof *all);
    } else {
        memmove(all + 1, all, index * sizeof *all);
    }
    *all = chosen;
}

static bool comes_from(const value *v, const port_list *inputs) {
    for (;; v = value_input(v, 0)) {
        for (size_t i = 0; i < inputs->count; i++)
            if (inputs->items[i].value == v)
                return true;
        if (!(v->producer->op->flags & OP_VIEW) && !value_is(v, &op_default))
            return false;
    }
}

static thaw_status list_features(thaw_model *m, thaw_error *err) {
    m->features.count = 0;
    for (size_t i = 0; i < m->graph.nodes.count; i++) {
        const node *n = m->graph.nodes.items[i];
        if (n->op == &op_dense_feature && comes_from(n->inputs[0], &model_signature(m)->inputs) &&
            !VEC_PUSH(&m->features, (port){n->attrs[FEATURE_KEY].text, n->outputs}))
            return FAIL_MEMORY(err);
    }
    return THAW_OK;
}

thaw_status model_choose_signature(thaw_model *m, const char *name, thaw_error *err) {
    size_t index = NAME_ABSENT;
    if (name) {
        const signature *named;
        TRY(model_find_signature(&named, m, name, err));
        index = (size_t)(named - m->signatures.items);
    } else if (is_undecided(m)) {
        index = m->signatures.count == 2 ? 1 : find_signature(m, "serving_default");
    }
    if (index != NAME_ABSENT)
        move_to_front(m, index);
    return list_features(m, err);
}
