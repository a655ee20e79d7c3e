thaw_unit_test(text labels)
thaw_unit_test(text predict)
thaw_unit_test(text tokenizer)
thaw_unit_test(text unicode)
