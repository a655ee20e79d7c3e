/* One call of thaw_trainer_fit(). */
#ifndef THAW_TRAIN_FIT_H
#define THAW_TRAIN_FIT_H

#include "train/trainer.h"

thaw_status fit_run(thaw_trainer *t, const thaw_examples *examples, const thaw_fit_options *options,
                    thaw_error *err);

#endif
