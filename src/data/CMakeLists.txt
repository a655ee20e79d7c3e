thaw_layer(data
    SOURCES
        base64.c cells.c columns.c conll_rows.c example.c example_encoder.c examples.c
        examples_features.c
        examples_npz.c examples_read.c examples_records.c examples_tensors.c json_rows.c label_set.c
        lines.c npy.c npy_header.c npz.c records_from_json.c records_read.c records_write.c rows.c
        stream.c table_header.c table_rows.c tensor_files_read.c tensor_files_write.c
        tensor_json_read.c tensor_json_write.c
    USES base graph
    LIBRARIES ${CSV_LIBRARY} PkgConfig::ZLIB)
