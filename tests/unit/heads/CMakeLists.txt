add_library(heads_harness STATIC harness.c)
target_link_libraries(heads_harness PUBLIC thaw_api test_support)

foreach(name derive head sequential)
    add_executable(heads_${name}_test ${name}_test.c)
    target_link_libraries(heads_${name}_test PRIVATE heads_harness)
    add_test(NAME heads/${name} COMMAND heads_${name}_test)
endforeach()
