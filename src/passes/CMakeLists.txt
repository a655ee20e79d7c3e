thaw_layer(passes
    SOURCES
        algebra.c attention.c convolution.c copier.c copy_control.c einsum.c expand.c fold.c gelu.c
        gradient.c layer_norm.c layout.c linear.c match.c pack_ops.c pack_rows.c phase.c
        polynomial.c rewrite.c scores.c sink.c specialize.c
    USES ops)
