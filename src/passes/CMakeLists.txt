thaw_layer(passes
    SOURCES algebra.c attention.c einsum.c fold.c gelu.c layer_norm.c layout.c linear.c match.c pack_ops.c
            pack_rows.c polynomial.c rewrite.c scores.c sink.c specialize.c
            copier.c copy_control.c
            expand.c
            convolution.c
    USES ops)
