/* The native method of io.thaw.Opener. */
#include "call.h"

JNI_METHOD(jbyteArray, Opener, unpack, jbyteArray path, jbyteArray folder, jobject callbacks) {
    jni_call c;
    jni_begin(&c, env, callbacks);
    const char *archive = jni_string(&c, path), *under = jni_string(&c, folder);
    thaw_open_options how = THAW_OPEN_OPTIONS_INIT;
    how.cancelled = jni_cancelled;
    char *name = NULL;
    JNI_TRY(&c, thaw_archive_unpack(&name, archive, under, &how, &c.error));
    return jni_end_with_string(&c, name);
}
