/* Labelled examples. Python adds to a set only before it hands that set to anyone. */
#ifndef THAW_PYTHON_EXAMPLES_H
#define THAW_PYTHON_EXAMPLES_H

#include "handle.h"
#include "options.h"

extern const handle_kind examples_kind;

field_reader read_examples;

#endif
