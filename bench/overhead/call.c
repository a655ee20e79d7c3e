/* One side of `bench/run bindings`; callers.py describes the protocol. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <thaw/thaw.h>

static thaw_error error;

static void check(thaw_status status) {
    if (status != THAW_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int64_t *add_row(thaw_tensors *inputs, const char *name, int tokens) {
    thaw_tensor *tensor;
    check(thaw_tensor_create(&tensor, THAW_INT64, (int64_t[]){1, tokens}, 2, &error));
    check(thaw_tensors_add(inputs, name, tensor, &error));
    return thaw_tensor_data(tensor);
}

static thaw_tensors *make_inputs(char **words, int tokens) {
    thaw_tensors *inputs;
    check(thaw_tensors_create(&inputs, &error));
    int64_t *ids = add_row(inputs, "input_ids", tokens);
    int64_t *mask = add_row(inputs, "attention_mask", tokens);
    add_row(inputs, "token_type_ids", tokens);
    for (int i = 0; i < tokens; i++) {
        ids[i] = strtol(words[i], NULL, 10);
        mask[i] = 1;
    }
    return inputs;
}

static float call(thaw_session *session, const thaw_tensors *inputs) {
    const char *wanted = "last_hidden_state";
    thaw_tensors *outputs;
    check(thaw_session_run(&outputs, session, inputs, &wanted, 1, &error));
    const thaw_tensor *hidden = thaw_tensors_at(outputs, 0);
    float last = ((const float *)thaw_tensor_data(hidden))[thaw_tensor_count(hidden) - 1];
    thaw_tensors_free(outputs);
    return last;
}

static void time_call(thaw_session *session, const thaw_tensors *inputs) {
    double computed = thaw_session_get_stats(session)->compute_seconds;
    double start = now();
    float last = call(session, inputs);
    double seconds = now() - start;
    computed = thaw_session_get_stats(session)->compute_seconds - computed;
    printf("%.9f %.9f %.9g\n", seconds, computed, (double)last);
    fflush(stdout);
}

int main(int count, char **words) {
    if (count < 4)
        return 2;
    thaw_model *model;
    thaw_session *session;
    thaw_session_options options = THAW_SESSION_OPTIONS_INIT;
    options.threads = (int)strtol(words[2], NULL, 10);
    check(thaw_model_open(&model, words[1], NULL, &error));
    check(thaw_session_create(&session, model, &options, &error));
    thaw_tensors *inputs = make_inputs(words + 3, count - 3);
    while (getchar() != EOF)
        time_call(session, inputs);
    thaw_tensors_free(inputs);
    thaw_session_free(session);
    thaw_model_free(model);
    return 0;
}
