/* Keeping the resident size near what is in use. Left alone, glibc gives threads many heaps, each
 * of which stays as large as it ever was. Other C libraries need no help. */
#ifndef THAW_SERVER_HEAP_H
#define THAW_SERVER_HEAP_H

void heap_configure(void);
void heap_trim(void);

#endif
