pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_library(test_support STATIC support/support.c)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support PUBLIC FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
target_link_libraries(test_support PUBLIC thaw_base PkgConfig::CMOCKA)

# thaw_unit_test(LAYER NAME [more sources]) builds NAME_test.c into LAYER_NAME_test.
function(thaw_unit_test layer name)
    add_executable(${layer}_${name}_test ${name}_test.c ${ARGN})
    target_link_libraries(${layer}_${name}_test PRIVATE thaw_${layer} test_support)
    add_test(NAME ${layer}/${name} COMMAND ${layer}_${name}_test)
endfunction()

file(GLOB unit_folders CONFIGURE_DEPENDS unit/*/CMakeLists.txt)
foreach(listing ${unit_folders})
    cmake_path(GET listing PARENT_PATH folder)
    add_subdirectory(${folder})
endforeach()

add_subdirectory(faults)

find_program(PYTHON python3 REQUIRED)
add_subdirectory(fuzz)

# thaw_python_test(GROUP/NAME [VARIABLE=VALUE...]) runs GROUP/NAME_test.py.
set(THAW_TESTS_DIR ${CMAKE_CURRENT_SOURCE_DIR})
set(compiler CC=${CMAKE_C_COMPILER} CFLAGS=${CMAKE_C_FLAGS})
function(thaw_python_test test)
    cmake_path(GET test PARENT_PATH group)
    cmake_path(GET test FILENAME name)
    add_test(NAME ${test}
             COMMAND ${CMAKE_COMMAND} -E env THAW=${PROJECT_BINARY_DIR}/thaw ${compiler}
                     PYTHONPATH=${THAW_TESTS_DIR}/command ${ARGN}
                     ${PYTHON} -B -m unittest ${name}_test
             WORKING_DIRECTORY ${THAW_TESTS_DIR}/${group})
endfunction()

file(GLOB command_tests RELATIVE ${THAW_TESTS_DIR} CONFIGURE_DEPENDS command/*_test.py)
if(NOT THAW_SERVER)
    list(FILTER command_tests EXCLUDE REGEX "/serve[^/]*$")
endif()
list(TRANSFORM command_tests REPLACE "_test.py$" "")
foreach(test ${command_tests})
    thaw_python_test(${test})
endforeach()
if(THAW_SERVER)
    set_tests_properties(command/serve_page PROPERTIES SKIP_REGULAR_EXPRESSION "OK \\(skipped")
    # Their processes wait for one another thousands of times, which a busy machine draws out.
    set_tests_properties(command/serve_page command/serve_stress PROPERTIES TIMEOUT 1200)
endif()

add_subdirectory(compatibility)
add_subdirectory(docs)

add_test(NAME install
         COMMAND ${CMAKE_COMMAND} -E env ${compiler}
                 ${CMAKE_CURRENT_SOURCE_DIR}/install/run ${PROJECT_BINARY_DIR} ${CMAKE_INSTALL_LIBDIR})
find_program(DPKG dpkg)
if(DPKG AND PROJECT_IS_TOP_LEVEL AND NOT CMAKE_C_FLAGS MATCHES "-fsanitize|--coverage")
    add_test(NAME install/deb
             COMMAND ${CMAKE_COMMAND} -E env ${compiler}
                     ${CMAKE_CURRENT_SOURCE_DIR}/install/deb ${PROJECT_BINARY_DIR} ${CMAKE_INSTALL_LIBDIR})
endif()
