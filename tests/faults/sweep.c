/* A trial runs the whole scenario, which is too slow for each of so many allocations. So they
 * are screened first: one run forks at each, and the child only sees its call fail. If the error is
 * right, and the call holds on to as much as at the allocation before, then that one's trial stands
 * for both. */
#define _DEFAULT_SOURCE
#include "faults/sweep.h"

#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/checksum.h"
#include "faults/injector.h"
#include "faults/snapshot.h"
#include "store/remove_tree.h"

enum { MOST_POINTS = 1 << 17, MOST_PLACES = 1 << 17, MOST_DESCRIPTORS = 32, TRIAL_SECONDS = 120 };

/* Operations are from one place if so many frames above them agree, counting the injector's. */
static const int place_depth[OPERATIONS] = {
    [ALLOCATION] = 9, [ARENA_PIECE] = 6, [WRITE] = 12, [READ] = 9};

static const fault faults[] = {
    {"allocation", ALLOCATION, ENOMEM},         {"allocations from", ALLOCATION, ENOMEM, true},
    {"piece of an arena", ARENA_PIECE, ENOMEM}, {"write", WRITE, EIO},
    {"writes from", WRITE, ENOSPC, true},       {"read", READ, EIO}};

typedef struct outcome {
    uint32_t results, files; /* Checksums. */
    long blocks;
    int descriptors;
} outcome;

/* What trials tell the process that forks them. */
static struct {
    outcome wanted;
    size_t counts[OPERATIONS];
    bool is_new_place[OPERATIONS][MOST_POINTS];
    uint32_t screened[MOST_POINTS]; /* A checksum of what the failed call held, or 0. */
    call_stack where;
    char problem[4096];
} * shared;

static struct {
    const char *scenario;
    size_t sample;
    _Atomic uint32_t *places; /* A hash table, which all scenarios share. */
    buffer first_files;
    size_t trials, failures;
} sweep;

static struct {
    bool is_reference;
    uint32_t results, files_before_call;
    file_rule rule;
    long calls;
} trial;

/* ---- In a trial ---- */

static _Noreturn PRINTF_LIKE(1, 2) void give_up(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(shared->problem, sizeof shared->problem, format, arguments);
    va_end(arguments);
    if (!sweep.first_files.data) /* No trial has begun, so nobody else will tell. */
        fprintf(stderr, "%s\n", shared->problem);
    _exit(1);
}

static uint32_t checksum_files(const char *ignored) {
    buffer files = {0};
    snapshot_take(&files, "out", ignored);
    uint32_t checksum = crc32c(0, files.data, files.size);
    buffer_free(&files);
    return checksum;
}

/* With no memory at all, a repository's work folder cannot be emptied. The next change does it. */
static uint32_t checksum_kept_files(void) {
    const fault *f = injector.fault;
    return checksum_files(f->strikes == ALLOCATION && f->lasts ? ".work-" : NULL);
}

void sweep_record(const void *data, size_t size) {
    trial.results = crc32c(trial.results, data, size);
}

void sweep_record_string(char *text) {
    sweep_record(text, strlen(text));
    thaw_string_free(text);
}

void sweep_begin_call(file_rule rule) {
    trial.rule = rule;
    trial.calls++;
    if (injector.fault && rule == FILES_UNTOUCHED)
        trial.files_before_call = checksum_kept_files();
    test_error.status = THAW_OK;
    test_error.message[0] = '\0';
    injector.name_is_unsynced = false;
    injector_arm(true);
}

static bool error_fits(thaw_status status, const fault *f) {
    if (f->code == ENOMEM)
        return status == THAW_ERROR_MEMORY && error_mentions("memory");
    return status == THAW_ERROR_IO && error_mentions(strerror(f->code));
}

static int count_descriptors(void) {
    int count = 0;
    for (int descriptor = 0; descriptor < MOST_DESCRIPTORS; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

static _Noreturn void end_screening(thaw_status status) {
    const long held[] = {trial.calls, injector.live_blocks, count_descriptors()};
    if (error_fits(status, injector.fault) && test_error.status == status)
        shared->screened[injector.point] = crc32c(0, held, sizeof held);
    _exit(0);
}

bool sweep_end_call(thaw_status status, const char *call) {
    injector_arm(false);
    if (injector.shares_files)
        end_screening(status);
    const fault *f = injector.has_struck ? injector.fault : NULL;
    int size = (int)strcspn(call, "(");
    if (status != THAW_OK && (!f || !error_fits(status, f) || test_error.status != status))
        give_up("%.*s gave status %d%s: %s", size, call, status,
                f ? "" : " with no fault in the call", test_error.message);
    if (status != THAW_OK && trial.rule == FILES_UNTOUCHED &&
        checksum_kept_files() != trial.files_before_call)
        give_up("%.*s failed, and changed the files: %s", size, call, test_error.message);
    if (status == THAW_OK && injector.name_is_unsynced)
        give_up("%.*s named a file, and did not flush its folder", size, call);
    if (f)
        injector.fault = NULL;
    return status != THAW_OK;
}

void sweep_end_trial(void) {
    outcome got = {trial.results, checksum_files(NULL), injector.live_blocks, count_descriptors()};
    if (trial.is_reference) {
        shared->wanted = got;
        memcpy(shared->counts, injector.counts, sizeof shared->counts);
    }
    const outcome *wanted = &shared->wanted;
    if (injector.fault)
        give_up("the fault never struck");
    if (got.results != wanted->results)
        give_up("the results differ");
    if (got.files != wanted->files)
        give_up("the files differ");
    if (got.blocks > wanted->blocks || got.descriptors > wanted->descriptors)
        give_up("%ld blocks and %d descriptors leaked", got.blocks - wanted->blocks,
                got.descriptors - wanted->descriptors);
    _exit(0);
}

static void note_place(operation kind, size_t point) {
    _Atomic uint32_t *seen = sweep.places;
    void *frames[STACK_DEPTH];
    int depth = backtrace(frames, place_depth[kind]);
    uint32_t place = crc32c(kind, frames, (size_t)depth * sizeof *frames);
    size_t slot = place % MOST_PLACES;
    while (seen[slot] && seen[slot] != place)
        slot = (slot + 1) % MOST_PLACES;
    if (point >= MOST_POINTS)
        give_up("the scenario is too long");
    shared->is_new_place[kind][point] = !seen[slot];
    seen[slot] = place;
}

static void screen(operation kind, size_t point) {
    if (kind != ALLOCATION || injector.shares_files)
        return;
    int code = errno;
    off_t offsets[MOST_DESCRIPTORS]; /* The child moves these too. */
    for (int descriptor = STDERR_FILENO + 1; descriptor < MOST_DESCRIPTORS; descriptor++)
        offsets[descriptor] = lseek(descriptor, 0, SEEK_CUR);
    shared->screened[point] = 0;
    pid_t child = fork();
    if (child == 0) {
        alarm(TRIAL_SECONDS);
        injector.shares_files = true;
        injector.fault = &faults[0];
        injector.point = point;
        return;
    }
    assert_true(child > 0 && waitpid(child, NULL, 0) == child);
    for (int descriptor = STDERR_FILENO + 1; descriptor < MOST_DESCRIPTORS; descriptor++)
        if (offsets[descriptor] >= 0)
            lseek(descriptor, offsets[descriptor], SEEK_SET);
    alarm(TRIAL_SECONDS);
    errno = code;
}

/* ---- Forking the trials ---- */

static void report(const char *what, size_t point, int status) {
    sweep.failures++;
    fprintf(stderr, "FAILED %s, %s %zu: %s\n", sweep.scenario, what, point,
            *shared->problem      ? shared->problem
            : WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                                  : "the trial ended early");
    backtrace_symbols_fd(shared->where.frames, shared->where.depth, STDERR_FILENO);
}

static void restore_files(void) {
    if (checksum_files(NULL) != crc32c(0, sweep.first_files.data, sweep.first_files.size))
        snapshot_restore(&sweep.first_files, "out");
    assert_true(remove_tree("cache"));
}

/* True in the trial. Here it returns once the trial has ended. */
static bool fork_trial(const char *what, size_t point) {
    restore_files();
    *shared->problem = '\0';
    shared->where.depth = 0;
    pid_t child = fork();
    if (child == 0) {
        alarm(TRIAL_SECONDS);
        return true;
    }
    int status = 0;
    assert_true(child > 0 && waitpid(child, &status, 0) == child);
    sweep.trials++;
    if (status != 0)
        report(what, point, status);
    return false;
}

/* The middles of equal stretches. */
static bool is_sampled(size_t point, size_t count) {
    size_t stretch = (count + sweep.sample - 1) / sweep.sample;
    return point % stretch == stretch / 2;
}

static bool needs_trial(const fault *f, size_t point) {
    if (sweep.sample > 0)
        return is_sampled(point, shared->counts[f->strikes]);
    if (f->strikes == WRITE || shared->is_new_place[f->strikes][point])
        return true;
    if (f->lasts || f->strikes == ARENA_PIECE)
        return false;
    const uint32_t *screened = shared->screened;
    return f->strikes == READ || point == 0 || screened[point] == 0 ||
           screened[point] != screened[point - 1];
}

static bool fork_faults(const fault *f) {
    for (size_t point = 0; point < shared->counts[f->strikes]; point++)
        if (needs_trial(f, point) && fork_trial(f->name, point)) {
            injector.fault = f;
            injector.point = point;
            return true;
        }
    return false;
}

static _Noreturn void end_sweep(void) {
    const size_t *counts = shared->counts;
    fprintf(stderr, "%-24s %6zu allocations %4zu writes %4zu reads %6zu trials %4zu failed\n",
            sweep.scenario, counts[ALLOCATION], counts[WRITE], counts[READ], sweep.trials,
            sweep.failures);
    _exit(sweep.failures > 0 || counts[ALLOCATION] == 0);
}

static void *share(size_t size) {
    void *block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(block != MAP_FAILED);
    return block;
}

void sweep_prepare(size_t sample) {
    sweep.sample = sample;
    sweep.places = share(MOST_PLACES * sizeof *sweep.places);
    backtrace(&(void *){NULL}, 1); /* Its first use loads a library. */
}

void sweep_start(const char *scenario) {
    sweep.scenario = scenario;
    shared = share(sizeof *shared);
    injector.where = &shared->where;
}

void sweep_from_here(void) {
    memset(injector.counts, 0, sizeof injector.counts);
    snapshot_take(&sweep.first_files, "out", NULL);
    if (fork_trial("no fault", 0)) {
        trial.is_reference = true;
        injector.observe = sweep.sample > 0 ? NULL : note_place;
        return;
    }
    if (fork_trial("interruptions", 0)) {
        injector.interrupts = true;
        return;
    }
    if (sweep.sample == 0 && fork_trial("screening", 0)) {
        injector.observe = screen;
        return;
    }
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        if (fork_faults(&faults[i]))
            return;
    end_sweep();
}
