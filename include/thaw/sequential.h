/* Building a model from layers. */
#ifndef THAW_SEQUENTIAL_H
#define THAW_SEQUENTIAL_H

#include <thaw/model.h>

#endif
