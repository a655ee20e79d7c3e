#include "formats/export/bert_tensors.h"

#include <inttypes.h>
#include <string.h>

#include "formats/safetensors/safetensors.h"

/* A tokenizer marks the second text of a pair, whether or not the source looked. */
enum { USUAL_SEGMENTS = 2 };

const char *tensor_list_keep(tensor_list *l, const char *name) {
    l->failed |= !name;
    return name ? name : "";
}

static const char *join(tensor_list *l, const char *outer, const char *inner) {
    const char *separator = *outer && *inner ? l->names->dialect->separator : "";
    return TENSOR_NAME(l, "%s%s%s", outer, separator, inner);
}

/* Google's code has a second spelling for the layer that gives scores. */
static const char *spell(const tensor_list *l, bert_part part, bool gives_scores) {
    return l->names->dialect->parts[part][gives_scores && l->names == &names_of_google];
}

static void add(tensor_list *l, weight_view v) {
    if (l->count == l->capacity) {
        weight_view *more = arena_alloc(&l->job->memory, 2 * l->count + 8, sizeof *more);
        l->failed |= !more;
        if (!more)
            return;
        if (l->count > 0)
            memcpy(more, l->views, l->count * sizeof *more);
        l->views = more;
        l->capacity = 2 * l->count + 8;
    }
    l->views[l->count++] = v;
}

/* All of `source`, or else `filler` throughout. */
static weight_view view_of(const char *name, const weight *source, shape s, float filler) {
    return (weight_view){.header = {.name = name, .dtype = THAW_FLOAT32, .shape = s},
                         .source = source,
                         .factor = source ? 1 : filler,
                         .count = shape_count(&s)};
}

static void add_bias(tensor_list *l, const char *module, const anatomy_dense *d,
                     bool gives_scores) {
    const char *name = join(l, module, spell(l, BERT_BIAS, gives_scores));
    add(l, view_of(name, d->bias, (shape){1, {d->out}}, 0));
}

static void add_dense(tensor_list *l, const char *module, const anatomy_dense *d,
                      bool gives_scores) {
    const char *part = spell(l, BERT_MATRIX, gives_scores);
    bool out_first = strcmp(part, "kernel") != 0;
    shape s = {2, {out_first ? d->out : d->in, out_first ? d->in : d->out}};
    weight_view v = view_of(join(l, module, part), d->matrix, s, 0);
    v.transposed = d->matrix && d->transposed != out_first;
    add(l, v);
    add_bias(l, module, d, gives_scores);
}

void tensor_list_add_dense(tensor_list *l, const char *module, const anatomy_dense *d) {
    add_dense(l, module, d, false);
}

static void add_norm(tensor_list *l, const char *module, const anatomy_norm *n, int64_t width) {
    shape s = {1, {width}};
    add(l, view_of(join(l, module, spell(l, BERT_SCALE, false)), n->gamma, s, 1));
    add(l, view_of(join(l, module, spell(l, BERT_SHIFT, false)), n->beta, s, 0));
}

static weight_view view_of_table(tensor_list *l, const char *scope, const char *module,
                                 anatomy_table t, int64_t width) {
    const char *name = join(l, TENSOR_NAME(l, "%s%s", scope, module), spell(l, BERT_TABLE, false));
    return view_of(name, t.weight, (shape){2, {t.rows, width}}, 0);
}

static int64_t count_segments(const anatomy_encoder *e) {
    return e->segments.weight && e->only_segment == EVERY_SEGMENT ? e->segments.rows
                                                                  : USUAL_SEGMENTS;
}

/* Where the source uses one row, every row is that one, so that segment ids still have no say. */
static void add_segments(tensor_list *l, const char *scope, const anatomy_encoder *e) {
    anatomy_table table = {e->segments.weight, count_segments(e)};
    weight_view v = view_of_table(l, scope, l->names->segments, table, e->width);
    if (e->only_segment != EVERY_SEGMENT) {
        v.first = (size_t)(e->only_segment * e->width);
        v.count = (size_t)e->width;
    }
    add(l, v);
}

static void add_layer(tensor_list *l, const char *name, const anatomy_layer *layer, int64_t width) {
    const bert_names *n = l->names;
    size_t first = l->count;
    tensor_list_add_dense(l, join(l, name, n->query), &layer->query);
    for (size_t i = first; i < l->count; i++) /* Neither format can state another scale. */
        l->views[i].factor *= (float)layer->query_gain;
    tensor_list_add_dense(l, join(l, name, n->key), &layer->key);
    tensor_list_add_dense(l, join(l, name, n->value), &layer->value);
    tensor_list_add_dense(l, join(l, name, n->attention_out), &layer->attention_out);
    add_norm(l, join(l, name, n->attention_norm), &layer->attention_norm, width);
    tensor_list_add_dense(l, join(l, name, n->expand), &layer->expand);
    tensor_list_add_dense(l, join(l, name, n->contract), &layer->contract);
    add_norm(l, join(l, name, n->out_norm), &layer->out_norm, width);
}

void tensor_list_add_encoder(tensor_list *l, const char *scope, const anatomy_encoder *e) {
    const bert_names *n = l->names;
    add(l, view_of_table(l, scope, n->words, e->words, e->width));
    add(l, view_of_table(l, scope, n->positions, e->positions, e->width));
    if (n->segments)
        add_segments(l, scope, e);
    add_norm(l, TENSOR_NAME(l, "%s%s", scope, n->embedding_norm), &e->embedding_norm, e->width);
    for (size_t i = 0; i < e->layer_count; i++)
        add_layer(l, TENSOR_NAME(l, "%s%s%zu", scope, n->layer, i), &e->layers[i], e->width);
}

void tensor_list_add_pooler(tensor_list *l, const char *scope, const anatomy_dense *pooler) {
    tensor_list_add_dense(l, TENSOR_NAME(l, "%s%s", scope, l->names->pooler), pooler);
}

static void add_filler(tensor_list *l, const anatomy *bert) {
    const bert_names *n = l->names;
    const anatomy_heads *h = &bert->heads;
    tensor_list_add_dense(l, n->fill_transform, &h->fill_transform);
    add_norm(l, n->fill_norm, &h->fill_norm, bert->encoder.width);
    if (!bert_ties_words(bert))
        add_dense(l, n->fill_decoder, &h->fill_decoder, true);
    if (bert_ties_words(bert) || strcmp(n->fill_bias, n->fill_decoder) != 0)
        add_bias(l, n->fill_bias, &h->fill_decoder, true);
}

void tensor_list_add_heads(tensor_list *l, const anatomy *bert) {
    const bert_names *n = l->names;
    const anatomy_heads *h = &bert->heads;
    if (h->fill_decoder.matrix)
        add_filler(l, bert);
    if (h->pre_classifier.matrix)
        tensor_list_add_dense(l, n->pre_classifier, &h->pre_classifier);
    if (h->classifier.matrix)
        add_dense(l, h->fill_decoder.matrix ? n->next_sentence : n->classifier, &h->classifier,
                  true);
    if (h->tagger.matrix)
        add_dense(l, n->tagger, &h->tagger, true);
    if (h->spans.matrix)
        add_dense(l, n->answerer, &h->spans, true);
}

static thaw_status write_piece(void *out, const void *elements, size_t first, size_t count,
                               thaw_error *err) {
    (void)first;
    return output_file_write(out, elements, count * sizeof(float), err);
}

thaw_status tensor_list_write_safetensors(tensor_list *l, const char *name, thaw_error *err) {
    weight *headers = arena_alloc(&l->job->memory, l->count, sizeof *headers);
    if (!headers || l->failed)
        return arena_fail(&l->job->memory, err);
    for (size_t i = 0; i < l->count; i++)
        headers[i] = l->views[i].header;
    output_file *out;
    TRY(export_open(&out, l->job, name, err));
    TRY(safetensors_write_header(out, "format", "pt", headers, l->count, err));
    for (size_t i = 0; i < l->count; i++)
        TRY(weight_view_stream(&l->views[i], write_piece, out, err));
    return THAW_OK;
}

thaw_status tensor_list_write_bundle(tensor_list *l, const char *name, thaw_error *err) {
    checkpoint_item *items = arena_alloc(&l->job->memory, l->count, sizeof *items);
    if (!items || l->failed)
        return arena_fail(&l->job->memory, err);
    for (size_t i = 0; i < l->count; i++) {
        const weight_view *v = &l->views[i];
        items[i] = (checkpoint_item){v->header.name, &v->header, .view = v};
    }
    return export_put_bundle(l->job, name, items, l->count, err);
}

/* Nothing for a NULL key, which the family does not have. */
static void put_setting(buffer *out, const char *key, float number) {
    if (!key)
        return;
    buffer_printf(out, ",\n  \"%s\": ", key);
    json_put_float(out, number);
}

void bert_put_config(buffer *out, const hf_family *f, const anatomy_encoder *e,
                     const char *function) {
    const int64_t sizes[BERT_SIZES] = {[BERT_WORDS] = e->words.rows,
                                       [BERT_POSITIONS] = e->positions.rows,
                                       [BERT_SEGMENTS] = count_segments(e),
                                       [BERT_WIDTH] = e->width,
                                       [BERT_INNER_WIDTH] = e->inner_width,
                                       [BERT_LAYERS] = (int64_t)e->layer_count,
                                       [BERT_HEADS] = e->heads};
    for (bert_size i = 0; i < BERT_SIZES; i++)
        if (f->sizes[i].key)
            buffer_printf(out, "  \"%s\": %" PRId64 ",\n", f->sizes[i].key, sizes[i]);
    buffer_printf(out, "  \"%s\": \"%s\"", f->activation_key, function);
    put_setting(out, f->epsilon_key, (float)e->epsilon);
}

void bert_put_recipe(buffer *out, const hf_family *f, const anatomy_heads *h,
                     const training_hints *hints) {
    if (hints->states_dropout) {
        put_setting(out, f->hidden_dropout_key, hints->hidden_dropout);
        put_setting(out, f->attention_dropout_key, hints->attention_dropout);
        put_setting(out, h->tagger.matrix ? f->tagger_dropout_key : f->classifier_dropout_key,
                    hints->head_dropout);
    }
    if (hints->initial_deviation > 0)
        put_setting(out, BERT_DEVIATION_KEY, hints->initial_deviation);
}

static void put_label(buffer *out, const label_list *labels, size_t index) {
    if (labels->count > 0)
        json_put_text(out, labels->names[index]);
    else
        buffer_printf(out, "\"LABEL_%zu\"", index);
}

static void put_labels(buffer *out, const label_list *labels, size_t count) {
    buffer_puts(out, ",\n  \"id2label\": {");
    for (size_t i = 0; i < count; i++) {
        buffer_printf(out, "%s\"%zu\": ", i ? ", " : "", i);
        put_label(out, labels, i);
    }
    buffer_puts(out, "},\n  \"label2id\": {");
    for (size_t i = 0; i < count; i++) {
        buffer_puts(out, i ? ", " : "");
        put_label(out, labels, i);
        buffer_printf(out, ": %zu", i);
    }
    buffer_puts(out, "}");
}

/* What makes a pipeline score as thaw does; NULL for the usual. */
static const char *problem_type(const anatomy_heads *h) {
    if (h->scores == SCORES_BINARY_LOGITS)
        return h->classifier.out > 1 ? "multi_label_classification" : NULL;
    return h->scores == SCORES_FINAL || h->classifier.out == 1 ? "regression" : NULL;
}

static thaw_status put_head(buffer *out, const anatomy_heads *h, const thaw_model *m,
                            thaw_error *err) {
    const label_list *labels = &m->text.labels;
    size_t count = (size_t)(h->classifier.matrix ? h->classifier.out : h->tagger.out);
    if (count == 0 || h->fill_decoder.matrix)
        return THAW_OK;
    if (labels->count > 0 && labels->count != count)
        return FAIL(err, THAW_ERROR_MODEL,
                    "%s: there are %zu labels, but the model's head has %zu scores", m->name,
                    labels->count, count);
    if (h->classifier.matrix && problem_type(h))
        buffer_printf(out, ",\n  \"problem_type\": \"%s\"", problem_type(h));
    put_labels(out, labels, count);
    return THAW_OK;
}

thaw_status bert_finish_config(export_job *j, const char *name, buffer *out, const anatomy_heads *h,
                               thaw_error *err) {
    thaw_status status = put_head(out, h, j->model, err);
    buffer_puts(out, "\n}\n");
    if (status == THAW_OK)
        return export_put(j, name, out, err);
    buffer_free(out);
    return status;
}

const char *bert_activation_name(anatomy_activation f, bool of_torch) {
    return bert_name_activation(f.op, f.gates, of_torch ? "torch." : "");
}

bool bert_ties_words(const anatomy *bert) {
    const anatomy_dense *decoder = &bert->heads.fill_decoder;
    return decoder->matrix == bert->encoder.words.weight && decoder->transposed;
}

int64_t bert_max_tokens(const anatomy *bert, const thaw_model *m) {
    dim tokens = bert->fused.text.tokens;
    int64_t most = dim_is_number(tokens) ? tokens.factor : bert->encoder.positions.rows;
    return m->text.max_tokens > 0 && m->text.max_tokens < most ? m->text.max_tokens : most;
}
