if(THAW_IMAGES)
    set(codecs codecs/jpeg.c codecs/png.c)
    set(codec_libraries PkgConfig::JPEG PkgConfig::PNG)
else()
    set(codecs codecs/absent.c)
endif()

thaw_layer(ops
    SOURCES build.c elementwise.c gather.c generate.c matmul.c normalize.c operands.c rearrange.c
            control.c list.c list_store.c nest.c
            reduce.c registry.c reshape.c select.c sequence.c slice.c structure.c walk.c
            blocks.c cell.c convolution.c layers.c pooling.c recurrent.c resize.c window.c
            ngrams.c numerals.c parse_example.c ragged.c regex.c string_split.c strings.c table.c
            text_operands.c
            image.c ${codecs}
            coordinates.c einsum.c order.c remap.c scan.c totals.c
    USES graph data
    LIBRARIES PkgConfig::PCRE2 ${codec_libraries})
