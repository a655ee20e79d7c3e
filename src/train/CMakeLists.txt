thaw_layer(train
    SOURCES
        scoring/batch_scores.c scoring/dataset.c scoring/entities.c scoring/evaluate.c
        scoring/evaluation.c scoring/goal.c scoring/label_match.c scoring/tally.c
        scoring/tensor_dataset.c scoring/tensor_head.c scoring/token_dataset.c
        building/bare_encoder.c building/head.c building/head_layers.c building/initializer.c
        building/layer_kinds.c building/sequential.c
        engine/dropout.c engine/engine.c engine/feeder.c engine/forward.c engine/gradient_sum.c
        engine/optimizer.c engine/parameters.c engine/stops.c engine/trainable.c
        engine/training_graph.c engine/unfollowed.c engine/unfuse.c
        loop/adam_state.c loop/events.c loop/fit.c loop/order.c loop/recipe.c loop/resume.c
        loop/slots.c loop/trainer.c
    USES formats)
