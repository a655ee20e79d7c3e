thaw_layer(model
    SOURCES diff.c dot.c trial.c
            inspect.c model.c predict.c program_cache.c run.c session.c text_head.c text_inputs.c
            text_program.c text_reach.c
            predict_strings.c signatures.c
            anatomy/embeddings.c anatomy/encoder.c anatomy/heads.c anatomy/parts.c fused.c
    USES runtime text)
