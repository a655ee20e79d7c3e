add_executable(stored_ops stored_ops.c)
target_link_libraries(stored_ops PRIVATE thaw_formats)

thaw_python_test(compatibility/files)
if(THAW_SERVER) # The lists are of the whole command.
    thaw_python_test(compatibility/lists THAW_LIBRARY=$<TARGET_FILE:thaw_shared>
                     STORED_OPS=$<TARGET_FILE:stored_ops>)
endif()
