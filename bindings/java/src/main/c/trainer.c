/* The native methods of io.thaw.NativeTrainer. */
#include "options.h"

JNI_METHOD(jlong, NativeTrainer, compile, jlong model, jobject options, jint threads) {
    jni_call c;
    jni_begin(&c, env, NULL);
    thaw_compile_options how = THAW_COMPILE_OPTIONS_INIT;
    how.weight_decay = jni_double_field(&c, options, "weightDecay");
    how.clip_norm = jni_double_field(&c, options, "clipNorm");
    how.dropout = jni_double_field(&c, options, "dropout");
    how.task = (thaw_task)jni_int_field(&c, options, "task");
    how.loss = (thaw_loss)jni_int_field(&c, options, "loss");
    how.optimizer = (thaw_optimizer)jni_int_field(&c, options, "optimizer");
    how.learning_rate = jni_double_field(&c, options, "learningRate");
    how.epsilon = jni_double_field(&c, options, "epsilon");
    how.head = jni_string_field(&c, options, "head");
    how.freeze = jni_strings_field(&c, options, "freeze", &how.freeze_count);
    how.precision = (thaw_precision)jni_int_field(&c, options, "precision");
    how.seed = (uint64_t)jni_long_field(&c, options, "seed");
    how.max_tokens = jni_int_field(&c, options, "maxTokens");
    how.threads = threads;
    how.notice = jni_notice;
    thaw_trainer *trainer = NULL;
    JNI_TRY(&c, thaw_model_compile(&trainer, jni_pointer(model), &how, &c.error));
    jni_end(&c);
    return jni_address(trainer);
}

JNI_METHOD(void, NativeTrainer, free, jlong trainer) {
    thaw_trainer_free(jni_pointer(trainer));
}

static thaw_fit_options fit_options(jni_call *c, jobject options, jlong eval) {
    thaw_fit_options o = THAW_FIT_OPTIONS_INIT;
    o.warmup_steps = jni_long_field(c, options, "warmupSteps");
    o.epochs = jni_int_field(c, options, "epochs");
    o.steps = jni_long_field(c, options, "steps");
    o.batch_size = jni_int_field(c, options, "batchSize");
    o.accumulate = jni_int_field(c, options, "accumulate");
    o.schedule = (thaw_schedule)jni_int_field(c, options, "schedule");
    o.keep_order = jni_bool_field(c, options, "keepOrder");
    o.eval = jni_pointer(eval);
    o.eval_split = jni_double_field(c, options, "evalSplit");
    o.checkpoint = jni_string_field(c, options, "checkpoint");
    o.checkpoint_seconds = jni_double_field(c, options, "checkpointSeconds");
    o.resume = jni_bool_field(c, options, "resume");
    o.logdir = jni_string_field(c, options, "logdir");
    o.cancelled = jni_cancelled;
    return o;
}

/* What hears of a fit's steps. */
typedef struct listener {
    jobject fit;  /* An io.thaw.Fit. */
    bool stopped; /* By its own choice, which is no failure. */
} listener;

static jbyteArray new_evaluation(jni_call *c, const thaw_evaluation *evaluation) {
    char *json = NULL;
    if (evaluation)
        JNI_TRY(c, thaw_evaluation_json(&json, evaluation, &c->error));
    jbyteArray bytes = jni_new_string(c, json);
    thaw_string_free(json);
    return bytes;
}

static bool after_step(void *user, const thaw_fit_event *e) {
    listener *l = user;
    jni_call *c = jni_current();
    jbyteArray evaluation = new_evaluation(c, e->evaluation);
    jobject event = jni_new(c, "io/thaw/FitEvent", "(JJJJZDDDDJJD[B)V", (jlong)e->step,
                            (jlong)e->steps, (jlong)e->epoch, (jlong)e->epochs, e->ends_epoch,
                            e->loss, e->epoch_loss, e->learning_rate, e->gradient_norm,
                            (jlong)e->examples, (jlong)e->tokens, e->seconds, evaluation);
    jni_invoke(c, l->fit, "step", "(Lio/thaw/FitEvent;)V", event);
    jni_drop(c, event);
    jni_drop(c, evaluation);
    l->stopped = jni_bool_field(c, l->fit, "stopped");
    return jni_ok(c) && !l->stopped;
}

JNI_METHOD(void, NativeTrainer, fit, jlong trainer, jlong examples, jlong eval, jobject options,
           jobject fit, jobject callbacks) {
    jni_call c;
    jni_begin(&c, env, callbacks);
    listener l = {fit, false};
    thaw_fit_options how = fit_options(&c, options, eval);
    how.callback = after_step;
    how.user = &l;
    JNI_TRY(&c, thaw_trainer_fit(jni_pointer(trainer), jni_pointer(examples), &how, &c.error));
    if (l.stopped && c.status == THAW_ERROR_CANCELLED)
        c.status = THAW_OK;
    jni_end(&c);
}

JNI_METHOD(void, NativeTrainer, checkResult, jlong trainer, jlong examples, jlong eval,
           jobject options, jbyteArray path, jobject callbacks) {
    jni_call c;
    jni_begin(&c, env, callbacks);
    const char *result = jni_string(&c, path);
    thaw_fit_options how = fit_options(&c, options, eval);
    JNI_TRY(&c, thaw_trainer_check_result(jni_pointer(trainer), jni_pointer(examples), &how, result,
                                          &c.error));
    jni_end(&c);
}

JNI_METHOD(jlong, NativeTrainer, model, jlong trainer) {
    jni_call c;
    jni_begin(&c, env, NULL);
    thaw_model *model = NULL;
    JNI_TRY(&c, thaw_trainer_model(&model, jni_pointer(trainer), &c.error));
    jni_end(&c);
    return jni_address(model);
}

JNI_METHOD(void, NativeTrainer, save, jlong trainer, jbyteArray path, jobject options,
           jobject callbacks) {
    jni_call c;
    jni_begin(&c, env, callbacks);
    const char *out = jni_string(&c, path);
    thaw_save_options how = jni_save_options(&c, options);
    JNI_TRY(&c, thaw_trainer_save(jni_pointer(trainer), out, &how, &c.error));
    jni_end(&c);
}
