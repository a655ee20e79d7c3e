/* All that a folder holds, as bytes that are equal only if the folders are. */
#ifndef THAW_TESTS_FAULTS_SNAPSHOT_H
#define THAW_TESTS_FAULTS_SNAPSHOT_H

#include "base/buffer.h"

/* Appends to `into`. Given `ignored`, it takes only files, and none in folders whose names start
 * so. */
void snapshot_take(buffer *into, const char *folder, const char *ignored);

/* Makes `folder`, of which it was taken, just as it was. */
void snapshot_restore(const buffer *snapshot, const char *folder);

#endif
