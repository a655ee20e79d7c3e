/* The native methods of io.thaw.NativeExamples. */
#include "tensors.h"

JNI_METHOD(jlong, NativeExamples, create, jobject callbacks) {
    jni_call c;
    jni_begin(&c, env, callbacks);
    thaw_examples *examples = NULL;
    JNI_TRY(&c, thaw_examples_create(&examples, &c.error));
    jni_end(&c);
    return jni_address(examples);
}

JNI_METHOD(jlong, NativeExamples, read, jbyteArray path, jobject options, jboolean for_evaluation,
           jobject callbacks) {
    jni_call c;
    jni_begin(&c, env, callbacks);
    const char *file = jni_string(&c, path);
    thaw_examples_options how = THAW_EXAMPLES_OPTIONS_INIT;
    how.text_column = jni_string_field(&c, options, "textColumn");
    how.pair_column = jni_string_field(&c, options, "pairColumn");
    how.label_column = jni_string_field(&c, options, "labelColumn");
    how.encoding = jni_string_field(&c, options, "encoding");
    how.limit = (size_t)jni_int_field(&c, options, "limit");
    how.for_evaluation = for_evaluation;
    how.notice = jni_notice;
    how.cancelled = jni_cancelled;
    thaw_examples *examples = NULL;
    JNI_TRY(&c, thaw_examples_read(&examples, file, &how, &c.error));
    if (jni_end(&c))
        return jni_address(examples);
    thaw_examples_free(examples);
    return 0;
}

JNI_METHOD(void, NativeExamples, free, jlong examples) {
    thaw_examples_free(jni_pointer(examples));
}

JNI_METHOD(void, NativeExamples, addText, jlong examples, jbyteArray text, jbyteArray pair,
           jbyteArray label) {
    jni_call c;
    jni_begin(&c, env, NULL);
    thaw_text row;
    row.text = jni_bytes(&c, text, &row.text_size);
    row.pair = jni_bytes(&c, pair, &row.pair_size);
    const char *name = jni_string(&c, label);
    JNI_TRY(&c, thaw_examples_add_text(jni_pointer(examples), &row, name, &c.error));
    jni_end(&c);
}

/* There are as many tags as words. */
JNI_METHOD(void, NativeExamples, addWords, jlong examples, jobjectArray words, jobjectArray tags) {
    jni_call c;
    jni_begin(&c, env, NULL);
    size_t count;
    const thaw_text *texts = jni_texts(&c, words, NULL, &count);
    const char *const *names = jni_strings(&c, tags, &count);
    JNI_TRY(&c, thaw_examples_add_words(jni_pointer(examples), texts, names, count, &c.error));
    jni_end(&c);
}

JNI_METHOD(void, NativeExamples, addTensors, jlong examples, jobject inputs, jobject targets) {
    jni_call c;
    jni_begin(&c, env, NULL);
    thaw_tensors *x = jni_tensors(&c, inputs);
    thaw_tensor *y = jni_tensor(&c, targets);
    JNI_TRY(&c, thaw_examples_add_tensors(jni_pointer(examples), x, y, &c.error));
    thaw_tensors_free(x);
    thaw_tensor_free(y);
    jni_end(&c);
}
