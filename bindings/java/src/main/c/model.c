/* The native methods of io.thaw.NativeModel. */
#include "options.h"

JNI_METHOD(jlong, NativeModel, open, jbyteArray name, jobject options, jobject callbacks) {
    jni_call c;
    jni_begin(&c, env, callbacks);
    const char *source = jni_string(&c, name);
    thaw_open_options how = jni_open_options(&c, options);
    thaw_model *model = NULL;
    JNI_TRY(&c, thaw_model_open(&model, source, &how, &c.error));
    if (jni_end(&c))
        return jni_address(model);
    thaw_model_free(model);
    return 0;
}

JNI_METHOD(void, NativeModel, free, jlong model) {
    thaw_model_free(jni_pointer(model));
}

JNI_METHOD(jlong, NativeModel, memory, jlong model, jint use) {
    return (jlong)thaw_model_memory(jni_pointer(model), (thaw_memory_use)use);
}

JNI_METHOD(jbyteArray, NativeModel, inspect, jlong model, jobject options) {
    jni_call c;
    jni_begin(&c, env, NULL);
    thaw_inspect_options how = THAW_INSPECT_OPTIONS_INIT;
    how.checksums = jni_bool_field(&c, options, "checksums");
    how.batch = jni_int_field(&c, options, "batch");
    how.tokens = jni_int_field(&c, options, "tokens");
    how.dot = jni_bool_field(&c, options, "dot");
    char *description = NULL;
    JNI_TRY(&c, thaw_model_inspect(&description, jni_pointer(model), &how, &c.error));
    return jni_end_with_string(&c, description);
}

JNI_METHOD(jbyteArray, NativeModel, diff, jlong a, jlong b) {
    jni_call c;
    jni_begin(&c, env, NULL);
    char *report = NULL;
    JNI_TRY(&c, thaw_model_diff(&report, jni_pointer(a), jni_pointer(b), &c.error));
    return jni_end_with_string(&c, report);
}

JNI_METHOD(void, NativeModel, save, jlong model, jbyteArray path, jobject options,
           jobject callbacks) {
    jni_call c;
    jni_begin(&c, env, callbacks);
    const char *out = jni_string(&c, path);
    thaw_save_options how = jni_save_options(&c, options);
    JNI_TRY(&c, thaw_model_save(jni_pointer(model), out, &how, &c.error));
    jni_end(&c);
}
