/* Which tensors a stripped model goes without, and the account of that. */
#ifndef THAW_FORMATS_STRIP_SELECTION_H
#define THAW_FORMATS_STRIP_SELECTION_H

#include <thaw/checkpoint.h>

#include "formats/checkpoint/checkpoint.h"

bool selection_drops(const thaw_strip_options *how, const weight *w);

/* What a graph's editor asks about the checkpoint that goes with the graph. */
typedef struct selection {
    const checkpoint *checkpoint;
    const thaw_strip_options *how;
} selection;

/* Whether the stripped checkpoint has the key; and whether the graph must do without it, as it
 * also must without optimizer state that another tool has already taken out. */
bool selection_has(const selection *s, const char *key);
bool selection_lacks(const selection *s, const char *key);

bool selection_keeps_optimizer(const selection *s);

typedef struct strip_report {
    const char *format;
    path_buffer out; /* Empty if a dry run names none. */
    VEC(const weight *) dropped, kept;
    bool has_objects, has_graph, leaves_state_file;
    size_t nodes_removed;
} strip_report;

thaw_status report_add(strip_report *r, const weight *w, bool is_dropped, thaw_error *err);
thaw_status report_to_json(char **out, const strip_report *r, const thaw_strip_options *how,
                           thaw_error *err);

#endif
