/* Counting requests, and writing Prometheus's text format. */
#ifndef THAW_SERVER_METRICS_H
#define THAW_SERVER_METRICS_H

#include <stdio.h>

typedef struct metrics metrics;

/* Returns NULL if memory runs out. */
metrics *metrics_create(void);
void metrics_free(metrics *m);

/* No label may be of a client's choosing: `route` is a constant, and `model` is served, or "". */
void metrics_record(metrics *m, const char *route, const char *model, int code, double seconds);
void metrics_write(metrics *m, FILE *to);

/* The lines that come before a metric's samples; and a label's value, in quotes. */
void metrics_write_heading(FILE *to, const char *name, const char *type, const char *help);
void metrics_write_value(FILE *to, const char *text);

#endif
