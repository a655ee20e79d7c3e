thaw_unit_test(api model)
