/* Splitting the lines of a table into cells. A zeroed splitter is ready. */
#ifndef THAW_DATA_CELLS_H
#define THAW_DATA_CELLS_H

#include <csv.h>

#include "base/buffer.h"
#include "base/vec.h"
#include "graph/dtype.h"

typedef struct dialect {
    char delimiter;
    bool padded; /* Spaces around a cell are layout, and not its text. */
} dialect;

typedef enum split_outcome {
    SPLIT_WHOLE,     /* The row is complete, and `list` holds its cells. */
    SPLIT_OPEN,      /* A quoted cell goes on in the next line. */
    SPLIT_BAD_QUOTE, /* A quote stands where the CSV rules allow none. */
    SPLIT_NO_MEMORY
} split_outcome;

typedef struct cells {
    VEC(byte_string) list; /* Valid until the next split. */
    buffer bytes;          /* The cells, end to end. */
    struct csv_parser parser;
    bool started, whole, failed;
} cells;

/* Starts a row by the CSV rules, and goes on with one that was left open. */
split_outcome cells_split(cells *c, dialect d, byte_string line);
split_outcome cells_continue(cells *c, byte_string line);

/* Splits at every delimiter, taking quotes as text. */
split_outcome cells_split_plainly(cells *c, dialect d, byte_string line);

void cells_free(cells *c);

#endif
