/* The native methods of io.thaw.Tokenizer. */
#include "options.h"

JNI_METHOD(jlong, Tokenizer, open, jbyteArray name, jobject options, jobject callbacks) {
    jni_call c;
    jni_begin(&c, env, callbacks);
    const char *source = jni_string(&c, name);
    thaw_open_options how = jni_open_options(&c, options);
    thaw_tokenizer *tokenizer = NULL;
    JNI_TRY(&c, thaw_tokenizer_open(&tokenizer, source, &how, &c.error));
    if (jni_end(&c))
        return jni_address(tokenizer);
    thaw_tokenizer_free(tokenizer);
    return 0;
}

JNI_METHOD(void, Tokenizer, free, jlong tokenizer) {
    thaw_tokenizer_free(jni_pointer(tokenizer));
}

JNI_METHOD(void, Tokenizer, split, jlong tokenizer, jbyteArray text, jbyteArray pair,
           jobject collector) {
    jni_call c;
    jni_begin(&c, env, NULL);
    thaw_text row;
    row.text = jni_bytes(&c, text, &row.text_size);
    row.pair = jni_bytes(&c, pair, &row.pair_size);
    thaw_tokens *tokens = NULL;
    JNI_TRY(&c, thaw_tokenize(&tokens, jni_pointer(tokenizer), &row, &c.error));
    for (size_t i = 0; jni_ok(&c) && i < thaw_tokens_count(tokens); i++) {
        const thaw_token *t = thaw_tokens_at(tokens, i);
        jbyteArray spelling = jni_new_string(&c, t->text);
        jni_invoke(&c, collector, "found", "([BIIII)V", spelling, t->id, t->segment, (jint)t->start,
                   (jint)t->end);
        jni_drop(&c, spelling);
    }
    thaw_tokens_free(tokens);
    jni_end(&c);
}
