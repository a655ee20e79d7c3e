add_executable(op_table ${PROJECT_SOURCE_DIR}/tools/op_table.c)
target_link_libraries(op_table PRIVATE thaw_formats)
set_target_properties(op_table PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_test(NAME docs/ops
         COMMAND sh -c [["$0" | diff "$1" -]] $<TARGET_FILE:op_table> ${PROJECT_SOURCE_DIR}/docs/ops.md)

thaw_python_test(docs/links)
thaw_python_test(docs/file_format)
thaw_python_test(docs/c_api)
if(THAW_SERVER) # The manual is of the whole command.
    thaw_python_test(docs/command)
    thaw_python_test(docs/recipes)
endif()
if(THAW_JAVA)
    thaw_python_test(docs/java_recipe
                     THAW_JAR=${PROJECT_BINARY_DIR}/bindings/java/target/thaw-${PROJECT_VERSION}.jar)
    set_tests_properties(docs/java_recipe PROPERTIES FIXTURES_REQUIRED jar)
endif()
