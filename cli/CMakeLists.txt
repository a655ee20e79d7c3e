add_executable(thaw_cli
    agreement.c bench.c chunk.c convert.c diff.c eval.c findings.c heap.c inspect.c interrupt.c
    job.c labelled.c main.c models.c monitor.c options.c out_path.c predict.c progress.c records.c run.c step_log.c
    strip.c summary.c terminal.c texts.c tokenize.c train.c values.c)
target_link_libraries(thaw_cli PRIVATE thaw_static PkgConfig::JSON_C PkgConfig::UTF8PROC m)
set_target_properties(thaw_cli PROPERTIES
    OUTPUT_NAME thaw RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(THAW_SERVER)
    target_sources(thaw_cli PRIVATE serve.c)
    target_compile_definitions(thaw_cli PRIVATE THAW_SERVER)
    target_link_libraries(thaw_cli PRIVATE thaw_server)
endif()
