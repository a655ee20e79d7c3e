thaw_layer(data
    SOURCES base64.c cells.c columns.c json_rows.c lines.c npy.c npy_header.c npz.c rows.c stream.c
            table_header.c table_rows.c tensor_files_read.c tensor_files_write.c
            records_from_json.c records_read.c records_write.c
            tensor_json_read.c tensor_json_write.c
            example.c
    USES base graph
    LIBRARIES ${CSV_LIBRARY} PkgConfig::MINIZIP PkgConfig::ZLIB)
