#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "harness.h"

/* By the compiler's own detection. */
static bool runs_here(const char *name) {
#if defined(__x86_64__)
    if (strcmp(name, "avx512-bf16") == 0)
        return runs_here("avx512-vnni") && __builtin_cpu_supports("avx512bf16");
    if (strcmp(name, "avx512-vnni") == 0)
        return runs_here("avx512") && __builtin_cpu_supports("avx512vnni");
    if (strcmp(name, "avx512") == 0)
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw");
    unsigned a, b, c, d; /* Not every compiler can be asked for this one. */
    if (strcmp(name, "avx2-vnni") == 0)
        return runs_here("avx2") && __get_cpuid_count(7, 1, &a, &b, &c, &d) && (a >> 4 & 1);
    if (strcmp(name, "avx2") == 0)
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#elif defined(__aarch64__)
    if (strcmp(name, "neon-dot") == 0)
        return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
    if (strcmp(name, "neon") == 0)
        return true;
#endif
    return strcmp(name, "portable") == 0;
}

static const char *const best_first[] = {"avx512-bf16", "avx512-vnni", "avx512", "avx2-vnni",
                                         "avx2",        "neon-dot",    "neon",   "portable"};

static void assert_chosen(const char *name) {
    const kernel_set *kernels;
    assert_ok(kernels_choose(&kernels, &test_error));
    assert_true(strcmp(kernels_name(kernels), name) == 0);
}

static void assert_refused(const char *name) {
    const kernel_set *kernels;
    setenv("THAW_ISA", name, 1);
    assert_fails(kernels_choose(&kernels, &test_error), THAW_ERROR_UNSUPPORTED, name);
    assert_true(kernels == NULL);
    const char *choices = strstr(test_error.message, "choose from");
    for (size_t i = 0; i < COUNT_OF(best_first); i++)
        assert_true(choices && runs_here(best_first[i]) == !!strstr(choices, best_first[i]));
}

TEST(the_best_set_is_the_default) {
    const char *best = NULL;
    for (size_t i = COUNT_OF(best_first); i-- > 0;)
        if (!best || runs_here(best_first[i]))
            best = best_first[i];
    unsetenv("THAW_ISA");
    assert_chosen(best);
    setenv("THAW_ISA", "", 1);
    assert_chosen(best);
}

TEST(a_set_can_be_named_if_it_runs_here) {
    for (size_t i = 0; i < COUNT_OF(best_first); i++) {
        setenv("THAW_ISA", best_first[i], 1);
        if (runs_here(best_first[i]))
            assert_chosen(best_first[i]);
        else
            assert_refused(best_first[i]);
    }
}

TEST(an_unknown_name_is_refused_with_the_choices) {
    assert_refused("sse9");
    assert_refused("avx");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_best_set_is_the_default),
        cmocka_unit_test(a_set_can_be_named_if_it_runs_here),
        cmocka_unit_test(an_unknown_name_is_refused_with_the_choices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
