/* LevelDB's sorted table, which holds a bundle's index, or all of a single-file checkpoint. */
#ifndef THAW_FORMATS_CHECKPOINT_TABLE_H
#define THAW_FORMATS_CHECKPOINT_TABLE_H

#include "base/proto.h"
#include "graph/dtype.h"

#define TABLE_MAGIC "\x57\xfb\x80\x8b\x24\x75\x47\xdb"

enum { TABLE_MAGIC_SIZE = 8, TABLE_FOOTER_SIZE = 48, TABLE_TRAILER_SIZE = 5 };
enum { BLOCK_PLAIN, BLOCK_SNAPPY };

bool table_is_file(const char *path);

/* Both arguments last only for the call. A value whose source has a file may be left in it. */
typedef thaw_status (*table_visit_fn)(void *context, byte_string key, proto_cursor content,
                                      thaw_error *err);

/* Visits the entries in order, each after the checksum of its block has been verified. */
thaw_status table_read(const file *f, meter *m, table_visit_fn visit, void *context,
                       thaw_error *err);

/* Makes a table in memory, from entries that come in the order of their keys' bytes. It starts as
 * zeros. */
typedef struct table_writer {
    buffer file, block, index, last_key;
} table_writer;

void table_add(table_writer *t, const char *key, const buffer *content);

/* Frees all but `t->file`, which then holds the table, or has failed. */
void table_finish(table_writer *t);

#endif
