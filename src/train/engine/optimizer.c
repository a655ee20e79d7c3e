#include "train/engine/optimizer.h"

#include <math.h>

#include "base/c_locale.h"
#include "kernels/update.h"

/* Biases and norms are vectors, but for the biases of Keras's attention: those go by head. */
static bool decays(const weight *w) {
    return w->shape.rank > 1 && !glob_matches("*/bias", w->name) &&
           !glob_matches("*/bias:0", w->name);
}

void optimizer_apply(const optimizer *o, compute on, const optimizer_step *step, const parameter *p,
                     const float *gradient) {
    double rate = step->learning_rate, root_scale = 1;
    if (optimizer_has_moments(o)) {
        double number = (double)(p->earlier_updates + step->number);
        /* The two Adams differ in whether epsilon is added before this correction, or after. */
        double root = sqrt(1 - pow(ADAM_BETA_2, number));
        rate /= 1 - pow(ADAM_BETA_1, number);
        if (o->kind == THAW_OPTIMIZER_ADAM)
            rate *= root;
        else
            root_scale /= root;
    }
    bool clips = o->clip_norm > 0 && step->gradient_norm > o->clip_norm;
    double decay = decays(p->source) ? o->weight_decay : 0;
    update_run(
        on, &(update_job){.count = p->count,
                          .values = p->values,
                          .gradient = gradient,
                          .first_moment = p->first_moment,
                          .second_moment = p->second_moment,
                          .gradient_scale = clips ? (float)(o->clip_norm / step->gradient_norm) : 1,
                          .kept = (float)(1 - step->learning_rate * decay),
                          .rate = (float)rate,
                          .root_scale = (float)root_scale,
                          .epsilon = (float)o->epsilon});
}
