/* The native method of io.thaw.Evaluation. */
#include "call.h"

JNI_METHOD(jbyteArray, Evaluation, evaluate, jlong session, jlong examples, jint loss,
           jobject callbacks) {
    jni_call c;
    jni_begin(&c, env, callbacks);
    thaw_evaluate_options how = THAW_EVALUATE_OPTIONS_INIT;
    how.loss = (thaw_loss)loss;
    how.progress = jni_progress;
    thaw_evaluation *evaluation = NULL;
    char *json = NULL;
    JNI_TRY(&c, thaw_session_evaluate(&evaluation, jni_pointer(session), jni_pointer(examples),
                                      &how, &c.error));
    JNI_TRY(&c, thaw_evaluation_json(&json, evaluation, &c.error));
    thaw_evaluation_free(evaluation);
    return jni_end_with_string(&c, json);
}
