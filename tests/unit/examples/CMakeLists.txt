thaw_unit_test(api examples)
thaw_unit_test(api dataset)
thaw_unit_test(train metrics)
