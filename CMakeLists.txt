cmake_minimum_required(VERSION 3.21)

file(STRINGS include/thaw/common.h version_line REGEX "define THAW_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(thaw VERSION ${version} LANGUAGES C
        DESCRIPTION "Runs BERT-class models from the files people have")

option(THAW_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(THAW_IMAGES "Decode and encode PNG and JPEG in graphs" ON)
option(THAW_JAVA "Build the native part of the Java binding" OFF)
option(THAW_SERVER "Build `thaw serve`" ON)
option(THAW_WERROR "Treat compiler warnings as errors" OFF)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

# From the bottom up: each layer uses only those before it.
foreach(layer base kernels graph data ops passes runtime text model store formats train api)
    add_subdirectory(src/${layer})
endforeach()

include(cmake/Library.cmake)
if(THAW_SERVER)
    add_subdirectory(server)
endif()
add_subdirectory(cli)
add_subdirectory(bench/kernels)
add_subdirectory(bench/overhead)
include(cmake/Install.cmake)

if(THAW_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
if(THAW_JAVA)
    add_subdirectory(bindings/java)
    add_subdirectory(bindings/spark)
endif()
