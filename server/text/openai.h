/* OpenAI's protocol for embeddings. */
#ifndef THAW_SERVER_TEXT_OPENAI_H
#define THAW_SERVER_TEXT_OPENAI_H

#include "request.h"

bool answer_embeddings(request *r);

/* {"error": {"message": ..., "type": ..., "param": null, "code": ...}} */
void openai_write_error(FILE *to, int code, const char *message);

#endif
