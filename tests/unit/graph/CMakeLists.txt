thaw_unit_test(graph dim)
thaw_unit_test(graph dtype)
