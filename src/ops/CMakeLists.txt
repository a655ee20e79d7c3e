thaw_layer(ops
    SOURCES build.c elementwise.c gather.c generate.c matmul.c normalize.c operands.c rearrange.c
            reduce.c registry.c reshape.c select.c sequence.c slice.c structure.c walk.c
            cell.c convolution.c layers.c pooling.c recurrent.c resize.c window.c
            coordinates.c einsum.c order.c remap.c scan.c totals.c
    USES graph)
