/* Telling the user what a model asks of its training and does not get. */
#ifndef THAW_TRAIN_ENGINE_UNFOLLOWED_H
#define THAW_TRAIN_ENGINE_UNFOLLOWED_H

#include "train/engine/engine.h"

/* One notice, or none if the hints list nothing. */
void unfollowed_report(const thaw_model *m, const engine_settings *settings);

#endif
