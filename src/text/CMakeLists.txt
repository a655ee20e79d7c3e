thaw_layer(text
    SOURCES added_tokens.c decode.c decode_answer.c decode_tags.c labels.c normalize.c predict.c
            predictions.c rows.c text_file.c tokenizer.c tokenizer_files.c tokenizer_json.c
            tokenizer_settings.c tokens.c unicode.c vocabulary.c vocabulary_json.c wordpiece.c
            tokenizer_write.c
    USES base)
