# The extension module, with the library inside it. wheel_hook.py makes the wheel from it.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

add_library(thaw_python MODULE
    native/call.c native/errors.c native/examples.c native/handle.c native/inference.c
    native/model.c native/module.c native/options.c native/records.c native/sequential.c
    native/training.c native/values.c)
target_compile_definitions(thaw_python PRIVATE Py_LIMITED_API=0x030A0000 PY_SSIZE_T_CLEAN)
target_link_libraries(thaw_python PRIVATE thaw_static Python::Module m)
target_link_options(thaw_python PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)
set_target_properties(thaw_python PROPERTIES OUTPUT_NAME _native.abi3 PREFIX "")

if(THAW_TESTS)
    add_test(NAME python
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tests/run ${PROJECT_BINARY_DIR} ${Python_EXECUTABLE})
    set_tests_properties(python PROPERTIES TIMEOUT 600)
endif()
