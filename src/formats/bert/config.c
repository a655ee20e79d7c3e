#include "formats/bert/config.h"

#include <string.h>

static const bert_activation activations[] = {
    {"gelu", &op_gelu},
    {"gelu_python", &op_gelu},
    {"gelu_new", &op_gelu_tanh},
    {"gelu_fast", &op_gelu_tanh},
    {"gelu_accurate", &op_gelu_tanh},
    {"gelu_pytorch_tanh", &op_gelu_tanh},
    {"gelu_python_tanh", &op_gelu_tanh},
    {"relu", &op_relu},
    {"tanh", &op_tanh},
    {"sigmoid", &op_sigmoid},
    {"silu", &op_sigmoid, true},
    {"swish", &op_sigmoid, true},
    {"linear", NULL},
    {"torch.nn.modules.activation.GELU", &op_gelu},
    {"torch.nn.modules.activation.ReLU", &op_relu},
    {"torch.nn.modules.activation.Tanh", &op_tanh},
    {"torch.nn.modules.activation.Sigmoid", &op_sigmoid},
    {"torch.nn.modules.activation.SiLU", &op_sigmoid, true},
    {"torch.nn.modules.linear.Identity", NULL},
};

const bert_activation *bert_find_activation(const char *name) {
    for (size_t i = 0; i < COUNT_OF(activations); i++)
        if (strcmp(activations[i].name, name) == 0)
            return &activations[i];
    return NULL;
}

const char *bert_name_activation(const op_def *op, bool gates, const char *prefix) {
    for (size_t i = 0; i < COUNT_OF(activations); i++)
        if (activations[i].op == op && activations[i].gates == gates &&
            strncmp(activations[i].name, prefix, strlen(prefix)) == 0)
            return activations[i].name;
    return NULL;
}

value *bert_activate(builder *b, const bert_activation *f, value *x) {
    value *y = f->op ? BUILD(b, f->op, x) : x;
    return f->gates ? BUILD(b, &op_mul, x, y) : y;
}
