thaw_unit_test(graph dim)
thaw_unit_test(graph dtype)
thaw_unit_test(graph weight_view)
thaw_unit_test(graph weight)
