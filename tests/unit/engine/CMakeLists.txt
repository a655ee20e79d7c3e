add_library(engine_checks STATIC checks.c)
target_link_libraries(engine_checks PUBLIC thaw_train test_support)

thaw_unit_test(train optimizer)
target_link_libraries(train_optimizer_test PRIVATE kernels_harness)

thaw_unit_test(train layers)
target_link_libraries(train_layers_test PRIVATE engine_checks)

thaw_unit_test(train encoders)
target_link_libraries(train_encoders_test PRIVATE engine_checks thaw_api)

thaw_unit_test(train keras)
target_link_libraries(train_keras_test PRIVATE engine_checks thaw_api)
