thaw_layer(api
    SOURCES checkpoint.c common.c data.c model.c open.c options.c prediction.c records.c session.c
            tensor.c tokens.c
    USES data store formats train)
