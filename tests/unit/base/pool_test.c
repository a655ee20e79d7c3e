#define _GNU_SOURCE
#include "base/pool.h"

#include <dirent.h>
#include <float.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/support.h"

enum { MOST_TASKS = 64, MOST_SEATS = 6 };

typedef struct tally {
    int threads;
    int runs[MOST_TASKS]; /* Not atomic: pool_run() must make the tasks' writes visible. */
    atomic_bool taken[MOST_SEATS];
    atomic_bool broken;
} tally;

static void count_run(void *context, size_t index, int seat) {
    tally *t = context;
    if (seat < 0 || seat >= t->threads || atomic_exchange(&t->taken[seat], true)) {
        t->broken = true;
        return;
    }
    if (index == 0 && seat != 0)
        t->broken = true;
    if (index % 16 == 0)
        sched_yield();
    t->runs[index]++;
    t->taken[seat] = false;
}

/* Returns NULL if every task of many jobs ran once, in a seat of its own, and the first in the
 * caller's. */
static void *run_jobs(void *seed) {
    for (int job = 0; job < 100; job++) {
        tally t = {.threads = 1 + (int)random_below(seed, MOST_SEATS)};
        size_t count = random_below(seed, MOST_TASKS + 1);
        pool_run(t.threads, count, count_run, &t);
        for (size_t i = 0; i < MOST_TASKS; i++)
            if (t.broken || t.runs[i] != (i < count))
                return seed;
    }
    return NULL;
}

TEST(many_callers_each_get_their_tasks_done_once) {
    pthread_t callers[8];
    uint64_t seeds[COUNT_OF(callers)];
    for (size_t i = 0; i < COUNT_OF(callers); i++) {
        seeds[i] = i;
        assert_int_equal(pthread_create(&callers[i], NULL, run_jobs, &seeds[i]), 0);
    }
    size_t failures = 0;
    for (size_t i = 0; i < COUNT_OF(callers); i++) {
        void *failure;
        pthread_join(callers[i], &failure);
        failures += failure != NULL;
    }
    assert_int_equal(failures, 0);
}

/* Returns only once three threads are inside at the same time. */
static void meet(void *arrived, size_t index, int seat) {
    (void)index, (void)seat;
    atomic_fetch_add((atomic_int *)arrived, 1);
    while (atomic_load((atomic_int *)arrived) < 3)
        sched_yield();
}

static void hold_meeting(void) {
    atomic_int arrived = 0;
    alarm(60); /* Without workers the meeting never ends. */
    pool_run(3, 3, meet, &arrived);
    alarm(0);
}

TEST(a_forked_child_gets_workers_of_its_own) {
    hold_meeting();
    pid_t child = fork();
    if (child == 0) {
        uint64_t seed = 1;
        hold_meeting();
        _exit(run_jobs(&seed) != NULL);
    }
    int outcome;
    assert_int_equal(waitpid(child, &outcome, 0), child);
    assert_int_equal(outcome, 0);
    hold_meeting();
}

/* A thread that spins or yields is always runnable to the kernel, however busy the machine is. */
static size_t runnable_threads(void) {
    DIR *threads = opendir("/proc/self/task");
    assert_non_null(threads);
    size_t count = 0;
    for (const struct dirent *thread; (thread = readdir(threads));) {
        char path[300], state = 0;
        snprintf(path, sizeof path, "/proc/self/task/%s/stat", thread->d_name);
        FILE *facts = thread->d_name[0] == '.' ? NULL : fopen(path, "r");
        if (!facts)
            continue;
        count += fscanf(facts, "%*s (%*[^)]) %c", &state) != 1 || state == 'R';
        fclose(facts);
    }
    closedir(threads);
    return count;
}

TEST(idle_workers_sleep_and_wake_for_the_next_job) {
    hold_meeting();
    alarm(60); /* A worker that never sleeps would keep this waiting. */
    while (runnable_threads() != 1)
        sched_yield();
    hold_meeting();
}

static cpu_set_t cores_at_start, cores_of_seat[3];

static void note_cores(void *arrived, size_t index, int seat) {
    meet(arrived, index, seat);
    sched_getaffinity(0, sizeof(cpu_set_t), &cores_of_seat[seat]);
}

TEST(no_thread_is_pinned) {
    atomic_int arrived = 0;
    pool_run(3, 3, note_cores, &arrived);
    for (size_t i = 0; i < COUNT_OF(cores_of_seat); i++)
        assert_true(CPU_EQUAL(&cores_of_seat[i], &cores_at_start));
}

static void halve_smallest(void *results, size_t index, int seat) {
    (void)seat;
    volatile float smallest = FLT_MIN;
    ((float *)results)[index] = smallest / 2;
}

TEST(denormals_are_flushed_in_tasks_but_not_for_the_caller) {
    float results[MOST_TASKS];
    pool_run(3, MOST_TASKS, halve_smallest, results);
    for (size_t i = 0; i < MOST_TASKS; i++)
        assert_true(results[i] == 0);
    halve_smallest(results, 0, 0);
    assert_true(results[0] > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_callers_each_get_their_tasks_done_once),
        cmocka_unit_test(a_forked_child_gets_workers_of_its_own),
        cmocka_unit_test(idle_workers_sleep_and_wake_for_the_next_job),
        cmocka_unit_test(no_thread_is_pinned),
        cmocka_unit_test(denormals_are_flushed_in_tasks_but_not_for_the_caller),
    };
    sched_getaffinity(0, sizeof cores_at_start, &cores_at_start);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
