/* `:analyze`: rows of text in, and the results of `thaw predict --json` out. */
#ifndef THAW_SERVER_TEXT_ANALYZE_H
#define THAW_SERVER_TEXT_ANALYZE_H

#include "request.h"

bool answer_analyze(request *r);

#endif
