thaw_layer(store
    SOURCES http.c hub.c hub_cache.c hub_download.c hub_name.c hub_remote.c hub_settings.c
            hub_snapshot.c store.c
            remove_tree.c repository.c repository_change.c repository_lock.c
            archive.c archive_cache.c tar.c unpack.c zip.c
    USES base
    LIBRARIES ${CMAKE_DL_LIBS} PkgConfig::ZLIB)
target_include_directories(thaw_store_objects SYSTEM PRIVATE ${CURL_INCLUDE_DIRS} ${ARCHIVE_INCLUDE_DIRS})
