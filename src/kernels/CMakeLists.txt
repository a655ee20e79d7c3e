# Only a set's own file gets its instruction set's flags: all else must run on any processor.
set(sets portable/set.c)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
    list(APPEND sets avx2/set.c avx512/set.c)
    set_property(SOURCE avx2/set.c PROPERTY COMPILE_OPTIONS -mavx2 -mfma)
    set_property(SOURCE avx512/set.c PROPERTY COMPILE_OPTIONS -mavx512f)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    list(APPEND sets neon/set.c)
    # Otherwise gcc loads a tile's six inputs at once, and spills sums to make room.
    set_property(SOURCE neon/set.c PROPERTY COMPILE_OPTIONS
                 $<$<C_COMPILER_ID:GNU>:-fno-schedule-insns>)
endif()

thaw_layer(kernels
    SOURCES attention.c choose.c cpu.c gemm.c pack.c rowwise.c ${sets}
    USES base)

# A multiply-add that the compiler fused in one variant of a loop and not in another would make a
# row's bits depend on its place in the batch.
target_compile_options(thaw_kernels_objects PRIVATE -ffp-contract=off)
