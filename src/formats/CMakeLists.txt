thaw_layer(formats
    SOURCES
        hf/config.c hf/encoder.c hf/heads.c hf/hf.c hf/labels.c hf/sentence.c hf/weights.c
        safetensors/reader.c safetensors/safetensors.c safetensors/writer.c
        thaw/fields.c thaw/graph_reader.c thaw/graph_writer.c thaw/layout.c thaw/open.c thaw/save.c
    USES model ops text)
