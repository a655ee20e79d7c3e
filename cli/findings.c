#include "findings.h"

#include "terminal.h"

typedef struct row_view {
    const thaw_predictions *predictions;
    size_t row, count;
    const thaw_text *text;
} row_view;

static const thaw_finding *finding(const row_view *v, size_t index) {
    return thaw_predictions_at(v->predictions, v->row, index);
}

static void put_span(const char *text, size_t size, size_t start, size_t end) {
    if (start < end && end <= size)
        put_bytes(stdout, text + start, end - start);
}

static void print_class(const row_view *v) {
    if (v->count == 0)
        return;
    put_text(stdout, finding(v, 0)->label);
    printf("\t%.4f\t", finding(v, 0)->score);
    put_bytes(stdout, v->text->text, v->text->text_size);
}

static void print_value(const row_view *v) {
    if (v->count == 0)
        return;
    printf("%.6g\t", finding(v, 0)->score);
    put_bytes(stdout, v->text->text, v->text->text_size);
}

static void print_entity_list(const row_view *v) {
    for (size_t i = 0; i < v->count; i++) {
        const thaw_finding *f = finding(v, i);
        fputs(i ? "\t" : "", stdout);
        put_span(v->text->text, v->text->text_size, f->start, f->end);
        fputs(" [", stdout);
        put_text(stdout, f->label);
        printf(" %.4f]", f->score);
    }
}

/* One of the six ANSI colours, the same for a label every time. PER, LOC, ORG and MISC differ. */
static unsigned colour_of(const char *label) {
    unsigned hash = 0;
    for (; *label; label++)
        hash = (hash * 2 + (unsigned char)*label) % 251;
    return 31 + hash % 6;
}

static void print_entities_in_place(const row_view *v, bool colour) {
    const thaw_text *t = v->text;
    size_t at = 0;
    for (size_t i = 0; i < v->count; i++) {
        const thaw_finding *f = finding(v, i);
        put_span(t->text, t->text_size, at, f->start);
        if (colour)
            printf("\033[1;%um", colour_of(f->label));
        putchar('[');
        put_span(t->text, t->text_size, f->start, f->end);
        fputs(colour ? " \033[22m" : " ", stdout);
        put_text(stdout, f->label);
        fputs(colour ? "]\033[0m" : "]", stdout);
        at = f->end > at ? f->end : at;
    }
    put_span(t->text, t->text_size, at, t->text_size);
}

static void print_answer(const row_view *v) {
    if (v->count == 0)
        return;
    const thaw_finding *f = finding(v, 0);
    put_span(v->text->pair, v->text->pair_size, f->start, f->end);
    printf("\t%.4f", f->score);
}

static void print_candidates(const row_view *v) {
    for (size_t i = 0; i < v->count; i++) {
        const thaw_finding *f = finding(v, i);
        if (i > 0)
            fputs(f->start == finding(v, i - 1)->start ? ", " : "\t", stdout);
        put_text(stdout, f->label);
        printf(" %.4f", f->score);
    }
}

static void print_vectors(const row_view *v) {
    for (size_t i = 0; i < v->count; i++) {
        const thaw_finding *f = finding(v, i);
        fputs(i ? "\t" : "", stdout);
        put_text(stdout, f->label);
        for (size_t k = 0; k < f->vector_size; k++)
            printf("%s%.7g", k || *f->label ? " " : "", f->vector[k]);
    }
}

void print_findings(const thaw_predictions *predictions, size_t row, const thaw_text *text,
                    findings_style style) {
    const row_view v = {predictions, row, thaw_predictions_count(predictions, row), text};
    thaw_task task = thaw_predictions_task(predictions);
    if (task == THAW_TASK_CLASSIFY)
        print_class(&v);
    else if (task == THAW_TASK_REGRESS)
        print_value(&v);
    else if (task == THAW_TASK_TAG && style.in_place)
        print_entities_in_place(&v, style.colour);
    else if (task == THAW_TASK_TAG)
        print_entity_list(&v);
    else if (task == THAW_TASK_ANSWER)
        print_answer(&v);
    else if (task == THAW_TASK_FILL)
        print_candidates(&v);
    else
        print_vectors(&v);
    putchar('\n');
}
