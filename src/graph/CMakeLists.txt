thaw_layer(graph
    SOURCES builder.c contents.c dim.c dtype.c graph.c op.c tensor.c type.c weight.c weight_view.c
    USES base kernels)
