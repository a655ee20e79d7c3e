foreach(name convolution recurrent)
    thaw_unit_test(ops ${name})
    target_link_libraries(ops_${name}_test PRIVATE passes_workbench)
endforeach()
