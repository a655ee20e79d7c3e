/* The page at `/`, and the files that it loads. */
#ifndef THAW_SERVER_PAGE_PAGE_H
#define THAW_SERVER_PAGE_PAGE_H

#include "request.h"

bool answer_page(request *r);
bool answer_page_icon(request *r);
bool answer_page_style(request *r);
bool answer_page_main(request *r);
bool answer_page_views(request *r);

#endif
