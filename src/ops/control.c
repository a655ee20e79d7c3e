/* Branches and loops. The executor runs their subgraphs, so they have no evaluation of their own,
 * and their shape rules apply only while a graph is built. */
#include "ops/operands.h"

static thaw_status check_inputs(const op_typing *t) {
    for (size_t part = 0; part < 2; part++)
        if (t->attrs[part].graph->inputs.count != t->node->input_count)
            return FAIL(t->err, THAW_ERROR_MODEL, "a subgraph of %s has the wrong number of inputs",
                        t->node->op->name);
    return THAW_OK;
}

static thaw_status check_condition(const op_typing *t, const tensor_type *condition) {
    if ((condition->dtype != THAW_BOOL && condition->dtype != THAW_DTYPE_UNKNOWN) ||
        dim_differs(type_count(condition), dim_of(1)))
        return MISFIT(t, "a condition must be one bool, but it is %s %s",
                      dtype_name(condition->dtype), type_text(condition).text);
    return THAW_OK;
}

static thaw_status check_same_dtype(const op_typing *t, const value *a, const value *b) {
    thaw_dtype x = a->type.dtype, y = b->type.dtype;
    if (x == y || x == THAW_DTYPE_UNKNOWN || y == THAW_DTYPE_UNKNOWN)
        return THAW_OK;
    return FAIL(t->err, THAW_ERROR_MODEL, "a result of %s is %s one way and %s the other",
                t->node->op->name, dtype_name(x), dtype_name(y));
}

static thaw_status infer_if(const op_typing *t) {
    const value_list *yes = &t->attrs[IF_THEN].graph->outputs;
    const value_list *no = &t->attrs[IF_ELSE].graph->outputs;
    TRY(check_inputs(t));
    TRY(check_condition(t, t->in[0]));
    if (yes->count != no->count)
        return FAIL(t->err, THAW_ERROR_MODEL, "one branch gives %zu results, and the other %zu",
                    yes->count, no->count);
    const uint8_t *known = t->in[0]->data;
    for (size_t i = 0; i < yes->count; i++) {
        TRY(check_same_dtype(t, yes->items[i], no->items[i]));
        bool may_be_yes = known ? *known : !value_is(yes->items[i], &op_fail);
        t->out[i] = type_without_contents(&(may_be_yes ? yes : no)->items[i]->type);
        if (!known && !value_is(no->items[i], &op_fail))
            type_widen(&t->out[i], &no->items[i]->type);
    }
    return THAW_OK;
}

/* The second subgraph of either op has its outputs. */
static int64_t count_results(const attr *attrs) {
    return attrs[1].graph ? (int64_t)attrs[1].graph->outputs.count : 0;
}

const op_def op_if = {.name = "if",
                      .min_inputs = 1,
                      .max_inputs = OP_ANY_COUNT,
                      .attrs = {{"then", ATTR_GRAPH}, {"else", ATTR_GRAPH}},
                      .flags = OP_UNPREDICTABLE | OP_TAKES_UNRANKED,
                      .infer = infer_if,
                      .output_count = count_results};

static thaw_status infer_while(const op_typing *t) {
    const graph *condition = t->attrs[WHILE_CONDITION].graph, *body = t->attrs[WHILE_BODY].graph;
    TRY(check_inputs(t));
    if (condition->outputs.count != 1 || body->outputs.count > body->inputs.count)
        return FAIL(t->err, THAW_ERROR_MODEL,
                    "a subgraph of while has the wrong number of outputs");
    TRY(check_condition(t, &condition->outputs.items[0]->type));
    for (size_t i = 0; i < body->outputs.count; i++) {
        TRY(check_same_dtype(t, body->inputs.items[i], body->outputs.items[i]));
        t->out[i] = body->inputs.items[i]->type;
    }
    return THAW_OK;
}

const op_def op_while = {.name = "while",
                         .min_inputs = 1,
                         .max_inputs = OP_ANY_COUNT,
                         .attrs = {{"condition", ATTR_GRAPH}, {"body", ATTR_GRAPH}},
                         .flags = OP_UNPREDICTABLE | OP_TAKES_UNRANKED,
                         .infer = infer_while,
                         .output_count = count_results};

static thaw_status infer_fail(const op_typing *t) {
    (void)t;
    return THAW_OK;
}

static thaw_status measure_fail(const op_call *c) {
    return MISFIT(c, "%s", c->attrs[0].text);
}

const op_def op_fail = {.name = "fail",
                        .attrs = {{"message", ATTR_TEXT}},
                        .flags = OP_UNPREDICTABLE,
                        .infer = infer_fail,
                        .measure = measure_fail};
