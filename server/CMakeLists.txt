# Only its header: the library itself is loaded on first use.
pkg_check_modules(MICROHTTPD REQUIRED libmicrohttpd>=0.9.71)

add_library(thaw_server STATIC
    access.c body.c catalog.c clients.c heap.c http.c json_text.c listener.c memory_limit.c
    messages.c metrics.c mhd.c models.c names.c overview.c redact.c request.c router.c routes.c
    server.c source.c stamp.c threads.c version.c worker.c
    page/page.c
    tensorflow/classify.c tensorflow/describe.c tensorflow/examples.c tensorflow/predict.c
    tensorflow/signature.c tensorflow/tensors.c
    text/analyze.c text/cuts.c text/openai.c)
target_include_directories(thaw_server
    INTERFACE ${PROJECT_SOURCE_DIR}
    PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${MICROHTTPD_INCLUDE_DIRS})
target_link_libraries(thaw_server
    PUBLIC thaw_static
    PRIVATE PkgConfig::JSON_C PkgConfig::UTF8PROC Threads::Threads ${CMAKE_DL_LIBS} m)

# Written when configuring, so that tools/lint finds it without a build.
set(page_arrays "")
foreach(file index.html icon.svg style.css main.js views.js)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${file})
    string(MAKE_C_IDENTIFIER ${file} name)
    file(READ page/${file} digits HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes ${digits})
    string(APPEND page_arrays "static const unsigned char ${name}[] = {${bytes}};\n")
endforeach()
file(CONFIGURE OUTPUT page_files.inc CONTENT "${page_arrays}")
target_include_directories(thaw_server PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
