#include "labelled.h"

#include <math.h>

thaw_examples_options labelled_options(job *j) {
    thaw_examples_options options = THAW_EXAMPLES_OPTIONS_INIT;
    options.text_column = j->args->text_column;
    options.pair_column = j->args->pair_column;
    options.label_column = j->args->label_column;
    options.encoding = j->args->encodings[FILE_DATA];
    options.limit = (size_t)j->args->limit;
    options.notice = monitor_notice;
    options.user = &j->monitor;
    return options;
}

score_list labelled_scores(const thaw_evaluation *evaluation) {
    const thaw_scores *s = thaw_evaluation_scores(evaluation);
    score_list out = {{{"loss", s->loss},
                       {"accuracy", s->accuracy},
                       {"f1", s->f1},
                       {"mean_absolute_error", s->mean_absolute_error},
                       {"correlation", s->correlation}}};
    for (size_t i = 0; i < sizeof out.items / sizeof *out.items; i++)
        if (!isnan(out.items[i].value))
            out.items[out.count++] = out.items[i];
    return out;
}
