# Only a set's own files get its instruction set's flags: all else must run on any processor.
# flags.txt is a table of its own because the tests and the linter build other architectures too.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
    set(architecture x86_64)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    set(architecture aarch64)
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS flags.txt)
file(STRINGS flags.txt rows REGEX "^(any|${architecture}) ")
foreach(row ${rows})
    separate_arguments(row UNIX_COMMAND ${row})
    list(POP_FRONT row ignored source)
    list(APPEND sets ${source})
    set_property(SOURCE ${source} PROPERTY COMPILE_OPTIONS ${row})
endforeach()

thaw_layer(kernels
    SOURCES
        attention.c backward_attention.c backward_rowwise.c choose.c cpu.c gemm.c left.c pack.c
        rowwise.c update.c
        ${sets}
    USES base)

# A multiply-add that the compiler fused in one variant of a loop and not in another would make a
# row's bits depend on its place in the batch.
target_compile_options(thaw_kernels_objects PRIVATE -ffp-contract=off)
if(architecture STREQUAL aarch64)
    # Otherwise gcc loads a tile's six inputs at once, and spills sums to make room.
    target_compile_options(thaw_kernels_objects PRIVATE $<$<C_COMPILER_ID:GNU>:-fno-schedule-insns>)
endif()
