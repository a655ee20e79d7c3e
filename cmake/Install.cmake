# `cmake --install`. Nothing installed names the prefix, so the tree can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Sets `out` to linker flags for the libraries after it, which may be imported targets or files:
# users of the installed package have neither this build's targets nor its paths.
function(thaw_linker_flags out)
    set(flags)
    foreach(library ${ARGN})
        if(TARGET ${library})
            get_property(parts TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES)
            thaw_linker_flags(part_flags ${parts})
            list(APPEND flags ${part_flags})
        elseif(library MATCHES "^(.*)/lib([^/]+)\\.(so|a)$")
            if(NOT CMAKE_MATCH_1 IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
                list(APPEND flags -L${CMAKE_MATCH_1})
            endif()
            list(APPEND flags -l${CMAKE_MATCH_2})
        elseif(library MATCHES "^-")
            list(APPEND flags ${library})
        else()
            list(APPEND flags -l${library})
        endif()
    endforeach()
    list(REMOVE_DUPLICATES flags)
    set(${out} ${flags} PARENT_SCOPE)
endfunction()

get_property(libraries GLOBAL PROPERTY THAW_LIBRARIES)
thaw_linker_flags(static_flags ${libraries})
target_link_libraries(thaw_static INTERFACE "$<INSTALL_INTERFACE:${static_flags}>")

install(DIRECTORY include/thaw TYPE INCLUDE)
install(TARGETS thaw_shared thaw_static EXPORT thaw
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS thaw_cli)
install(FILES README.md LICENSE cmake/copyright TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/thaw)
install(EXPORT thaw NAMESPACE thaw:: FILE thawConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(thawConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/thawConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pc_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN static_flags " " pc_static_flags)
configure_file(cmake/thaw.pc.in thaw.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/thaw.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
