/* Going on with the Adam that a model was saved with. */
#include <inttypes.h>
#include <string.h>

#include "formats/checkpoint/checkpoint.h"
#include "train/loop/adam_state.h"
#include "train/loop/trainer.h"

/* A new head may have the name and the shape of the one that it replaces. */
static bool is_same_tensor(const weight *a, const weight *b) {
    return a->file == b->file && a->offset == b->offset && a->data == b->data &&
           shape_equal(&a->shape, &b->shape);
}

static bool has_optimizer_state(const thaw_model *m) {
    for (size_t i = 0; i < m->weights.count; i++)
        if (m->weights.items[i]->role == ROLE_OPTIMIZER)
            return true;
    return false;
}

static void report_fresh_start(const thaw_model *m, const reporter *to) {
    if (has_optimizer_state(m))
        report_notice(to,
                      "%s: its optimizer's state is not Adam's slots as a checkpoint holds them, "
                      "so training starts fresh ones",
                      m->name);
    else if (m->format && strcmp(m->format, CHECKPOINT_FORMAT) == 0)
        report_notice(to, "%s holds no Adam slots, so training starts fresh ones", m->name);
}

static thaw_status take_up(thaw_trainer *t, const adam_state *state, const reporter *to,
                           thaw_error *err) {
    size_t count, wanted = 0, taken = 0;
    uint64_t steps = 0;
    const parameter *parameters = engine_parameters(t->engine, &count);
    for (const parameter *p = parameters; p < parameters + count; p++) {
        if (!p->first_moment)
            continue;
        wanted++;
        const adam_slots *slots = adam_state_of(state, p->source->name);
        if (!slots || !is_same_tensor(slots->variable, p->source))
            continue;
        TRY(weight_load(slots->moments[ADAM_FIRST], THAW_FLOAT32, p->first_moment, err));
        TRY(weight_load(slots->moments[ADAM_SECOND], THAW_FLOAT32, p->second_moment, err));
        engine_set_earlier_updates(t->engine, (size_t)(p - parameters), slots->steps);
        steps = slots->steps > steps ? slots->steps : steps;
        taken++;
    }
    if (taken == 0) {
        report_fresh_start(t->source, to);
        return THAW_OK;
    }
    report_notice(to, "%s: taking up Adam's slots for %zu of %zu weights, after %" PRIu64 " steps",
                  t->source->name, taken, wanted, steps);
    return THAW_OK;
}

thaw_status trainer_take_up_slots(thaw_trainer *t, const reporter *to, thaw_error *err) {
    if (t->options.optimizer == THAW_OPTIMIZER_SGD)
        return THAW_OK;
    adam_state state;
    thaw_status status = adam_state_find(&state, t->source, err);
    if (status == THAW_OK)
        status = take_up(t, &state, to, err);
    adam_state_free(&state);
    return status;
}
