thaw_unit_test(data rows)
thaw_unit_test(data tensor_json)
thaw_unit_test(data npy)
thaw_unit_test(data tensor_files)
