#include "train/engine/unfollowed.h"

#include "base/c_locale.h"
#include "formats/thaw/layout.h"
#include "kernels/update.h"

void unfollowed_report(const thaw_model *m, const engine_settings *s) {
    if (!m->training.unfollowed)
        return;
    char optimizer[96] = "plain sgd", clipping[64] = "no clipping";
    if (s->optimizer != THAW_OPTIMIZER_SGD)
        c_snprintf(optimizer, sizeof optimizer, "%s (betas %g and %g, epsilon %g)",
                   native_optimizers.words[s->optimizer], ADAM_BETA_1, ADAM_BETA_2, s->epsilon);
    if (s->clip_norm > 0)
        c_snprintf(clipping, sizeof clipping, "the gradients' norm clipped to %g", s->clip_norm);
    report_notice(
        s->reporter,
        "%s: training leaves out these parts of the model: %s. It uses the loss %s alone, and %s "
        "with a learning rate of %g, a weight decay of %g and %s",
        m->name, m->training.unfollowed, native_losses.words[s->goal->loss], optimizer,
        s->learning_rate, s->weight_decay, clipping);
}
