file(GLOB own CONFIGURE_DEPENDS *.c)
add_executable(thaw_cli ${own}
    agreement.c bench.c convert.c diff.c findings.c heap.c inspect.c job.c main.c monitor.c
    options.c predict.c records.c run.c strip.c summary.c terminal.c texts.c tokenize.c values.c)
target_link_libraries(thaw_cli PRIVATE thaw_static PkgConfig::JSON_C PkgConfig::UTF8PROC m)
set_target_properties(thaw_cli PROPERTIES
    OUTPUT_NAME thaw RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
