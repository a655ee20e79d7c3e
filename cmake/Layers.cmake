# thaw_layer(NAME SOURCES ... [USES layer...] [LIBRARIES ...]) declares one folder of src/.
# Its objects, thaw_NAME_objects, go into libthaw. Unit tests link the archive thaw_NAME, which
# brings only the layers that it USES, so a call up the stack fails to link.
function(thaw_layer name)
    cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "SOURCES;USES;LIBRARIES")
    list(TRANSFORM layer_USES PREPEND thaw_)

    add_library(thaw_${name}_objects OBJECT ${layer_SOURCES})
    target_include_directories(thaw_${name}_objects
        PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
    target_link_libraries(thaw_${name}_objects PUBLIC ${layer_USES} ${layer_LIBRARIES})

    add_library(thaw_${name} STATIC)
    target_link_libraries(thaw_${name} PUBLIC thaw_${name}_objects)

    set_property(GLOBAL APPEND PROPERTY THAW_LAYERS thaw_${name}_objects)
    set_property(GLOBAL APPEND PROPERTY THAW_OBJECTS $<TARGET_OBJECTS:thaw_${name}_objects>)
    set_property(GLOBAL APPEND PROPERTY THAW_LIBRARIES ${layer_LIBRARIES})
endfunction()
