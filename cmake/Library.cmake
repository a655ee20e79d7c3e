# libthaw, shared and static, from the objects of every layer. Both export only `thaw_` symbols.
get_property(layers GLOBAL PROPERTY THAW_LAYERS)
get_property(objects GLOBAL PROPERTY THAW_OBJECTS)
get_property(libraries GLOBAL PROPERTY THAW_LIBRARIES)
list(REMOVE_DUPLICATES libraries)

add_library(thaw_shared SHARED ${objects})
target_link_libraries(thaw_shared PRIVATE ${libraries})
set_target_properties(thaw_shared PROPERTIES
    EXPORT_NAME thaw VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
# The pool's threads outlive dlclose(), so their code must too.
target_link_options(thaw_shared PRIVATE LINKER:-z,nodelete LINKER:--as-needed)
if(NOT CMAKE_C_FLAGS MATCHES "-fsanitize") # clang leaves a sanitizer's symbols to the program.
    target_link_options(thaw_shared PRIVATE LINKER:--no-undefined)
endif()

# Visibility means nothing in an archive, where names such as file_open would clash with the
# program's own. So link the objects into one, and make its hidden symbols local. The linker is
# called directly, since a compiler would add its sanitizer's runtime.
set(merged ${PROJECT_BINARY_DIR}/libthaw.o)
add_custom_command(OUTPUT ${merged}
    COMMAND ${CMAKE_LINKER} -r -d -o ${merged} ${objects}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${merged}
    DEPENDS ${layers} ${objects}
    COMMENT "Merging the layers into libthaw.o"
    COMMAND_EXPAND_LISTS VERBATIM)
add_library(thaw_static STATIC ${merged})
target_link_libraries(thaw_static PRIVATE "$<BUILD_INTERFACE:${libraries}>")
set_target_properties(thaw_static PROPERTIES EXPORT_NAME static)

foreach(library thaw_shared thaw_static)
    set_target_properties(${library} PROPERTIES OUTPUT_NAME thaw LINKER_LANGUAGE C)
    target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()

# The installed package's names, for projects that take thaw in with add_subdirectory().
add_library(thaw::thaw ALIAS thaw_shared)
add_library(thaw::static ALIAS thaw_static)
