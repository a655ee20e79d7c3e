# A pass is judged by running the graph before and after it, so these need the runtime too.
add_library(passes_workbench STATIC workbench.c)
target_link_libraries(passes_workbench PUBLIC thaw_runtime test_support)

foreach(name attention einsum formulas pack_rows simplify)
    thaw_unit_test(passes ${name})
    target_link_libraries(passes_${name}_test PRIVATE passes_workbench)
endforeach()
