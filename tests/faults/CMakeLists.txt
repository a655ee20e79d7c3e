# The library has no hook for faults. The program replaces malloc() for every library in it, and
# the linker sends thaw's other calls through files.c and allocations.c.
add_executable(faults_test faults_test.c allocations.c files.c injector.c snapshot.c sweep.c
                           steps.c data_scenarios.c model_scenarios.c training_scenarios.c
                           writing_scenarios.c)
target_link_libraries(faults_test PRIVATE thaw_api test_support)
foreach(function arena_alloc arena_copy arena_printf arena_strdup dlopen json_tokener_parse_ex
                 tar_unpack fflush fopen fsync fwrite linkat mkdir mkdtemp open opendir pread pwrite
                 read rename tmpfile write flock remove rmdir unlink pthread_create)
    target_link_options(faults_test PRIVATE LINKER:--wrap=${function})
endforeach()
# Otherwise each forked process looks up the same symbols again.
target_link_options(faults_test PRIVATE LINKER:-z,now)
# A sanitizer allocates while it starts, before instrumented code can run.
set_source_files_properties(allocations.c injector.c
    PROPERTIES COMPILE_OPTIONS "-fno-sanitize=all;-fno-builtin")

set(fixtures ${PROJECT_SOURCE_DIR}/tests/fixtures)
add_custom_command(TARGET faults_test POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E tar czf ${CMAKE_CURRENT_BINARY_DIR}/model.tar.gz saved/signatures
    COMMAND ${CMAKE_COMMAND} -E tar cf ${CMAKE_CURRENT_BINARY_DIR}/model.zip --format=zip
            saved/signatures
    WORKING_DIRECTORY ${fixtures} VERBATIM)
target_compile_definitions(faults_test PRIVATE ARCHIVES="${CMAKE_CURRENT_BINARY_DIR}"
                                               CMAKE="${CMAKE_COMMAND}")

if(CMAKE_C_FLAGS MATCHES "-fsanitize")
    add_test(NAME faults COMMAND faults_test -s 1)
else()
    add_test(NAME faults COMMAND faults_test -s 3)
endif()
