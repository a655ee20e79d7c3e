thaw_layer(runtime SOURCES executor.c planner.c program.c weight_store.c USES passes)
