#define _GNU_SOURCE
#include "base/system.h"

#include <sched.h>

#include "support/support.h"

TEST(the_tightest_quota_above_a_group_counts) {
    const char *root = scratch_path("v2");
    scratch_text("v2/cpu.max", "max 100000\n");
    scratch_text("v2/pod/cpu.max", "250000 100000\n");
    scratch_text("v2/pod/wide/cpu.max", "800000 100000\n");
    scratch_text("v2/pod/narrow/cpu.max", "10000 100000\n");
    scratch_text("v2/even/cpu.max", "100000 50000\n");
    assert_int_equal(system_cgroup_cores(root, "/"), 0);
    assert_int_equal(system_cgroup_cores(root, "/even"), 2);
    assert_int_equal(system_cgroup_cores(root, "/pod"), 3);
    assert_int_equal(system_cgroup_cores(root, "/pod/wide"), 3);
    assert_int_equal(system_cgroup_cores(root, "/pod/narrow"), 1);
}

/* Inside a container, the group's path is the host's, and only the root is mounted. */
TEST(version_1_is_read_even_if_the_group_is_not_visible) {
    scratch_text("v1/cpu.cfs_quota_us", "400000\n");
    scratch_text("v1/cpu.cfs_period_us", "100000\n");
    assert_int_equal(system_cgroup_cores(scratch_path("v1"), "/docker/abc"), 4);
    scratch_text("v1/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(system_cgroup_cores(scratch_path("v1"), "/docker/abc"), 0);
}

TEST(nonsense_is_no_quota) {
    static const char *const texts[] = {"", "100000", "100000 0\n", "-5 100000\n", "many\n"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        scratch_text("odd/cpu.max", texts[i]);
        assert_int_equal(system_cgroup_cores(scratch_path("odd"), ""), 0);
    }
}

TEST(the_tightest_limit_on_memory_counts_in_either_version) {
    scratch_text("m/memory.max", "max\n");
    scratch_text("m/pod/memory.max", "8589934592\n");
    scratch_text("m/pod/wide/memory.max", "17179869184\n");
    scratch_text("m/old/memory.limit_in_bytes", "536870912\n");
    assert_int_equal(system_cgroup_memory(scratch_path("m"), "/"), 0);
    assert_int_equal(system_cgroup_memory(scratch_path("m"), "/pod/wide"), 8589934592);
    assert_int_equal(system_cgroup_memory(scratch_path("m"), "/old/hidden"), 536870912);
}

TEST(the_cpu_set_bounds_the_cores) {
    cpu_set_t allowed, one;
    assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    assert_in_range(system_usable_cores(), 1, CPU_COUNT(&allowed));
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(system_usable_cores(), 1);
    assert_int_equal(sched_setaffinity(0, sizeof allowed, &allowed), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_quota_above_a_group_counts),
        cmocka_unit_test(version_1_is_read_even_if_the_group_is_not_visible),
        cmocka_unit_test(nonsense_is_no_quota),
        cmocka_unit_test(the_tightest_limit_on_memory_counts_in_either_version),
        cmocka_unit_test(the_cpu_set_bounds_the_cores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
