/* Finding a table's header, below any title, and with it the delimiter. */
#ifndef THAW_DATA_TABLE_HEADER_H
#define THAW_DATA_TABLE_HEADER_H

#include "data/cells.h"
#include "data/row_format.h"

typedef struct table_header {
    uint64_t line; /* 0 until it is found. */
    dialect dialect;
    column_places places;
    size_t named, width; /* Columns up to the last that has a name, and in all. */
} table_header;

/* A zeroed search is ready. */
typedef struct header_search {
    size_t titles;        /* Lines that were not the header. */
    size_t widest;        /* The most cells filled in one of them, */
    thaw_error complaint; /* and what the first with several lacked. */
    column_choice found;  /* For labelled rows, the header's names. The owner frees it. */
} header_search;

/* Takes the next line, or at the end one without text, and fills `header` if this is it. */
thaw_status header_search_push(table_header *header, header_search *search, cells *c,
                               const row_settings *settings, const text_line *line,
                               thaw_error *err);

#endif
