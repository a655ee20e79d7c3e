thaw_layer(train USES formats)
