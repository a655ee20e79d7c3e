thaw_layer(formats
    SOURCES
        copy.c folder.c foreign.c formats.c source.c
        tensorflow/graph_def.c tensorflow/lower.c tensorflow/lower_array.c tensorflow/lower_math.c
        tensorflow/lower_structure.c tensorflow/messages.c tensorflow/node_list.c
        tensorflow/constructs.c tensorflow/library.c tensorflow/lower_flow.c tensorflow/lower_list.c
        tensorflow/output_names.c tensorflow/raise.c tensorflow/regions.c tensorflow/scope.c
        checkpoint/bundle.c checkpoint/checkpoint.c checkpoint/object_graph.c checkpoint/prefix.c
        checkpoint/single_file.c checkpoint/slices.c checkpoint/slot_names.c
        checkpoint/state_file.c checkpoint/table.c checkpoint/table_writer.c checkpoint/writer.c
        export/bert_tensors.c export/checkpoint.c export/export.c export/graph_def.c export/nodes.c
        export/op_table.c export/saved_model.c export/sentence.c export/transformers.c
        hdf5/attributes.c hdf5/datasets.c hdf5/hdf5.c hdf5/objects.c hdf5/parser.c
        keras/arguments.c keras/call.c keras/formulas.c keras/keras.c keras/layer.c
        keras/lower_activation.c keras/lower_attention.c keras/lower_core.c keras/lower_function.c
        keras/lower_image.c keras/lower_merge.c keras/lower_norm.c keras/lower_recurrent.c
        keras/lower_slice.c keras/lower_window.c keras/network.c keras/options.c keras/ports.c
        keras/references.c keras/source.c keras/training.c keras/weights.c
        keras/weights_listed.c keras/weights_numbered.c
        tensorflow/lower_diagonal.c tensorflow/lower_index.c tensorflow/lower_scatter.c
        tensorflow/lower_cells.c tensorflow/lower_image.c tensorflow/lower_layers.c
        tensorflow/lower_window.c
        tensorflow/text_format.c tensorflow/text_lexer.c tensorflow/text_schema.c
        tensorflow/lower_example.c tensorflow/lower_sparse.c tensorflow/lower_strings.c
        saved_model/dropout.c saved_model/meta_graph.c saved_model/ports.c saved_model/prune.c
        saved_model/resources.c saved_model/saved_model.c saved_model/table_file.c
        saved_model/extras.c saved_model/trace.c
        bert/config.c bert/encoder.c bert/heads.c bert/names.c bert/weights.c
        bert_checkpoint/base.c bert_checkpoint/bert_checkpoint.c bert_checkpoint/google.c
        bert_checkpoint/keras.c bert_checkpoint/settings.c bert_checkpoint/training_graph.c
        hf/classes.c hf/config.c hf/hf.c hf/labels.c hf/sentence.c hf/weights.c
        safetensors/reader.c safetensors/safetensors.c safetensors/writer.c
        strip/bundle.c strip/checkpoint.c strip/graph_edit.c strip/meta_graph.c strip/prune.c
        strip/saved_model.c strip/selection.c strip/strip.c
        thaw/fields.c thaw/graph_reader.c thaw/graph_writer.c thaw/layout.c thaw/narrow.c
        thaw/open.c thaw/save.c
    USES model ops text
    LIBRARIES ${SNAPPY_LIBRARY})
