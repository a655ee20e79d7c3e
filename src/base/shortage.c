#include "base/shortage.h"

#include <errno.h>
#include <pthread.h>

/* Not _Thread_local: in a library that was loaded by dlopen(), a thread's first use of that
 * allocates, and ends the process if it cannot. */
static pthread_key_t key;
static bool has_key;

static void make_key(void) {
    has_key = pthread_key_create(&key, NULL) == 0;
}

static shortage_watch *innermost(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);
    return has_key ? pthread_getspecific(key) : NULL;
}

thaw_status shortage_begin(shortage_watch *w, thaw_error *err) {
    w->outer = innermost();
    w->first.status = THAW_OK;
    errno = 0;
    return has_key && pthread_setspecific(key, w) == 0 ? THAW_OK : FAIL_MEMORY(err);
}

static thaw_status report(const shortage_watch *w, thaw_error *err) {
    if (err)
        *err = w->first;
    return w->first.status;
}

thaw_status shortage_end(shortage_watch *w, thaw_status status, thaw_error *err) {
    pthread_setspecific(key, w->outer);
    bool stands = status == THAW_OK || status == THAW_ERROR_CANCELLED || status == w->first.status;
    return stands || w->first.status == THAW_OK ? status : report(w, err);
}

thaw_status shortage_check(thaw_error *err) {
    const shortage_watch *w = innermost();
    return w && w->first.status != THAW_OK ? report(w, err) : THAW_OK;
}

void shortage_note(const thaw_error *cause) {
    shortage_watch *w = innermost();
    if (w && w->first.status == THAW_OK)
        w->first = *cause;
}

void shortage_note_memory(void) {
    (void)FAIL_MEMORY(NULL);
}

void shortage_note_errno(void) {
    if (errno == ENOMEM)
        shortage_note_memory();
    else if (shortage_is_errno(errno))
        error_set_errno(NULL, "cannot read a file");
}

bool shortage_is_errno(int code) {
    return code == ENOMEM || code == EMFILE || code == ENFILE || code == EIO;
}
