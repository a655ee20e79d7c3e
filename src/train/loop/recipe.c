#include "train/loop/recipe.h"

#include <inttypes.h>
#include <math.h>

#include "base/json.h"

static thaw_status check(bool is_sound, const char *field, const char *range, thaw_error *err) {
    return is_sound ? THAW_OK : FAIL(err, THAW_ERROR_ARGUMENT, "%s must be %s", field, range);
}

static thaw_status check_amount(double number, const char *field, thaw_error *err) {
    return check(isfinite(number) && number >= 0, field, "a number, 0 or more", err);
}

static thaw_status check_share(double number, const char *field, thaw_error *err) {
    return check(number >= 0 && number < 1, field, "from 0 to below 1", err);
}

static double or_default(double number, double fallback) {
    return number == THAW_DEFAULT ? fallback : number;
}

thaw_status recipe_check_compile(const thaw_compile_options *o, thaw_error *err) {
    TRY(check(o->task == THAW_TASK_AUTO || o->task == THAW_TASK_CLASSIFY ||
                  o->task == THAW_TASK_REGRESS || o->task == THAW_TASK_TAG,
              "the task to train for", "classify, regress or tag", err));
    TRY(check((unsigned)o->precision <= THAW_PRECISION_BF16, "the precision of training",
              "fp32 or bf16", err));
    TRY(check((unsigned)o->loss <= THAW_LOSS_MEAN_ABSOLUTE_ERROR, "loss", "a thaw_loss", err));
    TRY(check((unsigned)o->optimizer <= THAW_OPTIMIZER_ADAMW, "optimizer", "a thaw_optimizer",
              err));
    TRY(check_amount(o->max_tokens, "max_tokens", err));
    TRY(check_amount(o->threads, "threads", err));
    TRY(check_amount(o->learning_rate, "learning_rate", err));
    TRY(check_amount(o->epsilon, "epsilon", err));
    TRY(check_amount(or_default(o->weight_decay, 0), "weight_decay", err));
    TRY(check_amount(or_default(o->clip_norm, 0), "clip_norm", err));
    return check_share(or_default(o->dropout, 0), "dropout", err);
}

thaw_status recipe_check_fit(const thaw_fit_options *o, thaw_error *err) {
    TRY(check_amount(o->epochs, "epochs", err));
    TRY(check_amount((double)o->steps, "steps", err));
    TRY(check_amount(o->batch_size, "batch_size", err));
    TRY(check_amount(o->accumulate, "accumulate", err));
    TRY(check_amount(or_default((double)o->warmup_steps, 0), "warmup_steps", err));
    TRY(check_amount(o->checkpoint_seconds, "checkpoint_seconds", err));
    TRY(check_share(o->eval_split, "eval_split", err));
    TRY(check((unsigned)o->schedule <= THAW_SCHEDULE_LINEAR, "schedule", "a thaw_schedule", err));
    TRY(check(!o->epochs || !o->steps, "epochs", "0 if steps is set", err));
    TRY(check(!o->eval || o->eval_split == 0, "eval_split", "0 if eval is set", err));
    return check(o->checkpoint || !o->resume, "checkpoint", "set if resume is", err);
}

static double usual_rate(thaw_optimizer optimizer, const training_hints *hints, bool is_encoder) {
    if (!is_encoder && optimizer == hints->optimizer && hints->learning_rate > 0)
        return hints->learning_rate;
    if (optimizer == THAW_OPTIMIZER_SGD)
        return 0.01;
    return is_encoder ? 5e-5 : 0.001;
}

void recipe_settle_compile(thaw_compile_options *o, const training_hints *hints, bool is_encoder) {
    if (!o->optimizer && is_encoder)
        o->optimizer = THAW_OPTIMIZER_ADAMW;
    if (!o->optimizer)
        o->optimizer = hints->optimizer ? hints->optimizer : THAW_OPTIMIZER_ADAM;
    bool is_adamw = o->optimizer == THAW_OPTIMIZER_ADAMW;
    if (o->learning_rate == 0)
        o->learning_rate = usual_rate(o->optimizer, hints, is_encoder);
    if (o->epsilon == 0)
        o->epsilon = is_adamw ? 1e-8 : 1e-7;
    o->weight_decay = or_default(o->weight_decay, is_adamw ? 0.01 : 0);
    o->clip_norm = or_default(o->clip_norm, is_encoder ? 1 : 0);
    if (!o->precision)
        o->precision = THAW_PRECISION_FP32;
}

size_t recipe_step_size(const thaw_fit_options *o) {
    return size_mul((size_t)o->batch_size, (size_t)o->accumulate);
}

void recipe_settle_fit(thaw_fit_options *o, size_t examples, bool is_encoder) {
    o->batch_size = o->batch_size ? o->batch_size : 32;
    o->accumulate = o->accumulate ? o->accumulate : 1;
    if (o->steps == 0) {
        size_t epochs = o->epochs ? (size_t)o->epochs : is_encoder ? 3 : 1;
        size_t steps = size_mul(epochs, size_divide_up(examples, recipe_step_size(o)));
        o->steps = (int64_t)size_min(steps, INT64_MAX);
    }
    if (!o->schedule)
        o->schedule = is_encoder ? THAW_SCHEDULE_LINEAR : THAW_SCHEDULE_CONSTANT;
    if (o->warmup_steps == THAW_DEFAULT)
        o->warmup_steps = o->schedule == THAW_SCHEDULE_LINEAR ? o->steps / 10 : 0;
    if (o->checkpoint_seconds == 0)
        o->checkpoint_seconds = 600;
}

double recipe_rate(const thaw_compile_options *compile, const thaw_fit_options *fit,
                   uint64_t done) {
    double step = (double)done, steps = (double)fit->steps, warmup = (double)fit->warmup_steps;
    if (step < warmup)
        return compile->learning_rate * step / warmup;
    if (fit->schedule == THAW_SCHEDULE_LINEAR)
        return compile->learning_rate * (steps - step) / (steps - warmup);
    return compile->learning_rate;
}

static void put_word(buffer *out, const char *key, const char *word) {
    buffer_printf(out, "\"%s\":", key);
    json_put_text(out, word);
    buffer_puts(out, ",");
}

static void put_whole(buffer *out, const char *key, uint64_t number) {
    buffer_printf(out, "\"%s\":%" PRIu64 ",", key, number);
}

static void put_real(buffer *out, const char *key, double number) {
    buffer_printf(out, "\"%s\":", key);
    if (number == THAW_DEFAULT)
        json_put_text(out, "default");
    else
        json_put_double(out, number);
    buffer_puts(out, ",");
}

static void describe_compile(buffer *out, const thaw_compile_options *o) {
    static const char *const optimizers[] = {[THAW_OPTIMIZER_SGD] = "sgd",
                                             [THAW_OPTIMIZER_ADAM] = "adam",
                                             [THAW_OPTIMIZER_ADAMW] = "adamw"};
    static const char *const tasks[] = {[THAW_TASK_AUTO] = "none",
                                        [THAW_TASK_CLASSIFY] = "classify",
                                        [THAW_TASK_TAG] = "tag",
                                        [THAW_TASK_REGRESS] = "regress"};
    static const char *const losses[] = {
        [THAW_LOSS_SPARSE_CATEGORICAL_CROSSENTROPY] = "sparse_categorical_crossentropy",
        [THAW_LOSS_CATEGORICAL_CROSSENTROPY] = "categorical_crossentropy",
        [THAW_LOSS_BINARY_CROSSENTROPY] = "binary_crossentropy",
        [THAW_LOSS_MEAN_SQUARED_ERROR] = "mean_squared_error",
        [THAW_LOSS_MEAN_ABSOLUTE_ERROR] = "mean_absolute_error"};
    put_word(out, "--task", tasks[o->task]);
    put_word(out, "--loss", losses[o->loss]);
    put_word(out, "--head", o->head ? o->head : "");
    put_word(out, "--optimizer", optimizers[o->optimizer]);
    put_word(out, "--precision", o->precision == THAW_PRECISION_BF16 ? "bf16" : "fp32");
    put_real(out, "--lr", o->learning_rate);
    put_real(out, "--epsilon", o->epsilon);
    put_real(out, "--weight-decay", o->weight_decay);
    put_real(out, "--clip-norm", o->clip_norm);
    put_real(out, "--dropout", o->dropout);
    put_whole(out, "--seed", o->seed);
    buffer_puts(out, "\"--freeze\":[");
    for (size_t i = 0; i < o->freeze_count; i++) {
        buffer_puts(out, i ? "," : "");
        json_put_text(out, o->freeze[i]);
    }
    buffer_puts(out, "],");
}

void recipe_describe(buffer *out, const thaw_compile_options *compile,
                     const thaw_fit_options *fit) {
    describe_compile(out, compile);
    put_whole(out, "the number of steps", (uint64_t)fit->steps);
    put_whole(out, "--batch-size", (uint64_t)fit->batch_size);
    put_whole(out, "--accumulate", (uint64_t)fit->accumulate);
    put_word(out, "--schedule", fit->schedule == THAW_SCHEDULE_LINEAR ? "linear" : "constant");
    put_whole(out, "--warmup-steps", (uint64_t)fit->warmup_steps);
    put_word(out, "shuffling", fit->keep_order ? "off" : "on");
    put_real(out, "--eval-split", fit->eval_split);
}
