/* Reading off a training graph the few facts that a BERT's weights do not show. Nothing is lowered,
 * so the graph's input pipeline and optimizer may use any op. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "formats/bert_checkpoint/importer.h"
#include "formats/tensorflow/node_list.h"
#include "formats/tensorflow/text_format.h"

enum { META_GRAPH_DEF = 2 };

/* More nodes than dropout and reshaping put between two layers. */
enum { LONGEST_DETOUR = 32 };

typedef const tf_linked_node *graph_node;

static graph_node input_of(const tf_node_list *g, graph_node n, size_t index) {
    bool has = n && index < n->def.input_count && !n->edges[index].is_control;
    return has ? &g->nodes.items[n->edges[index].node] : NULL;
}

/* `ops` has a space before and after each name. */
static bool is_op(graph_node n, const char *ops) {
    char word[48];
    return n && snprintf(word, sizeof word, " %s ", n->def.op) < (int)sizeof word &&
           strstr(ops, word);
}

static bool is_under(graph_node n, const char *scope) {
    return n && strstr(n->def.name, scope) && !strstr(n->def.name, "gradients");
}

/* The node that `n` passes on, but for its shape, its type and dropout. */
static graph_node origin_of(const tf_node_list *g, graph_node n) {
    for (int i = 0; i < LONGEST_DETOUR; i++, n = input_of(g, n, 0))
        if (!is_op(n, " Identity ReadVariableOp Reshape Cast Transpose Switch Merge ") &&
            !(is_op(n, " Mul RealDiv ") && is_under(n, "dropout")))
            break;
    return n;
}

/* Element `index` of a constant or of a stack of scalars, counting back from the end; or 0. */
static int64_t size_from_end(const tf_node_list *g, graph_node n, size_t index, arena *memory) {
    if (is_op(n, " Pack ")) {
        size_t count = (size_t)tf_attr_int(&n->def, "N", 0);
        n = index < count ? input_of(g, n, count - 1 - index) : NULL;
        index = 0;
    }
    tf_tensor t;
    if (!is_op(n, " Const ") ||
        tf_read_tensor(&t, tf_attr_field(&n->def, "value", TF_TENSOR).bytes, memory, NULL) !=
            THAW_OK ||
        !dtype_is_integer(t.elements.dtype) || index >= shape_count(&t.shape))
        return 0;
    size_t stored = shape_count(&t.elements.shape), place = stored > index ? stored - 1 - index : 0;
    int64_t size;
    return weight_read(&t.elements, place, 1, THAW_INT64, &size, NULL) == THAW_OK ? size : 0;
}

/* Attention reshapes to [..., heads, width / heads]. */
static int64_t find_heads(tf_node_list *g, int64_t width) {
    for (graph_node n = g->nodes.items; n < g->nodes.items + g->nodes.count; n++) {
        if (!is_op(n, " Reshape ") || !is_under(n, "/layer_0/attention/self/"))
            continue;
        int64_t size = size_from_end(g, input_of(g, n, 1), 0, &g->memory);
        int64_t heads = size_from_end(g, input_of(g, n, 1), 1, &g->memory);
        if (size > 0 && width % size == 0 && heads == width / size)
            return heads;
    }
    return 0;
}

static const bert_activation *find_activation(const tf_node_list *g) {
    bool erf = false, tanh = false, relu = false, product = false;
    for (graph_node n = g->nodes.items; n < g->nodes.items + g->nodes.count; n++) {
        if (!is_under(n, "/layer_0/intermediate/") || is_under(n, "/kernel") ||
            is_under(n, "/bias"))
            continue;
        erf |= is_op(n, " Erf Erfc ");
        tanh |= is_op(n, " Tanh ");
        relu |= is_op(n, " Relu ");
        product |= is_op(n, " Mul ");
    }
    return bert_find_activation(erf    ? "gelu"
                                : tanh ? (product ? "gelu_new" : "tanh")
                                : relu ? "relu"
                                       : "");
}

static graph_node find_product(const tf_node_list *g, const char *matrix) {
    for (graph_node n = g->nodes.items; n < g->nodes.items + g->nodes.count; n++) {
        if (!is_op(n, " MatMul BatchMatMul BatchMatMulV2 ") || !is_under(n, ""))
            continue;
        graph_node operand = origin_of(g, input_of(g, n, 1));
        if (operand && strcmp(operand->def.name, matrix) == 0)
            return n;
    }
    return NULL;
}

/* Whether `n` is the product with its bias added. */
static bool gives_logits(const tf_node_list *g, graph_node n, graph_node product) {
    n = origin_of(g, n);
    return is_op(n, " BiasAdd Add AddV2 ") && origin_of(g, input_of(g, n, 0)) == product;
}

static head_input find_head_input(const tf_node_list *g, graph_node product, int64_t layers) {
    char last_norm[64];
    snprintf(last_norm, sizeof last_norm, "/layer_%" PRId64 "/output/LayerNorm/", layers - 1);
    graph_node x = origin_of(g, input_of(g, product, 0));
    /* Without this flag the matrix is not [labels, width], as the scripts have it. */
    bool is_usual = product && (tf_attr_bool(&product->def, "transpose_b", false) ||
                                tf_attr_bool(&product->def, "adj_y", false) ||
                                is_op(input_of(g, product, 1), " Transpose "));
    if (is_usual && is_op(x, " Tanh ") && is_under(x, "/pooler/dense/"))
        return FED_POOLED;
    return is_usual && is_under(x, last_norm) ? FED_TOKENS : FED_OTHERWISE;
}

static void read_head(graph_facts *out, const tf_node_list *g, const char *matrix, int64_t layers) {
    graph_node product = find_product(g, matrix);
    bool softmax = false, sigmoid = false, other = false;
    for (graph_node n = g->nodes.items; product && n < g->nodes.items + g->nodes.count; n++) {
        if (!is_under(n, "") || !gives_logits(g, input_of(g, n, 0), product))
            continue;
        softmax |= is_op(n, " Softmax LogSoftmax ");
        sigmoid |= is_op(n, " Sigmoid ");
        other |= is_op(n, " Relu Tanh ");
    }
    out->head = other ? FED_OTHERWISE : find_head_input(g, product, layers);
    out->scores = sigmoid && !softmax ? SCORES_BINARY_LOGITS : SCORES_LOGITS;
}

static thaw_status read_graph(graph_facts *out, proto_cursor graph_def, const bert_importer *im,
                              const char *head, thaw_error *err) {
    tf_node_list g = {.memory.meter = im->model->meter};
    thaw_status status = tf_node_list_read(&g, graph_def, &g.memory, err);
    if (status == THAW_OK && g.nodes.count > 0) {
        out->heads = find_heads(&g, im->config.sizes[BERT_WIDTH]);
        out->activation = find_activation(&g);
        /* A graph that only saves the variables has no layers, and says nothing of the head. */
        if (head && (out->heads || out->activation))
            read_head(out, &g, head, im->config.sizes[BERT_LAYERS]);
    }
    tf_node_list_free(&g);
    return status;
}

static thaw_status read_meta(graph_facts *out, const char *path, const bert_importer *im,
                             const char *head, thaw_error *err) {
    file *f;
    proto_source source;
    TRY(file_open(&f, path, err));
    proto_cursor graph_def = proto_get(proto_open_file(&source, f, err), META_GRAPH_DEF).bytes;
    thaw_status status = source.status;
    if (status == THAW_OK && proto_size(graph_def) > 0)
        status = read_graph(out, graph_def, im, head, err);
    file_close(f);
    return status;
}

static thaw_status read_text(graph_facts *out, const char *path, const bert_importer *im,
                             const char *head, thaw_error *err) {
    buffer bytes = {0};
    proto_source source;
    thaw_status status = pbtxt_read(&bytes, path, PBTXT_GRAPH_DEF, err);
    if (status == THAW_OK)
        status = read_graph(out, proto_open_memory(&source, bytes.data, bytes.size, path, err), im,
                            head, err);
    buffer_free(&bytes);
    return status;
}

thaw_status read_graph_facts(graph_facts *out, const checkpoint_importer *im, const char *head,
                             thaw_error *err) {
    path_buffer path;
    *out = (graph_facts){0};
    TRY(path_format(path, err, "%s.meta", im->prefix));
    if (path_is_file(path))
        TRY(read_meta(out, path, &im->bert, head, err));
    TRY(path_inside(path, im->folder, "graph.pbtxt", err));
    return out->heads == 0 && path_is_file(path) ? read_text(out, path, &im->bert, head, err)
                                                 : THAW_OK;
}
