#ifndef THAW_SERVER_BODY_H
#define THAW_SERVER_BODY_H

#include "request.h"

/* Turns the bytes that were uploaded into what request_body() promises. */
bool body_parse(request *r);

#endif
