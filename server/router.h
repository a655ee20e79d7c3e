#ifndef THAW_SERVER_ROUTER_H
#define THAW_SERVER_ROUTER_H

#include "request.h"

/* Gives the request its route, with the model and version that the path names; or else 404 or 405.
 */
bool router_find(request *r, const char *method, const char *path);

#endif
