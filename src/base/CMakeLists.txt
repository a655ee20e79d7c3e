thaw_layer(base
    SOURCES arena.c buffer.c checksum.c error.c file.c json.c meter.c name_table.c output_file.c
            path.c pool.c proto.c proto_writer.c reporter.c shortage.c system.c utf8.c vec.c
            c_locale.c encoding.c file_copy.c fingerprint.c zip_file.c
    LIBRARIES PkgConfig::JSON_C PkgConfig::UTF8PROC PkgConfig::ZLIB Threads::Threads m)
