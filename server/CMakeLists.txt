# Only its header: the library itself is loaded on first use.
pkg_check_modules(MICROHTTPD REQUIRED libmicrohttpd>=0.9.71)

add_library(thaw_server STATIC
    access.c basics.c body.c catalog.c clients.c http.c json_text.c listener.c metrics.c mhd.c
    models.c overview.c request.c router.c routes.c server.c source.c stamp.c version.c worker.c)
target_sources(thaw_server PRIVATE
    tensorflow/classify.c tensorflow/describe.c tensorflow/examples.c tensorflow/predict.c
    tensorflow/signature.c tensorflow/tensors.c)
target_include_directories(thaw_server
    INTERFACE ${PROJECT_SOURCE_DIR}
    PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${MICROHTTPD_INCLUDE_DIRS})
target_link_libraries(thaw_server
    PUBLIC thaw_static
    PRIVATE PkgConfig::JSON_C PkgConfig::UTF8PROC Threads::Threads ${CMAKE_DL_LIBS} m)
