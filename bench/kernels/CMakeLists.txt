add_executable(kernels_bench EXCLUDE_FROM_ALL kernels_bench.c ceiling.c)
target_link_libraries(kernels_bench PRIVATE thaw_kernels)
set_property(SOURCE ceiling.c PROPERTY COMPILE_OPTIONS -ffp-contract=fast)
