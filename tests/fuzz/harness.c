#include "fuzz/harness.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/checksum.h"
#include "base/path.h"
#include "store/remove_tree.h"

enum { POLLS_PER_INPUT = 3000, SECONDS_PER_INPUT = 10 };

thaw_error fuzz_error;
static path_buffer scratch;
static int polls_left;

/* ---- Checksums: a forger can put them right, so here they always are. See CMakeLists.txt. ---- */

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
bool __wrap_crc_is_right(uint32_t stored, uint32_t computed);

bool __wrap_crc_is_right(uint32_t stored, uint32_t computed) {
    (void)stored, (void)computed;
    return true;
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* ---- Checks ---- */

void fuzz_fail(const char *condition, const char *source, int line) {
    fprintf(stderr, "%s:%d: expected %s\nThe last error: %s\n", source, line, condition,
            fuzz_error.message);
    abort();
}

bool succeeded(thaw_status status) {
    if (status == THAW_OK)
        return true;
    EXPECT(fuzz_error.status == status && fuzz_error.message[0]);
    if (getenv("THAW_FUZZ_VERBOSE"))
        fprintf(stderr, "error: %s\n", fuzz_error.message);
    fuzz_error.status = THAW_OK;
    return false;
}

void fuzz_read(const void *bytes, size_t size) {
    char piece[4096];
    for (size_t at = 0; at < size; at += sizeof piece) {
        memcpy(piece, (const char *)bytes + at,
               size - at < sizeof piece ? size - at : sizeof piece);
        __asm__ volatile("" : : "r"(piece) : "memory"); /* Keeps the copy. */
    }
}

void fuzz_read_tensors(const thaw_tensors *set) {
    for (size_t i = 0; i < thaw_tensors_count(set); i++) {
        char *json;
        if (thaw_tensor_count(thaw_tensors_at(set, i)) <= 256)
            fuzz_take_string(thaw_tensor_json(&json, thaw_tensors_at(set, i), NULL, &fuzz_error),
                             &json);
    }
}

void fuzz_take_string(thaw_status status, char **string) {
    if (!succeeded(status))
        return;
    fuzz_read(*string, strlen(*string));
    thaw_string_free(*string);
}

void fuzz_notice(void *user, const char *message) {
    (void)user;
    EXPECT(strlen(message) > 0);
}

bool fuzz_cancelled(void *user) {
    (void)user;
    return --polls_left < 0;
}

/* ---- The working folder ---- */

const char *fuzz_path(const char *name) {
    return access(name, F_OK) == 0 ? name : NULL;
}

const char *fuzz_encoding(void) {
    return fuzz_path("utf-16") ? "utf-16" : fuzz_path("cp1252");
}

static void remove_scratch(void) {
    remove_tree(scratch);
}

static void enter_scratch(void) {
    if (!*scratch) {
        const char *parent = getenv("TMPDIR");
        EXPECT(path_format(scratch, NULL, "%s/thaw-fuzz-XXXXXX", parent ? parent : "/tmp") ==
               THAW_OK);
        EXPECT(mkdtemp(scratch));
        EXPECT(atexit(remove_scratch) == 0);
        setenv("XDG_CACHE_HOME", scratch, 1); /* Where archives are unpacked. */
        setenv("HF_HUB_OFFLINE", "1", 1);
    }
    EXPECT(path_make_folders(scratch, NULL) == THAW_OK && chdir(scratch) == 0);
}

/* A name may clash with an earlier one. The file is then missing, which is a test too. */
static void write_file(const packed_file *f) {
    path_buffer folder;
    if (strchr(f->name, '/') && path_parent(folder, f->name, NULL) == THAW_OK)
        path_make_folders(folder, NULL);
    FILE *to = fopen(f->name, "wb");
    if (to)
        EXPECT(fwrite(f->bytes, 1, f->size, to) == f->size && fclose(to) == 0);
}

/* libFuzzer takes SIGABRT for a finding. Its own limit goes by the clock, which on a busy machine
 * says nothing. */
static void fail_slow(int signal_number) {
    static const char message[] = "This input takes too much CPU time.\n";
    (void)signal_number, (void)!write(STDERR_FILENO, message, sizeof message - 1);
    abort();
}

static void limit_cpu(time_t seconds) {
    signal(SIGVTALRM, fail_slow);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = seconds}, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    path_buffer home, subject;
    fuzz_input input = {.subject = subject, .variant = crc32c(0, data, size)};
    if (!pack_parse(&input.pack, data, size))
        return 0;
    /* With "./", no name is taken for one on the hub or in the repository. */
    const char *first = input.pack.files[0].name;
    path_format(subject, NULL, "./%.*s", (int)strcspn(first, "/"), first);
    EXPECT(getcwd(home, sizeof home));
    enter_scratch();
    for (size_t i = 0; i < input.pack.count; i++)
        write_file(&input.pack.files[i]);
    polls_left = POLLS_PER_INPUT;
    limit_cpu(SECONDS_PER_INPUT);
    fuzz_target(&input);
    limit_cpu(0);
    EXPECT(chdir(home) == 0 && remove_tree(scratch));
    return 0;
}
