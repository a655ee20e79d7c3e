/* Rows of text from a data file. include/thaw/data.h gives the contract. */
#ifndef THAW_DATA_ROWS_H
#define THAW_DATA_ROWS_H

#include <thaw/data.h>

thaw_status rows_open(thaw_rows **out, const char *path, const thaw_rows_options *options,
                      thaw_error *err);
void rows_free(thaw_rows *rows);
thaw_status rows_next(const thaw_row **row, thaw_rows *rows, thaw_error *err);
bool rows_ready(thaw_rows *rows);

#endif
