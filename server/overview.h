/* The routes that tell of the server as a whole. */
#ifndef THAW_SERVER_OVERVIEW_H
#define THAW_SERVER_OVERVIEW_H

#include "request.h"

/* {"status": "ok"}, or 503 while no model is available. */
bool answer_health(request *r);

bool answer_metrics(request *r);

/* The newest available version of each model, in the form of OpenAI's list:
 * {"object": "list", "data": [{"id": NAME, "version": 3, "task": "tag" or null, ...}]} */
bool answer_models(request *r);

#endif
