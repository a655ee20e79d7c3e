/* Counts the operations that could fail, and decides which one does. */
#ifndef THAW_TESTS_FAULTS_INJECTOR_H
#define THAW_TESTS_FAULTS_INJECTOR_H

#include <stdbool.h>
#include <stddef.h>

typedef enum operation {
    ALLOCATION,
    ARENA_PIECE, /* With another model, any of these might be the one that needs a new chunk. */
    WRITE,       /* Also making, naming and flushing files. */
    READ,        /* Also opening. */
    OPERATIONS
} operation;

typedef struct fault {
    const char *name;
    operation strikes;
    int code;   /* For errno. */
    bool lasts; /* Until the call returns; otherwise it strikes once. */
} fault;

enum { STACK_DEPTH = 40 };

typedef struct call_stack {
    void *frames[STACK_DEPTH];
    int depth;
} call_stack;

typedef struct injector_state {
    bool armed;         /* Only during a call of the library. */
    const fault *fault; /* NULL for none. */
    size_t point;       /* Which of the operations it strikes, counting from 0. */
    bool has_struck;
    call_stack *where;                             /* Set when it strikes. */
    void (*observe)(operation kind, size_t point); /* It may still choose that point. */
    size_t counts[OPERATIONS];

    bool shares_files;     /* With the process it was forked from, so it must change none. */
    bool interrupts;       /* Each read and write first meets EINTR, and then does just a part. */
    bool lacks_nameless;   /* As a file system without O_TMPFILE. */
    bool name_is_unsynced; /* Something was named, and no folder has been flushed since. */
    int spares_allocations;
    long live_blocks;
} injector_state;

extern injector_state injector;

/* Whether the operation that is about to be done must fail. If so, errno is set. */
bool injector_fails(operation kind);

/* Returns whether it was armed. */
bool injector_arm(bool armed);

#endif
