/* Recurrent layers. Keras orders an LSTM's and a GRU's gates as op_recurrent does. */
#include <string.h>

#include "formats/keras/call.h"

typedef struct {
    keras_tensor sequences;
    const keras_tensor *states; /* NULL to start from zeros. */
    bool ignores_mask;
    bool turns;      /* It runs the other way than its config says. */
    bool is_flipped; /* Its outputs are wanted in the opposite order to that of its steps. */
    bool is_half;    /* Of a Bidirectional. */
} run_options;

static void declare_in(keras_layer *layer, const char *group) {
    keras_declare(layer, "kernel", group, true);
    keras_declare(layer, "recurrent_kernel", group, true);
    keras_declare_bias(layer, "bias", group);
}

static void declare_layer(keras_layer *layer) {
    declare_in(layer, "cell");
}

static void declare_cell(keras_layer *layer) {
    declare_in(layer, "");
}

static cell_function read_function(keras_call *c, const char *option) {
    static const struct {
        const char *names;
        cell_function function;
    } functions[] = {
        {"linear", CELL_LINEAR},     {"tanh", CELL_TANH},        {"sigmoid", CELL_SIGMOID},
        {"relu", CELL_RELU},         {"relu6", CELL_RELU6},      {"elu", CELL_ELU},
        {"selu", CELL_SELU},         {"gelu", CELL_GELU},        {"swish silu", CELL_SWISH},
        {"softsign", CELL_SOFTSIGN}, {"softplus", CELL_SOFTPLUS}};
    const char *name = keras_function_name(c, option);
    if (strcmp(name, "hard_sigmoid") == 0)
        return keras_is_3(c) ? CELL_HARD_SIGMOID_SIXTH : CELL_HARD_SIGMOID_FIFTH;
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (keras_word_index(functions[i].names, name) >= 0)
            return functions[i].function;
    REFUSE(c, "its %s is %s", option, name);
    return CELL_LINEAR;
}

/* For reading the options and weights of a layer that is not called on its own. */
static keras_call look_into(const keras_call *c, keras_layer *part) {
    return (keras_call){.im = c->im, .b = c->b, .layer = part};
}

/* The layer that has the cell's options and weights: `layer` itself, or an RNN's cell. */
static keras_layer *find_cell(keras_call *c, keras_layer *layer) {
    keras_layer *cell = layer && keras_is_a(layer, "RNN") ? keras_part(layer, "cell") : layer;
    if (!cell || !cell->kind || !layer->kind ||
        (cell->kind->declare != declare_layer && cell->kind->declare != declare_cell)) {
        REFUSE(c, "it runs a %s", cell ? cell->type : "layer that is not described");
        return NULL;
    }
    if (layer->problem || cell->problem)
        REFUSE(c, "%s", layer->problem ? layer->problem : cell->problem);
    return cell;
}

static size_t count_states(const keras_layer *cell) {
    return cell->kind->variant == CELL_LSTM ? 2 : 1;
}

static recurrent_layer read_cell(keras_call *c) {
    recurrent_layer r = {.cell = (cell_kind)c->layer->kind->variant,
                         .function = read_function(c, "activation"),
                         .gate_function = read_function(c, "recurrent_activation"),
                         .input_weight = keras_weight(c, "kernel"),
                         .state_weight = keras_weight(c, "recurrent_kernel"),
                         .input_bias = keras_weight(c, "bias")};
    if (r.cell == CELL_GRU && keras_flag(c, "reset_after", false)) {
        value *biases = r.input_bias;
        r.cell = CELL_GRU_RESET_AFTER;
        r.input_bias = biases ? build_take(c->b, biases, 0, 0) : NULL;
        r.state_bias = biases ? build_take(c->b, biases, 0, 1) : NULL;
    }
    return r;
}

static value *take_step(keras_call *c, value *steps, int64_t step) {
    enum { BATCH = 1, TIME = 2 }; /* As bits. */
    const attr *masks = ATTRS({.i = BATCH}, {.i = BATCH}, {.i = 0}, {.i = 0}, {.i = TIME});
    return BUILD_WITH(c->b, &op_strided_slice, masks, steps, BUILD_INTS(c->b, 0, step),
                      BUILD_INTS(c->b, 0, step + 1), BUILD_INTS(c->b, 1, 1));
}

/* Gives the output of `c`'s layer, and its states if it returns them. */
static void run(keras_call *c, keras_layer *cell, run_options how) {
    keras_call of_cell = look_into(c, cell);
    recurrent_layer r = read_cell(&of_cell);
    bool every_step = keras_flag(c, "return_sequences", false);
    r.mask = how.ignores_mask ? NULL : how.sequences.mask;
    r.reverse = keras_flag(c, "go_backwards", false) != how.turns;
    r.zero_masked = how.is_half ? every_step : keras_flag(c, "zero_output_for_mask", false);
    r.h = how.states ? build_cast(c->b, how.states[0].value, THAW_FLOAT32) : NULL;
    r.c = how.states && r.cell == CELL_LSTM ? build_cast(c->b, how.states[1].value, THAW_FLOAT32)
                                            : NULL;
    value *steps = build_recurrent(c->b, build_cast(c->b, how.sequences.value, THAW_FLOAT32), &r);
    if (every_step)
        keras_give_masked(
            c, r.reverse != how.is_flipped ? OP(c, reverse, steps, BUILD_INTS(c->b, 1)) : steps,
            keras_since(c, SEQUENCES_DROP_MASKS) ? NULL : how.sequences.mask);
    else /* A masked step's output need not be the state. */
        keras_give(c, r.mask ? take_step(c, steps, r.reverse ? 0 : -1)
                             : build_output(c->b, steps, RECURRENT_LAST_H));
    for (size_t i = 0; keras_flag(c, "return_state", false) && i < count_states(cell); i++)
        keras_give(c, build_output(c->b, steps, RECURRENT_LAST_H + i));
}

/* Keras 2 passes them after the sequences, and Keras 3 by name. NULL if there are none. */
static const keras_tensor *initial_states(keras_call *c, size_t wanted) {
    keras_tensors states = {0};
    json_object *named = keras_option(c, "initial_state");
    for (size_t i = 1; i < c->inputs.count; i++)
        keras_append(c->im, &states, c->inputs.items[i]);
    if (states.count == 0)
        keras_gather(c, &states, named);
    if ((states.count > 0 || named) && states.count != wanted)
        REFUSE(c, "its initial state is not %zu of the model's tensors", wanted);
    return states.count == wanted ? states.items : NULL;
}

/* Keras 3 hands a layer its input's mask only if the call has no other tensor. */
static run_options start_run(keras_call *c, size_t state_count) {
    const keras_tensor *states = initial_states(c, state_count);
    return (run_options){keras_input(c, 0), states,
                         states && keras_is_3(c) && !keras_option(c, "mask")};
}

static void lower_recurrent(keras_call *c) {
    keras_layer *cell = find_cell(c, c->layer);
    if (cell)
        run(c, cell, start_run(c, count_states(cell)));
}

static void lower_lone_cell(keras_call *c) {
    REFUSE(c, "it is called outside an RNN layer");
}

static void merge_directions(keras_call *c, keras_tensor forward, keras_tensor backward) {
    enum { CONCAT, SUM, PRODUCT, AVERAGE };
    if (!keras_option(c, "merge_mode")) {
        keras_append(c->im, &c->outputs, forward);
        keras_append(c->im, &c->outputs, backward);
        return;
    }
    int mode = keras_choice(c, "merge_mode", "concat sum mul ave");
    value *y = mode == CONCAT ? OP(c, concat, forward.value, backward.value, build_int(c->b, -1))
                              : BUILD(c->b, mode == PRODUCT ? &op_mul : &op_add, forward.value,
                                      backward.value);
    keras_give_masked(c, mode == AVERAGE ? OP(c, mul, y, keras_number(c, 0.5)) : y, forward.mask);
}

static void lower_bidirectional(keras_call *c) {
    keras_call halves[] = {look_into(c, keras_part(c->layer, "forward_layer")),
                           look_into(c, keras_part(c->layer, "backward_layer"))};
    keras_layer *forward = find_cell(c, halves[0].layer), *backward = find_cell(c, halves[1].layer);
    if (!forward || !backward)
        return;
    run_options how = start_run(c, count_states(forward) + count_states(backward));
    how.is_half = true;
    run(&halves[0], forward, how);
    how.states = how.states ? how.states + count_states(forward) : NULL;
    how.turns = !keras_option(c, "backward_layer");
    how.is_flipped = true;
    run(&halves[1], backward, how);
    if (halves[0].outputs.count == 0 || halves[1].outputs.count == 0)
        return;
    merge_directions(c, halves[0].outputs.items[0], halves[1].outputs.items[0]);
    for (size_t half = 0; half < COUNT_OF(halves); half++)
        for (size_t i = 1; i < halves[half].outputs.count; i++)
            keras_append(c->im, &c->outputs, halves[half].outputs.items[i]);
}

#define CELL                                                                                       \
    "units activation recurrent_activation use_bias unit_forget_bias reset_after dropout "         \
    "recurrent_dropout implementation"
#define RNN "return_sequences return_state go_backwards zero_output_for_mask unroll use_cudnn"
#define ARGUMENTS "sequences|inputs initial_state"

const keras_kind keras_recurrent_layers[] = {
    {"SimpleRNN", lower_recurrent, RNN " " CELL, declare_layer, 0, ARGUMENTS,
     .variant = CELL_SIMPLE},
    {"LSTM", lower_recurrent, RNN " " CELL, declare_layer, 0, ARGUMENTS, .variant = CELL_LSTM},
    {"GRU", lower_recurrent, RNN " " CELL, declare_layer, 0, ARGUMENTS, .variant = CELL_GRU},
    {"SimpleRNNCell", lower_lone_cell, CELL, declare_cell, .variant = CELL_SIMPLE},
    {"LSTMCell", lower_lone_cell, CELL, declare_cell, .variant = CELL_LSTM},
    {"GRUCell", lower_lone_cell, CELL, declare_cell, .variant = CELL_GRU},
    {"RNN", lower_recurrent, RNN " cell", NULL, 0, ARGUMENTS},
    {"Bidirectional", lower_bidirectional, "layer backward_layer merge_mode", NULL, 0, ARGUMENTS},
    {0},
};
