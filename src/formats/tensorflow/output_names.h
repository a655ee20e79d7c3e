/* Inside a function, an output is called by the name of the op's output argument and a position in
 * that. This turns the two into a position among all the node's outputs. */
#ifndef THAW_FORMATS_TENSORFLOW_OUTPUT_NAMES_H
#define THAW_FORMATS_TENSORFLOW_OUTPUT_NAMES_H

#include "formats/tensorflow/messages.h"

/* Where the argument starts, or SIZE_MAX if the op is known to have none of that name. */
size_t tf_output_start(const tf_node *n, const char *name, size_t name_size);

#endif
