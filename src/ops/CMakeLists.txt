thaw_layer(ops
    SOURCES build.c elementwise.c gather.c generate.c matmul.c normalize.c operands.c rearrange.c
            reduce.c registry.c reshape.c select.c sequence.c slice.c structure.c walk.c
    USES graph)
