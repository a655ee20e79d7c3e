thaw_unit_test(api model)
thaw_unit_test(api record_writer)
thaw_unit_test(api service)
thaw_unit_test(api signatures)
