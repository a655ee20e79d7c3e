#include "options.h"

thaw_open_options jni_open_options(jni_call *c, jobject load_options) {
    thaw_open_options o = THAW_OPEN_OPTIONS_INIT;
    o.vocab = jni_string_field(c, load_options, "vocab");
    o.labels = jni_string_field(c, load_options, "labels");
    o.ids_input = jni_string_field(c, load_options, "idsInput");
    o.mask_input = jni_string_field(c, load_options, "maskInput");
    o.segments_input = jni_string_field(c, load_options, "segmentsInput");
    o.outputs = jni_strings_field(c, load_options, "outputs", &o.output_count);
    o.task = (thaw_task)jni_int_field(c, load_options, "task");
    o.pooling = (thaw_pooling)jni_int_field(c, load_options, "pooling");
    o.casing = (thaw_casing)jni_int_field(c, load_options, "casing");
    o.max_tokens = jni_int_field(c, load_options, "maxTokens");
    o.max_memory = (uint64_t)jni_long_field(c, load_options, "maxMemory");
    o.signature = jni_string_field(c, load_options, "signature");
    o.tags = jni_string_field(c, load_options, "tags");
    o.base = jni_string_field(c, load_options, "base");
    o.precision = (thaw_precision)jni_int_field(c, load_options, "precision");
    o.weights = jni_string_field(c, load_options, "weights");
    o.repository = jni_string_field(c, load_options, "repository");
    o.vocab_encoding = jni_string_field(c, load_options, "vocabEncoding");
    o.labels_encoding = jni_string_field(c, load_options, "labelsEncoding");
    o.notice = jni_notice;
    o.progress = jni_progress;
    o.cancelled = jni_cancelled;
    return o;
}

thaw_save_options jni_save_options(jni_call *c, jobject save_options) {
    thaw_save_options o = THAW_SAVE_OPTIONS_INIT;
    o.replace = jni_bool_field(c, save_options, "replace");
    o.format = (thaw_format)jni_int_field(c, save_options, "format");
    o.notice = jni_notice;
    o.cancelled = jni_cancelled;
    return o;
}
