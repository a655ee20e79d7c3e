thaw_layer(graph SOURCES dtype.c tensor.c USES base)
