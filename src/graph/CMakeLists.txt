thaw_layer(graph
    SOURCES
        builder.c contents.c dim.c dtype.c graph.c narrowing.c op.c quantize.c tensor.c type.c
        weight.c weight_view.c
    USES base kernels)
