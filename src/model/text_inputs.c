#include "model/text_inputs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "model/text_reach.h"
#include "ops/ops.h"

const char *input_role_name(input_role role) {
    static const char *const names[INPUT_ROLES] = {"ids", "mask", "segments"};
    return names[role];
}

/* TensorFlow 2 starts a signature's placeholders with this, and a frozen graph keeps it. */
static const char signature_prefix[] = "serving_default_";

/* Whether the last part of `name`, in lower case and without anything but its letters, is one of
 * the space-separated `spellings`: "bert/Input-Token_1" is "inputtoken". */
static bool is_spelt(const char *name, const char *spellings) {
    const char *slash = strrchr(name, '/');
    const char *c = slash ? slash + 1 : name;
    if (strncmp(c, signature_prefix, strlen(signature_prefix)) == 0)
        c += strlen(signature_prefix);
    char word[40] = " ";
    size_t size = 1;
    for (; *c && size + 2 < sizeof word; c++)
        if ((*c | 0x20) >= 'a' && (*c | 0x20) <= 'z')
            word[size++] = (char)(*c | 0x20);
    word[size] = ' ';
    return size > 1 && strstr(spellings, word) != NULL;
}

static const char *const usual_names[INPUT_ROLES] = {
    " inputids inputwordids inputtoken inputtokens tokenids wordids ids ",
    " inputmask inputmasks attentionmask attentionmasks paddingmask mask masks ",
    " segmentids tokentypeids inputtypeids inputsegment typeids segments ",
};

/* The rows of the table that a node indexes, or 0; and its indices. */
static int64_t rows_indexed(const value **indices, const node *n) {
    dim rows = dim_unknown();
    if (n->op == &op_one_hot) {
        *indices = n->inputs[0];
        rows = type_element(&n->inputs[1]->type, 0);
    } else if ((n->op == &op_gather || n->op == &op_embedding) && n->inputs[0]->type.rank == 2) {
        *indices = n->inputs[1];
        rows = n->inputs[0]->type.dims[0];
    }
    return dim_is_number(rows) ? rows.factor : 0;
}

/* The rows of the largest table that `input` indexes as it is, or 0. */
static int64_t table_rows(const graph *g, const value *input) {
    int64_t most = 0;
    for (size_t i = 0; i < g->nodes.count; i++) {
        const value *indices = NULL;
        int64_t rows = rows_indexed(&indices, g->nodes.items[i]);
        while (rows > most && indices != input &&
               (value_is(indices, &op_cast) || (indices->producer->op->flags & OP_VIEW)))
            indices = value_input(indices, 0);
        most = rows > most && indices == input ? rows : most;
    }
    return most;
}

static bool could_hold_tokens(const value *v) {
    return dtype_is_numeric(v->type.dtype) && (v->type.rank == 2 || v->type.rank == RANK_UNKNOWN);
}

/* Models have a handful of segments, and more words than that. */
enum { MOST_SEGMENTS = 16 };

static bool acts_as(const thaw_model *m, const port *input, input_role role) {
    if (is_spelt(input->name, " label labels labelids inputlabels tags tagids targets y inputy "))
        return false;
    int64_t rows = table_rows(&m->graph, input->value);
    if (role == INPUT_MASK)
        return rows == 0 && input->value->type.rank == 2;
    return role == INPUT_IDS ? rows > MOST_SEGMENTS : rows > 0 && rows <= MOST_SEGMENTS;
}

static bool is_called(const thaw_model *m, const port *input, input_role role) {
    (void)m;
    return is_spelt(input->name, usual_names[role]);
}

/* Where a signature takes serialized examples, the tokens go in behind their parser. */
static const port_list *token_ports(const thaw_model *m) {
    const port_list *inputs = &model_signature(m)->inputs;
    for (size_t i = 0; i < inputs->count; i++)
        if (could_hold_tokens(inputs->items[i].value))
            return inputs;
    return m->features.count > 0 ? &m->features : inputs;
}

/* Fills each role that has no input yet, if just one of the free inputs fits it. */
static void assign_roles(port roles[INPUT_ROLES], const thaw_model *m,
                         bool (*fits)(const thaw_model *, const port *, input_role)) {
    const port_list *inputs = token_ports(m);
    for (input_role role = 0; role < INPUT_ROLES; role++) {
        size_t found = 0;
        port candidate = {0};
        for (size_t i = 0; !roles[role].value && found < 2 && i < inputs->count; i++) {
            const port *input = &inputs->items[i];
            bool taken = false;
            for (input_role other = 0; other < INPUT_ROLES; other++)
                taken |= roles[other].value == input->value;
            if (!taken && could_hold_tokens(input->value) && fits(m, input, role)) {
                candidate = *input;
                found++;
            }
        }
        if (found == 1)
            roles[role] = candidate;
    }
}

static thaw_status find_roles(port roles[INPUT_ROLES], bool is_guessed[INPUT_ROLES],
                              const thaw_model *m, thaw_error *err) {
    const port_list *inputs = token_ports(m);
    TRY(model_require_signature(m, err));
    for (input_role role = 0; role < INPUT_ROLES; role++) {
        roles[role] = (port){m->text.roles[role]};
        if (roles[role].name)
            TRY(model_find(&roles[role].value, m, inputs, "input", roles[role].name, err));
    }
    assign_roles(roles, m, is_called);
    for (input_role role = 0; role < INPUT_ROLES; role++)
        is_guessed[role] = !roles[role].value;
    assign_roles(roles, m, acts_as);
    for (input_role role = 0; role < INPUT_ROLES; role++)
        is_guessed[role] &= roles[role].value != NULL;
    if (roles[INPUT_IDS].value)
        return THAW_OK;
    error_set(err, THAW_ERROR_MODEL,
              "%s: it is not clear which input takes token ids; if one does, name it with "
              "--role ids=NAME. The inputs are",
              m->name);
    port_list_append_names(err, inputs);
    return THAW_ERROR_MODEL;
}

static thaw_status add_role(text_inputs *out, const port *input, input_role role, thaw_error *err) {
    const tensor_type *declared = &input->value->type;
    tensor_type so_far = {.rank = 2, .dims = {out->batch, out->tokens}};
    if (declared->dtype == THAW_STRING || type_shapes_differ(declared, &so_far))
        return FAIL(err, THAW_ERROR_MODEL,
                    "the input \"%s\" is %s %s, but the %s must be numbers of shape %s",
                    input->name, dtype_name(declared->dtype), type_text(declared).text,
                    input_role_name(role), type_text(&so_far).text);
    if (declared->rank == 2) {
        out->batch = dim_merge(out->batch, declared->dims[0]);
        out->tokens = dim_merge(out->tokens, declared->dims[1]);
    }
    if (dim_is(out->batch, 0) || dim_is(out->tokens, 0))
        return FAIL(err, THAW_ERROR_MODEL, "the input \"%s\" has no room for tokens", input->name);
    thaw_dtype dtype = declared->dtype == THAW_DTYPE_UNKNOWN ? THAW_INT32 : declared->dtype;
    out->feed_of[role] = (int)out->feed_count;
    out->names[out->feed_count] = input->name;
    out->feeds[out->feed_count++] = (feed){input->value, {.dtype = dtype, .rank = 2}};
    return THAW_OK;
}

static void add_training_switch(text_inputs *out, const port *input) {
    const tensor_type *t = &input->value->type;
    bool keeps = is_spelt(input->name, " keepprob dropoutkeepprob keeprate ");
    bool is_off_at_0 = is_spelt(
        input->name, " istraining training istrain keraslearningphase dropoutrate droprate ");
    if (!value_is(input->value, &op_input) || t->rank > 0 || !dtype_is_numeric(t->dtype) ||
        out->feed_count == MAX_TEXT_FEEDS || !(keeps || is_off_at_0))
        return;
    out->names[out->feed_count] = input->name;
    out->feeds[out->feed_count++] = (feed){input->value, {.dtype = t->dtype}, true, keeps};
}

static void shape_feeds(text_inputs *inputs) {
    for (size_t i = 0; i < inputs->feed_count && !inputs->feeds[i].is_fixed; i++) {
        inputs->feeds[i].type.dims[0] = inputs->batch;
        inputs->feeds[i].type.dims[1] = inputs->tokens;
    }
}

/* If `n` reshapes something that has a row for each token to [batch, tokens, row], then whichever
 * of those two it gives as a number is the only size that the graph can take. */
static void note_fixed_sizes(text_inputs *inputs, dim all_tokens, const node *n) {
    const tensor_type *to = &n->outputs->type;
    if (n->op != &op_reshape || to->rank < 2 || dim_is(to->dims[1], 1))
        return;
    dim row = dim_divide_exactly(type_count(&n->inputs[0]->type), all_tokens);
    dim batch = to->dims[0], tokens = to->dims[1];
    if (!dim_is_number(row) || row.factor == 0 || !dim_equal(row, type_span(to, 2, to->rank)) ||
        !(batch.unknown || batch.factor > 0) || !(tokens.unknown || tokens.factor > 0))
        return;
    /* An axis that the graph computes might as well be the other one, as in [tokens, batch]. */
    if (dim_is_number(tokens) && !dim_is_number(inputs->tokens) &&
        (batch.unknown || dim_is_number(batch) || dim_equal(batch, inputs->batch)))
        inputs->tokens = tokens;
    if (dim_is_number(batch) && !dim_is_number(inputs->batch) && dim_equal(tokens, inputs->tokens))
        inputs->batch = batch;
}

/* Placeholders may leave open what the graph does not: optimize_for_inference takes their shapes
 * off. A graph that cannot be cut says why when it is compiled. */
static void find_fixed_sizes(text_inputs *inputs, const thaw_model *m) {
    dim all_tokens = dim_mul(inputs->batch, inputs->tokens);
    graph g = {0};
    port_list ports = {0};
    arena memory = {.meter = m->meter};
    if (!dim_is_number(all_tokens) &&
        text_reach_cut(&g, &ports, m, inputs, &memory, NULL) == THAW_OK)
        for (size_t i = 0; i < g.nodes.count; i++)
            note_fixed_sizes(inputs, all_tokens, g.nodes.items[i]);
    free(ports.items);
    graph_free(&g);
    arena_free(&memory);
    shape_feeds(inputs);
}

thaw_status text_inputs_find(text_inputs *out, const thaw_model *m, thaw_error *err) {
    port roles[INPUT_ROLES];
    *out = (text_inputs){.feed_of = {-1, -1, -1}, .batch = dim_symbol(1), .tokens = dim_symbol(2)};
    TRY(find_roles(roles, out->is_guessed, m, err));
    out->vocabulary = table_rows(&m->graph, roles[INPUT_IDS].value);
    for (input_role role = 0; role < INPUT_ROLES; role++)
        if (roles[role].value)
            TRY(error_at(add_role(out, &roles[role], role, err), err, m->name));
    shape_feeds(out);
    const port_list *inputs = &model_signature(m)->inputs;
    for (size_t i = 0; i < inputs->count; i++)
        add_training_switch(out, &inputs->items[i]);
    find_fixed_sizes(out, m);
    return THAW_OK;
}

static thaw_status settle_size(int *size, dim declared, int usual, const char *what,
                               thaw_error *err) {
    if (*size == 0)
        *size = dim_is_number(declared) ? (int)declared.factor : usual;
    if (*size < 0)
        return FAIL(err, THAW_ERROR_ARGUMENT, "the %s cannot be negative", what);
    if (dim_differs(declared, dim_of(*size)))
        return FAIL(err, THAW_ERROR_DATA, "the graph's %s is fixed at %" PRId64 ", not %d", what,
                    declared.factor, *size);
    return THAW_OK;
}

/* The ids are spread over the vocabulary, as a text's are. */
static double sample_element(const text_inputs *inputs, size_t feed_index, size_t index) {
    if ((int)feed_index == inputs->feed_of[INPUT_IDS])
        return (double)(1 + index * 7919 %
                                (size_t)(inputs->vocabulary > 1 ? inputs->vocabulary - 1 : 1));
    return (int)feed_index == inputs->feed_of[INPUT_MASK] ? 1 : inputs->feeds[feed_index].number;
}

static thaw_status add_samples(thaw_tensors *set, const text_inputs *inputs, const shape *padded,
                               thaw_error *err) {
    for (size_t i = 0; i < inputs->feed_count; i++) {
        thaw_dtype dtype = inputs->feeds[i].type.dtype;
        thaw_tensor *t;
        TRY(tensor_create(&t, NULL, dtype, inputs->feeds[i].is_fixed ? &(shape){0} : padded, err));
        for (size_t k = 0; k < tensor_count(&t->view); k++) {
            double element = sample_element(inputs, i, k);
            dtype_convert((char *)t->view.data + k * dtype_size(dtype), dtype, &element,
                          THAW_FLOAT64, 1);
        }
        TRY(tensors_add(set, inputs->names[i], t, err));
    }
    return THAW_OK;
}

thaw_status text_inputs_sample(thaw_tensors **out, const thaw_model *m, int *batch, int *tokens,
                               thaw_error *err) {
    text_inputs inputs;
    int most = m->text.max_tokens, usual = most > 0 && most < 128 ? most : 128;
    TRY(text_inputs_find(&inputs, m, err));
    TRY(error_at(settle_size(batch, inputs.batch, 1, "batch", err), err, m->name));
    TRY(error_at(settle_size(tokens, inputs.tokens, usual, "length", err), err, m->name));
    TRY(tensors_create(out, err));
    thaw_status status = add_samples(*out, &inputs, &(shape){2, {*batch, *tokens}}, err);
    if (status != THAW_OK) {
        tensors_free(*out);
        *out = NULL;
    }
    return status;
}
