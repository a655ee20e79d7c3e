add_library(gradient_harness STATIC harness.c)
target_link_libraries(gradient_harness PUBLIC passes_workbench)

foreach(name differentiate arithmetic moves windows)
    add_executable(gradients_${name}_test ${name}_test.c)
    target_link_libraries(gradients_${name}_test PRIVATE gradient_harness)
    add_test(NAME gradients/${name} COMMAND gradients_${name}_test)
endforeach()
