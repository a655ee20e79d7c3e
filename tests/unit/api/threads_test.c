/* Models shared among threads, from their first call on. `make test-threads` runs this under
 * ThreadSanitizer. Each job gives a checksum, which must be the one that it gives alone. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <thaw/thaw.h>

#include "base/checksum.h"
#include "base/file.h"
#include "support/support.h"

/* cmocka's checks are for its own thread. */
#define MUST(call)                                                                                 \
    do {                                                                                           \
        thaw_error err;                                                                            \
        if ((call) != THAW_OK) {                                                                   \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, err.message);                       \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

typedef struct subject {
    const char *path;
    thaw_open_options options;
    const char *folder; /* To save in. */
    thaw_model *model;
    thaw_examples *examples;
} subject;

typedef uint32_t (*job)(const subject *s, thaw_session *session);

static uint32_t digest(char *text) {
    uint32_t checksum = crc32c(0, text, strlen(text));
    thaw_string_free(text);
    return checksum;
}

static thaw_session *start(thaw_model *model) {
    thaw_session *session;
    thaw_session_options options = {sizeof options, .threads = 3};
    MUST(thaw_session_create(&session, model, &options, &err));
    return session;
}

/* Enough rows for the pool to share the work. */
static uint32_t predict(const subject *s, thaw_session *session) {
    (void)s;
    static const char sentence[] = "Anna lives in Paris and Peter in Berlin";
    thaw_text texts[64];
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        texts[i] = (thaw_text){sentence, sizeof sentence - 1 - i % 20};
    thaw_predictions *found;
    MUST(thaw_session_predict(&found, session, texts, COUNT_OF(texts), &err));
    uint32_t sum = 0;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        char *json;
        MUST(thaw_predictions_json(&json, found, i, &err));
        sum += digest(json);
    }
    thaw_predictions_free(found);
    return sum;
}

static uint32_t prepare(const subject *s, thaw_session *session) {
    MUST(thaw_session_prepare(session, &err));
    return predict(s, session);
}

static uint32_t run(const subject *s, thaw_session *session) {
    thaw_tensors *inputs, *outputs;
    char *json;
    MUST(thaw_model_sample_inputs(&inputs, s->model, &(int){4}, &(int){12}, &err));
    MUST(thaw_session_run(&outputs, session, inputs, NULL, 0, &err));
    MUST(thaw_tensors_json(&json, outputs, &err));
    thaw_tensors_free(inputs);
    thaw_tensors_free(outputs);
    return digest(json);
}

/* The JSON tells the memory in use, which depends on the others. */
static uint32_t inspect(const subject *s, thaw_session *session) {
    (void)session;
    char *json, *dot;
    thaw_inspect_options options = {sizeof options, .checksums = true};
    MUST(thaw_model_inspect(&json, s->model, &options, &err));
    thaw_string_free(json);
    options = (thaw_inspect_options){sizeof options, .dot = true};
    MUST(thaw_model_inspect(&dot, s->model, &options, &err));
    return digest(dot);
}

/* All threads write to one name, and each must read back a whole file. */
static uint32_t save(const subject *s, thaw_session *session) {
    (void)session;
    path_buffer path;
    buffer bytes = {0};
    thaw_save_options options = {sizeof options, .replace = true};
    MUST(path_inside(path, s->folder, "model.thaw", &err));
    MUST(thaw_model_save(s->model, path, &options, &err));
    MUST(file_read_all(&bytes, path, SIZE_MAX, &err));
    uint32_t checksum = crc32c(0, bytes.data, bytes.size);
    buffer_free(&bytes);
    return checksum;
}

static uint32_t predict_and_free(thaw_model *model) {
    thaw_session *session = start(model);
    thaw_model_free(model);
    uint32_t checksum = predict(NULL, session);
    thaw_session_free(session);
    return checksum;
}

static uint32_t open_again(const subject *s, thaw_session *session) {
    (void)session;
    thaw_model *model;
    MUST(thaw_model_open(&model, s->path, &s->options, &err));
    return predict_and_free(model);
}

static uint32_t train(const subject *s, thaw_session *session) {
    (void)session;
    thaw_compile_options how = THAW_COMPILE_OPTIONS_INIT;
    thaw_fit_options fit = THAW_FIT_OPTIONS_INIT;
    how.threads = 3;
    how.task = THAW_TASK_CLASSIFY;
    fit.steps = 2;
    fit.eval = s->examples;
    thaw_trainer *trainer;
    thaw_model *trained;
    MUST(thaw_model_compile(&trainer, s->model, &how, &err));
    MUST(thaw_trainer_fit(trainer, s->examples, &fit, &err));
    MUST(thaw_trainer_model(&trained, trainer, &err));
    thaw_trainer_free(trainer);
    return predict_and_free(trained);
}

static const job jobs[] = {predict, prepare, run, inspect, save, open_again, train};

enum { JOBS = COUNT_OF(jobs), WORKERS = 2 * JOBS };

typedef struct worker {
    pthread_t thread;
    const subject *subject;
    job job;
    pthread_barrier_t *all_hold_it;
    uint32_t checksum;
} worker;

static void *work(void *context) {
    worker *w = context;
    thaw_session *session = start(w->subject->model);
    pthread_barrier_wait(w->all_hold_it);
    w->checksum = w->job(w->subject, session);
    thaw_session_free(session);
    return NULL;
}

/* The model is closed while they work, so that whichever ends last frees it. */
static void work_together(worker *workers, size_t count, subject *s) {
    pthread_barrier_t all_hold_it;
    pthread_barrier_init(&all_hold_it, NULL, (unsigned)count + 1);
    assert_ok(thaw_model_open(&s->model, s->path, &s->options, &test_error));
    for (worker *w = workers; w < workers + count; w++) {
        w->subject = s;
        w->all_hold_it = &all_hold_it;
        assert_int_equal(pthread_create(&w->thread, NULL, work, w), 0);
    }
    pthread_barrier_wait(&all_hold_it);
    thaw_model_free(s->model);
    for (size_t i = 0; i < count; i++)
        pthread_join(workers[i].thread, NULL);
    pthread_barrier_destroy(&all_hold_it);
}

static void share(subject s) {
    static const thaw_text review = {"The film was not very good, and not very bad", 44};
    s.options.struct_size = sizeof s.options;
    s.folder = scratch_path("");
    assert_ok(thaw_examples_create(&s.examples, &test_error));
    for (int i = 0; i < 32; i++)
        assert_ok(thaw_examples_add_text(s.examples, &review, i % 2 ? "yes" : "no", &test_error));
    worker together[WORKERS];
    for (size_t i = 0; i < WORKERS; i++)
        together[i] = (worker){.job = jobs[i % JOBS]};
    work_together(together, WORKERS, &s);
    for (size_t i = 0; i < JOBS; i++) {
        worker alone = {.job = jobs[i]};
        work_together(&alone, 1, &s);
        if (together[i].checksum != alone.checksum || together[i + JOBS].checksum != alone.checksum)
            fail_msg("job %zu gives another result among others than alone", i);
    }
    thaw_examples_free(s.examples);
}

TEST(threads_share_a_hugging_face_model) {
    share((subject){FIXTURES "/hf/tagger"});
}

TEST(threads_share_a_frozen_graph) {
    share((subject){FIXTURES "/frozen/classifier.pb", {.vocab = FIXTURES "/vocab.txt"}});
}

TEST(threads_share_a_checkpoint) {
    share((subject){FIXTURES "/bert/classifier", {.base = FIXTURES "/bert/base"}});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_share_a_hugging_face_model),
        cmocka_unit_test(threads_share_a_frozen_graph),
        cmocka_unit_test(threads_share_a_checkpoint),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
