/* Telling a client which of its texts were longer than the model takes. */
#ifndef THAW_SERVER_TEXT_CUTS_H
#define THAW_SERVER_TEXT_CUTS_H

#include "models.h"

/* Writes the member "cut": a list with an object for each such text among the slice's `count`. */
void cuts_write(FILE *to, prediction_slice slice, size_t count);

#endif
