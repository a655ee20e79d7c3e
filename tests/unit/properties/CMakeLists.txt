add_library(properties_support STATIC seeds.c random_text.c)
target_link_libraries(properties_support PUBLIC thaw_api test_support)

foreach(name batching graphs offsets)
    add_executable(properties_${name}_test ${name}_test.c)
    target_link_libraries(properties_${name}_test PRIVATE properties_support)
    add_test(NAME properties/${name} COMMAND properties_${name}_test)
endforeach()

target_sources(properties_graphs_test PRIVATE random_graph.c random_moves.c random_formulas.c)
target_link_libraries(properties_graphs_test PRIVATE passes_workbench)
