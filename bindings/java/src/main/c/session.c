/* The native methods of io.thaw.Session. */
#include "tensors.h"

static void trace(void *user, const thaw_trace_event *event) {
    (void)user;
    jni_call *c = jni_current();
    jbyteArray name = jni_new_string(c, event->name), op = jni_new_string(c, event->op);
    jlongArray shape = jni_new_longs(c, event->shape, (size_t)event->rank);
    jni_invoke(c, c->callbacks, "trace", "([B[BI[JDDZD)V", name, op, event->dtype, shape,
               event->min, event->max, event->finite, event->seconds);
    jni_drop(c, name);
    jni_drop(c, op);
    jni_drop(c, shape);
}

JNI_METHOD(jlong, Session, create, jlong model, jint threads, jboolean traced) {
    jni_call c;
    jni_begin(&c, env, NULL);
    thaw_session_options how = THAW_SESSION_OPTIONS_INIT;
    how.threads = threads;
    how.notice = jni_notice;
    how.trace = traced ? trace : NULL;
    how.cancelled = jni_cancelled;
    thaw_session *session = NULL;
    JNI_TRY(&c, thaw_session_create(&session, jni_pointer(model), &how, &c.error));
    jni_end(&c);
    return jni_address(session);
}

JNI_METHOD(void, Session, free, jlong session) {
    thaw_session_free(jni_pointer(session));
}

JNI_METHOD(void, Session, prepare, jlong session, jobject callbacks) {
    jni_call c;
    jni_begin(&c, env, callbacks);
    JNI_TRY(&c, thaw_session_prepare(jni_pointer(session), &c.error));
    jni_end(&c);
}

/* `signature` may be null. */
JNI_METHOD(jobject, Session, run, jlong session, jbyteArray signature, jobject inputs,
           jobjectArray outputs, jobject callbacks) {
    jni_call c;
    jni_begin(&c, env, callbacks);
    size_t count;
    const char *const *names = jni_strings(&c, outputs, &count);
    thaw_tensors *fed = jni_tensors(&c, inputs), *fetched = NULL;
    const char *name = jni_string(&c, signature);
    thaw_session *s = jni_pointer(session);
    if (name)
        JNI_TRY(&c, thaw_session_run_signature(&fetched, s, name, fed, names, count, &c.error));
    else
        JNI_TRY(&c, thaw_session_run(&fetched, s, fed, names, count, &c.error));
    thaw_tensors_free(fed);
    jobject map = jni_new_tensors(&c, fetched);
    thaw_tensors_free(fetched);
    jni_end(&c);
    return map;
}

static void add_finding(jni_call *c, jobject batch, const thaw_finding *f) {
    jbyteArray label = jni_new_string(c, f->label);
    jfloatArray vector = f->vector ? jni_new_floats(c, f->vector, f->vector_size) : NULL;
    jni_invoke(c, batch, "found", "([BFII[F)V", label, f->score, (jint)f->start, (jint)f->end,
               vector);
    jni_drop(c, label);
    jni_drop(c, vector);
}

static void add_prediction(jni_call *c, jobject batch, const thaw_predictions *found, size_t row) {
    const thaw_coverage *coverage = thaw_predictions_coverage(found, row);
    jni_invoke(c, batch, "begin", "(III)V", thaw_predictions_task(found),
               (jint)coverage->tokens_read, (jint)coverage->tokens_cut);
    for (size_t i = 0; i < thaw_predictions_count(found, row); i++)
        add_finding(c, batch, thaw_predictions_at(found, row, i));
}

JNI_METHOD(void, Session, predict, jlong session, jobject batch, jobject callbacks) {
    jni_call c;
    jni_begin(&c, env, callbacks);
    size_t count;
    const thaw_text *texts = jni_texts(&c, jni_object_field(&c, batch, "texts", "[[B"),
                                       jni_object_field(&c, batch, "pairs", "[[B"), &count);
    thaw_predictions *found = NULL;
    JNI_TRY(&c, thaw_session_predict(&found, jni_pointer(session), texts, count, &c.error));
    for (size_t row = 0; row < count && jni_ok(&c); row++)
        add_prediction(&c, batch, found, row);
    thaw_predictions_free(found);
    jni_end(&c);
}

JNI_METHOD(jobject, Session, stats, jlong session) {
    jni_call c;
    jni_begin(&c, env, NULL);
    const thaw_session_stats *s = thaw_session_get_stats(jni_pointer(session));
    jobject stats = jni_new(&c, "io/thaw/Stats", "([B[BIDDDDDJJ)V", jni_new_string(&c, s->kernels),
                            jni_new_string(&c, s->precision), s->threads, s->compile_seconds,
                            s->load_seconds, s->tokenize_seconds, s->compute_seconds,
                            s->decode_seconds, (jlong)s->texts, (jlong)s->tokens);
    jni_end(&c);
    return stats;
}
