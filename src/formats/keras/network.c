/* Models: a Sequential's chain of layers, and a functional model's graph of calls. */
#include <stdlib.h>
#include <string.h>

#include "formats/keras/references.h"

typedef struct {
    keras_layer *layer;
    json_object *json;
    enum { CALL_WAITING, CALL_OPEN, CALL_DONE } state;
    size_t depth; /* How far it is from the outputs. */
    size_t turn;  /* When the walk back from them met it. */
    keras_tensors outputs;
} network_call;

typedef struct {
    network_call *calls;
    size_t count, depth;
} layer_calls;

struct keras_scope {
    keras_importer *im;
    keras_layer *model;
    name_table names; /* To the model's parts. */
    layer_calls *layers;
    VEC(network_call *) pending, order;
    size_t turns;
};

#define FAIL_CONFIG(im, ...) builder_fail(&(im)->b, THAW_ERROR_MODEL, __VA_ARGS__)

/* ---- Finding tensors ---- */

/* A model inside another was first called on its own inputs. That call is not in the config, but
 * some lists count it. */
static size_t count_hidden_calls(const keras_scope *s, const keras_layer *layer,
                                 json_object *json) {
    if (!layer->kind || !(layer->kind->traits & IS_NETWORK))
        return 0;
    bool is_output_of_model = json_object_is_type(json, json_type_array);
    return s->im->source->version < 3 || (is_output_of_model && !keras_is_a(layer, "Sequential"));
}

static network_call *find_call(keras_scope *s, json_object *json) {
    const char *name = reference_layer(json);
    size_t index = name_table_get(&s->names, name, strlen(name));
    if (index != NAME_ABSENT) {
        const layer_calls *layer = &s->layers[index];
        size_t number = reference_number(json, REFERENCE_CALL) -
                        count_hidden_calls(s, &s->model->parts[index], json);
        /* Versions differ in what they count, which cannot matter where there is one call. */
        if (layer->count == 1 || number < layer->count)
            return &layer->calls[layer->count == 1 ? 0 : number];
    }
    FAIL_CONFIG(s->im, "its config refers to a call of \"%s\" that it does not have", name);
    return NULL;
}

static void append_tensor(keras_scope *s, keras_tensors *into, json_object *json) {
    const network_call *call = find_call(s, json);
    size_t index = reference_number(json, REFERENCE_OUTPUT);
    if (!call)
        return;
    value *blocker = call->outputs.count > 0 ? call->outputs.items[0].blocker : NULL;
    if (index < call->outputs.count)
        keras_append(s->im, into, call->outputs.items[index]);
    else if (blocker) /* How many outputs an opaque layer has is not known. */
        keras_append(s->im, into,
                     (keras_tensor){BUILD(&s->im->b, &op_identity, blocker), NULL, blocker});
    else
        FAIL_CONFIG(s->im, "layer \"%s\" has no output %zu", call->layer->name, index);
}

void keras_gather(keras_call *c, keras_tensors *into, json_object *json) {
    reference_list found = references_in(c->im, json);
    if (found.count > 0 && !c->scope)
        REFUSE(c, "its config refers to a tensor");
    for (size_t i = 0; i < found.count && c->scope && c->b->status == THAW_OK; i++)
        append_tensor(c->scope, into, found.items[i].json);
    free(found.items);
}

/* ---- One call ---- */

/* Keras 2 repeats them after every tensor of the first argument. */
static json_object *find_old_kwargs(json_object *json) {
    if (json_length(json) > 0 &&
        json_object_is_type(json_object_array_get_idx(json, 0), json_type_string))
        return json_object_array_get_idx(json, 3);
    if (json_length(json) > 0)
        return find_old_kwargs(json_object_array_get_idx(json, 0));
    if (!json_object_is_type(json, json_type_object) || json_object_object_length(json) == 0)
        return NULL;
    struct json_object_iterator first = json_object_iter_begin(json);
    return find_old_kwargs(json_object_iter_peek_value(&first));
}

static keras_call describe_call(keras_scope *s, const network_call *call) {
    keras_call c = {.im = s->im, .b = &s->im->b, .layer = call->layer, .scope = s};
    if (s->im->source->version < 3) {
        bool is_wrapped = json_length(call->json) == 1;
        c.first = is_wrapped ? json_object_array_get_idx(call->json, 0) : call->json;
        c.kwargs = find_old_kwargs(call->json);
    } else if (json_object_object_get_ex(call->json, "args", &c.args)) {
        c.args = keras_plain(c.args);
        c.kwargs = json_member(call->json, "kwargs", json_type_object);
    }
    return c;
}

static void open_call(keras_scope *s, json_object *json) {
    reference_list found = references_in(s->im, json);
    for (size_t i = found.count; i-- > 0;) {
        network_call *needed = find_call(s, found.items[i].json);
        if (needed && needed->state == CALL_OPEN)
            FAIL_CONFIG(s->im, "layer \"%s\" depends on itself", needed->layer->name);
        else if (needed && needed->state == CALL_WAITING && !VEC_PUSH(&s->pending, needed))
            builder_fail_memory(&s->im->b);
    }
    free(found.items);
}

/* The first argument, which Keras 3 may have been given by name. */
static json_object *first_argument(const keras_call *c) {
    char name[32] = "";
    if (!c->layer->kind)
        return NULL;
    const char *arguments = keras_arguments(c->layer->kind);
    memcpy(name, arguments, size_min(strcspn(arguments, " |"), sizeof name - 1));
    return keras_option(c, name);
}

static void remove_masks(keras_scope *s, json_object *json) {
    reference_list found = references_in(s->im, json);
    for (size_t i = 0; i < found.count; i++) {
        network_call *source = find_call(s, found.items[i].json);
        size_t index = reference_number(found.items[i].json, REFERENCE_OUTPUT);
        if (source && index < source->outputs.count)
            source->outputs.items[index].mask = NULL;
    }
    free(found.items);
}

static void make_call(keras_scope *s, network_call *call) {
    keras_call c = describe_call(s, call);
    json_object *arguments[] = {c.first, c.args, c.kwargs};
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        keras_gather(&c, &c.reads, arguments[i]);
    c.first = first_argument(&c);
    keras_gather(&c, &c.inputs, c.first);
    keras_apply(&c);
    for (size_t i = 0; c.takes_masks && i < COUNT_OF(arguments); i++)
        remove_masks(s, arguments[i]);
    call->outputs = c.outputs;
}

/* ---- The order of the calls. It is Keras's own, since a call can take masks from later ones. ----
 */

/* Lists the calls that `outputs` need, each after those that it reads. */
static void list_needed(keras_scope *s, json_object *outputs) {
    open_call(s, outputs);
    while (s->pending.count > 0 && s->im->b.status == THAW_OK) {
        network_call *call = s->pending.items[s->pending.count - 1];
        keras_call c = describe_call(s, call);
        if (call->state == CALL_WAITING) {
            call->state = CALL_OPEN;
            open_call(s, c.kwargs);
            open_call(s, c.first ? c.first : c.args);
            continue;
        }
        s->pending.count--;
        if (call->state == CALL_OPEN && !VEC_PUSH(&s->order, call))
            builder_fail_memory(&s->im->b);
        call->state = CALL_DONE;
    }
}

static void deepen(keras_scope *s, network_call *call, size_t depth) {
    call->depth = size_max(call->depth, depth);
    call->turn = call->turn ? call->turn : ++s->turns;
}

static void deepen_sources(keras_scope *s, json_object *json, size_t depth) {
    reference_list found = references_in(s->im, json);
    for (size_t i = 0; i < found.count; i++) {
        network_call *source = find_call(s, found.items[i].json);
        if (source)
            deepen(s, source, depth);
    }
    free(found.items);
}

static int compare_calls(const void *left, const void *right) {
    const network_call *a = *(network_call *const *)left, *b = *(network_call *const *)right;
    if (a->depth != b->depth)
        return a->depth > b->depth ? -1 : 1;
    return (a->turn > b->turn) - (a->turn < b->turn);
}

static void sort_by_depth(keras_scope *s) {
    for (size_t i = s->order.count; i-- > 0;) {
        network_call *call = s->order.items[i];
        layer_calls *layer = &s->layers[call->layer - s->model->parts];
        keras_call c = describe_call(s, call);
        deepen(s, call, layer->depth);
        layer->depth = call->depth;
        deepen_sources(s, c.first ? c.first : c.args, call->depth + 1);
        deepen_sources(s, c.kwargs, call->depth + 1);
    }
    if (s->order.count > 1)
        qsort(s->order.items, s->order.count, sizeof *s->order.items, compare_calls);
}

/* ---- Functional models ---- */

static bool list_calls(keras_scope *s) {
    arena *memory = &s->im->memory;
    s->layers = arena_alloc(memory, s->model->part_count, sizeof *s->layers);
    for (size_t i = 0; s->layers && i < s->model->part_count; i++) {
        keras_layer *layer = &s->model->parts[i];
        json_object *calls = json_member(layer->record, "inbound_nodes", json_type_array);
        layer_calls *own = &s->layers[i];
        own->count = size_max(json_length(calls), 1); /* An input has none. */
        own->calls = arena_alloc(memory, own->count, sizeof *own->calls);
        if (name_table_get(&s->names, layer->name, strlen(layer->name)) != NAME_ABSENT)
            FAIL_CONFIG(s->im, "two layers are called \"%s\"", layer->name);
        if (!own->calls || !name_table_put(&s->names, layer->name, strlen(layer->name), i))
            return false;
        keras_spend(s->im, own->count);
        for (size_t k = 0; k < own->count; k++)
            own->calls[k] =
                (network_call){layer, calls ? json_object_array_get_idx(calls, k) : NULL};
    }
    return s->layers != NULL;
}

static json_object *ends_of(const keras_layer *model, const char *key) {
    return keras_member(model->config, model->kind, key);
}

static void give_inputs(keras_scope *s, keras_call *c) {
    json_object *ends = ends_of(c->layer, "input_layers");
    reference_list inputs = references_in(c->im, ends);
    bool given_by_key =
        json_object_is_type(c->first, json_type_object) && !keras_is_reference(c->first);
    if (inputs.count != c->inputs.count ||
        (inputs.count > 1 && given_by_key != json_object_is_type(ends, json_type_object) &&
         c->first))
        REFUSE(c, "it is not called with the inputs that it was built with");
    for (size_t i = 0; i < inputs.count && c->b->status == THAW_OK; i++) {
        network_call *call = find_call(s, inputs.items[i].json);
        if (call) {
            call->state = CALL_DONE;
            keras_append(c->im, &call->outputs, c->inputs.items[i]);
        }
    }
    free(inputs.items);
}

static void lower_functional(keras_call *c) {
    keras_scope s = {.im = c->im, .model = c->layer};
    json_object *outputs = ends_of(c->layer, "output_layers");
    if (list_calls(&s)) {
        give_inputs(&s, c);
        list_needed(&s, outputs);
        sort_by_depth(&s);
        for (size_t i = 0; i < s.order.count && c->b->status == THAW_OK; i++)
            make_call(&s, s.order.items[i]);
        keras_gather(&(keras_call){.im = c->im, .b = c->b, .scope = &s}, &c->outputs, outputs);
    } else {
        builder_fail_memory(c->b);
    }
    name_table_free(&s.names);
    free(s.pending.items);
    free(s.order.items);
}

/* ---- Sequential models ---- */

static void lower_sequential(keras_call *c) {
    keras_tensors tensors = c->inputs;
    for (size_t i = keras_is_a(c->layer->parts, "InputLayer"); i < c->layer->part_count; i++)
        tensors = keras_apply_part(c, &c->layer->parts[i], tensors);
    for (size_t i = 0; i < tensors.count; i++)
        keras_append(c->im, &c->outputs, tensors.items[i]);
}

static void lower_stray_input(keras_call *c) {
    REFUSE(c, "it is not one of the model's inputs");
}

const keras_kind keras_network_layers[] = {
    {"Functional Model", lower_functional, .traits = IS_NETWORK | ANY_OPTIONS},
    {"Sequential", lower_sequential, .traits = IS_NETWORK | ANY_OPTIONS},
    {"InputLayer", lower_stray_input, .traits = ANY_OPTIONS},
    {0},
};
