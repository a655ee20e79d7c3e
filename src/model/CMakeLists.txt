thaw_layer(model
    SOURCES
        derive.c diff.c donor.c dot.c fused.c inspect.c model.c padding.c pooled.c predict.c
        predict_strings.c program_cache.c run.c session.c signatures.c text_head.c text_inputs.c
        text_program.c text_reach.c trial.c
        anatomy/embeddings.c anatomy/encoder.c anatomy/heads.c anatomy/parts.c
    USES runtime text)
