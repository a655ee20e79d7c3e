thaw_unit_test(api fit)
