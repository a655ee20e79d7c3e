/* Prints what a model finds in a text.
 *
 *     cc predict.c $(pkg-config --cflags --libs thaw) -o predict
 *     ./predict hf:dslim/bert-base-NER "Ada Lovelace lived in London."
 */
#include <stdio.h>
#include <string.h>

#include <thaw/thaw.h>

static void print_findings(const thaw_predictions *predictions, const char *text) {
    for (size_t i = 0; i < thaw_predictions_count(predictions, 0); i++) {
        const thaw_finding *found = thaw_predictions_at(predictions, 0, i);
        printf("%s\t%.3f\t%.*s\n", found->label, found->score, (int)(found->end - found->start),
               text + found->start);
    }
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: predict MODEL TEXT\n");
        return 2;
    }
    thaw_text text = {.text = argv[2], .text_size = strlen(argv[2])};
    thaw_model *model = NULL;
    thaw_session *session = NULL;
    thaw_predictions *predictions = NULL;
    thaw_error error;

    bool done = thaw_model_open(&model, argv[1], NULL, &error) == THAW_OK &&
                thaw_session_create(&session, model, NULL, &error) == THAW_OK &&
                thaw_session_predict(&predictions, session, &text, 1, &error) == THAW_OK;
    if (done)
        print_findings(predictions, text.text);
    else
        fprintf(stderr, "%s\n", error.message);

    thaw_predictions_free(predictions);
    thaw_session_free(session);
    thaw_model_free(model);
    return done ? 0 : 1;
}
