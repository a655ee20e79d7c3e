/* The native methods of io.thaw.Thaw. */
#include "call.h"

JNIEXPORT jbyteArray JNICALL Java_io_thaw_Thaw_libraryVersion(JNIEnv *env, jclass owner);
JNIEXPORT jbyteArray JNICALL Java_io_thaw_Thaw_libraryVersion(JNIEnv *env, jclass owner) {
    (void)owner;
    jni_call c;
    jni_begin(&c, env, NULL);
    jbyteArray version = jni_new_string(&c, thaw_version());
    jni_end(&c);
    return version;
}

JNI_METHOD(jbyteArray, Thaw, stripFiles, jbyteArray source, jbyteArray out, jobject options,
           jobject callbacks) {
    jni_call c;
    jni_begin(&c, env, callbacks);
    const char *from = jni_string(&c, source), *to = jni_string(&c, out);
    thaw_strip_options how = THAW_STRIP_OPTIONS_INIT;
    how.keep = jni_strings_field(&c, options, "keep", &how.keep_count);
    how.drop = jni_strings_field(&c, options, "drop", &how.drop_count);
    how.dry_run = jni_bool_field(&c, options, "dryRun");
    how.replace = jni_bool_field(&c, options, "replace");
    how.repository = jni_string_field(&c, options, "repository");
    how.cancelled = jni_cancelled;
    char *report = NULL;
    JNI_TRY(&c, thaw_strip(&report, from, to, &how, &c.error));
    return jni_end_with_string(&c, report);
}
