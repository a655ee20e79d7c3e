# README.md describes these. Without THAW_FUZZ each program only replays the files that it is given.
add_library(fuzz_harness OBJECT harness.c pack.c)
target_include_directories(fuzz_harness PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzz_harness PUBLIC thaw_store)
target_link_options(fuzz_harness INTERFACE LINKER:--wrap=crc_is_right)

if(THAW_FUZZ)
    target_sources(fuzz_harness PRIVATE mutate.c)
    target_link_options(fuzz_harness INTERFACE -fsanitize=fuzzer)
    # These have no branches worth finding, and counting their comparisons is slow.
    target_compile_options(thaw_kernels_objects PRIVATE -fno-sanitize=fuzzer-no-link)
    target_compile_options(fuzz_harness PRIVATE -fno-sanitize=fuzzer-no-link)
else()
    target_sources(fuzz_harness PRIVATE replay.c)
endif()

add_custom_target(fuzzers)
add_dependencies(fuzzers thaw_cli) # It makes some of the seeds.

# thaw_fuzzer(PROGRAM LIBRARY TARGET...): the targets are those of seeds.py.
function(thaw_fuzzer program library)
    add_executable(fuzz_${program} ${program}.c)
    target_link_libraries(fuzz_${program} PRIVATE fuzz_harness ${library})
    add_dependencies(fuzzers fuzz_${program})
    add_test(NAME fuzz/${program}
             COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/run --replay ${PROJECT_BINARY_DIR} ${ARGN})
endfunction()

thaw_fuzzer(model thaw_api graph saved_model checkpoint keras hf native)
thaw_fuzzer(text thaw_api text)
thaw_fuzzer(data thaw_api data)
thaw_fuzzer(store thaw_api store)
target_link_options(fuzz_store PRIVATE LINKER:--wrap=http_open LINKER:--wrap=http_send)
if(THAW_SERVER)
    thaw_fuzzer(server thaw_server server)
    target_compile_definitions(fuzz_server PRIVATE FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
    target_link_options(fuzz_server
        PRIVATE LINKER:--wrap=client_has_left LINKER:--wrap=request_header)
endif()
