/* The native methods of io.thaw.RecordReader and io.thaw.RecordWriter. */
#include "tensors.h"

JNI_METHOD(jlong, RecordReader, open, jbyteArray path) {
    jni_call c;
    jni_begin(&c, env, NULL);
    const char *file = jni_string(&c, path);
    thaw_records *records = NULL;
    JNI_TRY(&c, thaw_records_open(&records, file, &c.error));
    jni_end(&c);
    return jni_address(records);
}

JNI_METHOD(jobject, RecordReader, next, jlong records) {
    jni_call c;
    jni_begin(&c, env, NULL);
    thaw_tensors *features = NULL;
    JNI_TRY(&c, thaw_records_next(&features, jni_pointer(records), &c.error));
    jobject map = jni_new_tensors(&c, features);
    thaw_tensors_free(features);
    jni_end(&c);
    return map;
}

JNI_METHOD(void, RecordReader, free, jlong records) {
    thaw_records_free(jni_pointer(records));
}

JNI_METHOD(jlong, RecordWriter, open, jbyteArray path, jobject options) {
    jni_call c;
    jni_begin(&c, env, NULL);
    const char *file = jni_string(&c, path);
    thaw_records_options how = THAW_RECORDS_OPTIONS_INIT;
    how.compression = (thaw_compression)jni_int_field(&c, options, "compression");
    how.replace = jni_bool_field(&c, options, "replace");
    thaw_record_writer *writer = NULL;
    JNI_TRY(&c, thaw_record_writer_open(&writer, file, &how, &c.error));
    jni_end(&c);
    return jni_address(writer);
}

JNI_METHOD(void, RecordWriter, add, jlong writer, jobject features) {
    jni_call c;
    jni_begin(&c, env, NULL);
    thaw_tensors *set = jni_tensors(&c, features);
    JNI_TRY(&c, thaw_record_writer_add(jni_pointer(writer), set, &c.error));
    thaw_tensors_free(set);
    jni_end(&c);
}

JNI_METHOD(void, RecordWriter, finish, jlong writer) {
    jni_call c;
    jni_begin(&c, env, NULL);
    JNI_TRY(&c, thaw_record_writer_finish(jni_pointer(writer), &c.error));
    jni_end(&c);
}

JNI_METHOD(void, RecordWriter, free, jlong writer) {
    thaw_record_writer_free(jni_pointer(writer));
}
