thaw_layer(api
    SOURCES common.c data.c model.c open.c options.c prediction.c session.c tensor.c tokens.c
    USES data store formats)
