/* The routes of TensorFlow Serving's REST protocol, which docs/serve-tensorflow.md describes. */
#ifndef THAW_SERVER_TENSORFLOW_H
#define THAW_SERVER_TENSORFLOW_H

#include "request.h"

bool answer_status(request *r);
bool answer_metadata(request *r);
bool answer_predict(request *r);
bool answer_classify(request *r);
bool answer_regress(request *r);

#endif
