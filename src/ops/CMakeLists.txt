if(THAW_IMAGES)
    set(codecs codecs/jpeg.c codecs/png.c)
    set(codec_libraries PkgConfig::JPEG PkgConfig::PNG)
else()
    set(codecs codecs/absent.c)
endif()

thaw_layer(ops
    SOURCES
        attention.c blocks.c build.c cell.c control.c convolution.c convolve.c coordinates.c dense.c
        drop.c einsum.c elementwise.c gather.c generate.c gradients.c image.c layers.c list.c
        list_store.c loss.c matmul.c nest.c ngrams.c normalize.c numerals.c operands.c order.c
        parse_example.c phase.c pooling.c ragged.c rearrange.c recurrent.c reduce.c regex.c
        registry.c remap.c reshape.c resize.c scan.c select.c sequence.c sequence_pool.c slice.c
        string_split.c strings.c structure.c table.c text_operands.c totals.c walk.c window.c
        ${codecs}
    USES graph data
    LIBRARIES PkgConfig::PCRE2 ${codec_libraries})
