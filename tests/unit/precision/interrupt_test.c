#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/output_file.h"
#include "base/system.h"
#include "support/support.h"

TEST(a_writer_that_is_interrupted_leaves_nothing) {
    const char *folder = scratch_path("empty"), *path = scratch_path("empty/model.thaw");
    assert_ok(path_make_folders(folder, &test_error));
    int probe = system_open_nameless(folder);
    if (probe < 0)
        skip(); /* This file system gets a `.part` file. */
    close(probe);
    pid_t writer = fork();
    if (writer == 0) {
        output_file *f;
        signal(SIGINT, SIG_DFL);
        if (output_file_open(&f, path, false, NULL) == THAW_OK &&
            output_file_write(f, "half", 4, NULL) == THAW_OK)
            raise(SIGINT);
        _exit(1);
    }
    int outcome;
    assert_int_equal(waitpid(writer, &outcome, 0), writer);
    assert_true(WIFSIGNALED(outcome) && WTERMSIG(outcome) == SIGINT);
    assert_int_equal(rmdir(folder), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_writer_that_is_interrupted_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
