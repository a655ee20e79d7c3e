/* What thaw_model_inspect() returns, for a person to read. */
#ifndef THAW_CLI_SUMMARY_H
#define THAW_CLI_SUMMARY_H

#include <json.h>
#include <stdbool.h>

void print_summary(json_object *description, bool list_tensors);

#endif
