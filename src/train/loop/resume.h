/* A training checkpoint: a `.thaw` file of the model as it stands, with Adam's moments, how far the
 * fit has come, and a record of all that its outcome depends on. */
#ifndef THAW_TRAIN_LOOP_RESUME_H
#define THAW_TRAIN_LOOP_RESUME_H

#include "train/loop/trainer.h"

typedef struct fit_position {
    uint64_t step; /* Updates done in this fit. */
    /* The sum of the losses in the epoch so far, and how many rows of scores they are of. */
    double epoch_loss;
    uint64_t epoch_counted;
} fit_position;

/* Set all but the last field. */
typedef struct resume_file {
    thaw_trainer *trainer;
    const thaw_examples *examples;
    const thaw_fit_options *options; /* Settled. They name the file. */
    uint64_t updates_before;         /* The trainer's, in earlier fits. */
    buffer run;                      /* The record, as JSON. */
} resume_file;

/* Makes the record, which the rest need. It reads all of the source's weights. */
thaw_status resume_describe_run(resume_file *f, thaw_error *err);

thaw_status resume_write(resume_file *f, const fit_position *at, thaw_error *err);

/* Restores the trainer's weights and moments. A checkpoint of another run is THAW_ERROR_DATA, says
 * what differs, and changes nothing. */
thaw_status resume_read(fit_position *at, resume_file *f, thaw_error *err);

/* Fails in the same way unless `path` is the sound result of this run. */
thaw_status resume_check_result(resume_file *f, const char *path, thaw_error *err);

void resume_free(resume_file *f);

#endif
