thaw_layer(api
    SOURCES
        archive.c
        checkpoint.c common.c data.c evaluation.c examples.c locate.c model.c open.c options.c prediction.c
        records.c repository.c sequential.c session.c tensor.c tokens.c train.c
    USES data store formats train)
