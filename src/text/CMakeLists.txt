thaw_layer(text
    SOURCES
        added_tokens.c decode.c decode_answer.c decode_tags.c labels.c normalize.c predict.c
        predictions.c rows.c tag_scheme.c text_file.c tokenizer.c tokenizer_files.c tokenizer_json.c
        tokenizer_settings.c tokenizer_write.c tokens.c unicode.c vocabulary.c vocabulary_json.c
        wordpiece.c
    USES base)
