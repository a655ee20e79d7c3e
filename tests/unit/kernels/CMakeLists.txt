# Few machines that run the tests have AVX-512 or AVX-VNNI, so that code is also built against SIMDe.
find_path(SIMDE_INCLUDE_DIR simde/x86/avx512.h REQUIRED)
file(GLOB emulated ${PROJECT_SOURCE_DIR}/src/kernels/avx512/*.c
                   ${PROJECT_SOURCE_DIR}/src/kernels/avx2/*_vnni.c)
add_library(kernels_emulated OBJECT ${emulated})
target_include_directories(kernels_emulated SYSTEM PRIVATE simde ${SIMDE_INCLUDE_DIR})
# The integer instructions wrap around, and SIMDe writes them as signed sums.
target_compile_options(kernels_emulated PRIVATE -O1 -fwrapv -ffp-contract=off -Wno-psabi)
target_link_libraries(kernels_emulated PRIVATE thaw_kernels)

add_library(kernels_harness STATIC harness.c $<TARGET_OBJECTS:kernels_emulated>)
target_compile_definitions(kernels_harness PRIVATE WITH_EMULATED_SETS)
target_link_libraries(kernels_harness PUBLIC thaw_kernels test_support)

foreach(name activation attention choose gemm narrow normalize)
    thaw_unit_test(kernels ${name})
    target_link_libraries(kernels_${name}_test PRIVATE kernels_harness)
endforeach()
