/* TensorBoard's event files: TFRecords of `tensorflow.Event`. Unlike thaw's other outputs they grow
 * in place, since TensorBoard follows them while training runs. */
#ifndef THAW_TRAIN_LOOP_EVENTS_H
#define THAW_TRAIN_LOOP_EVENTS_H

#include <thaw/train.h>

typedef struct event_file event_file;

/* Makes the folder if need be, and a new file in it. That tells TensorBoard to forget what earlier
 * files say of `first_step` and later, as a run that was killed leaves after its checkpoint. */
thaw_status events_open(event_file **out, const char *folder, uint64_t first_step, thaw_error *err);
thaw_status events_add(event_file *f, uint64_t number, const thaw_fit_event *event,
                       thaw_error *err);
void events_close(event_file *f);

#endif
