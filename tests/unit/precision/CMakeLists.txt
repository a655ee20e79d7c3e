thaw_unit_test(base interrupt)
thaw_unit_test(graph quantize)

thaw_unit_test(api warm)
foreach(allocator malloc calloc realloc posix_memalign strdup free)
    target_link_options(api_warm_test PRIVATE LINKER:--wrap=${allocator})
endforeach()
