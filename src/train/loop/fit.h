/* One call of thaw_trainer_fit(). */
#ifndef THAW_TRAIN_LOOP_FIT_H
#define THAW_TRAIN_LOOP_FIT_H

#include "train/loop/trainer.h"

thaw_status fit_run(thaw_trainer *t, const thaw_examples *examples, const thaw_fit_options *options,
                    thaw_error *err);

/* Fails unless the file at `path` is the saved result of that fit. */
thaw_status fit_check_result(thaw_trainer *t, const thaw_examples *examples,
                             const thaw_fit_options *options, const char *path, thaw_error *err);

#endif
