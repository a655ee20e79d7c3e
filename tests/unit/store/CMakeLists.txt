add_library(mock_hub STATIC mock_hub.c hub_fixture.c)
target_link_libraries(mock_hub PUBLIC thaw_store test_support)

foreach(name names hub_cache hub_faults hub_files)
    thaw_unit_test(store ${name})
    target_link_libraries(store_${name}_test PRIVATE mock_hub)
endforeach()
