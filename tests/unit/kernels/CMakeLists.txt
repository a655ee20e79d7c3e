# Few machines that run the tests have AVX-512, so that set is also built against SIMDe.
find_path(SIMDE_INCLUDE_DIR simde/x86/avx512.h REQUIRED)
add_library(kernels_emulated_avx512 OBJECT ${PROJECT_SOURCE_DIR}/src/kernels/avx512/set.c)
target_include_directories(kernels_emulated_avx512 SYSTEM PRIVATE simde ${SIMDE_INCLUDE_DIR})
target_compile_definitions(kernels_emulated_avx512 PRIVATE kernel_set_avx512=emulated_avx512)
target_compile_options(kernels_emulated_avx512 PRIVATE -ffp-contract=off -Wno-psabi)
target_link_libraries(kernels_emulated_avx512 PRIVATE thaw_kernels)

add_library(kernels_harness STATIC harness.c $<TARGET_OBJECTS:kernels_emulated_avx512>)
target_compile_definitions(kernels_harness PRIVATE WITH_EMULATED_AVX512)
target_link_libraries(kernels_harness PUBLIC thaw_kernels test_support)

foreach(name activation attention choose gemm normalize)
    thaw_unit_test(kernels ${name})
    target_link_libraries(kernels_${name}_test PRIVATE kernels_harness)
endforeach()
