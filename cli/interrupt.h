/* Putting off Ctrl-C and SIGTERM until work has been saved. */
#ifndef THAW_CLI_INTERRUPT_H
#define THAW_CLI_INTERRUPT_H

#include <stdbool.h>

/* From now on they are only noted, but a second Ctrl-C ends the process at once. */
void interrupt_defer(void);
bool interrupt_is_waiting(void);

/* Lets the one that was noted end the process, so that a shell sees why it ended. */
void interrupt_deliver(void);

#endif
