#include "text/cuts.h"

void cuts_write(FILE *to, prediction_slice slice, size_t count) {
    fputs("\"cut\":[", to);
    const char *separator = "";
    for (size_t i = 0; i < count; i++) {
        const thaw_coverage *c = thaw_predictions_coverage(slice.predictions, slice.first + i);
        if (c->tokens_cut == 0)
            continue;
        fprintf(to, "%s{\"index\":%zu,\"tokens_read\":%zu,\"tokens_cut\":%zu}", separator, i,
                c->tokens_read, c->tokens_cut);
        separator = ",";
    }
    fputc(']', to);
}
