/* Invariants:
 *  1. Only the watcher changes the list of entries or an entry's outcome, and it does so under the
 *     lock. So it reads them without the lock, and never holds the lock while it loads.
 *  2. The entries are sorted by name, and then the newest first.
 *  3. A version is let go only once the one that takes its place is loaded, or none can be.
 */
#include "catalog.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "memory_limit.h"
#include "messages.h"
#include "names.h"
#include "redact.h"
#include "source.h"
#include "stamp.h"
#include "threads.h"
#include "version.h"

/* How long an older version stays loaded after the last request that named it. */
static const double keep_seconds = 600;

typedef struct entry {
    struct entry *next;
    char *name;
    int64_t number;

    served_version *loaded;
    bool is_due;       /* It is to be loaded, as soon as its files are at rest. */
    thaw_error fault;  /* Of the last attempt. */
    double kept_until; /* Requests set it, under the lock. */

    /* The watcher's own. */
    char *path; /* It may change, as from 1 to 0001. */
    bool is_listed, was_tried;
    stamp seen, tried;
    double at_rest_from;
} entry;

struct catalog {
    const server_options *options;
    source source;
    entry *entries;
    pthread_t watcher;
    pthread_mutex_t lock;
    pthread_cond_t called, changed;
    bool is_called; /* A request waits for the watcher. */
    atomic_bool stopping;

    /* The watcher's own. */
    bool is_watching; /* False during the first look, which catalog_start() takes itself. */
    bool listing_fails;
};

static void entry_free(entry *e) {
    version_release(e->loaded);
    free(e->name);
    free(e->path);
    free(e);
}

static int compare(const entry *e, const thaw_listing_entry *listed) {
    int order = strcmp(e->name, listed->name);
    return order ? order : (e->number < listed->version) - (e->number > listed->version);
}

/* Without memory the version is passed over, until the next look. */
static entry *insert(catalog *c, entry **place, const thaw_listing_entry *listed) {
    entry *e = malloc(sizeof *e);
    if (!e)
        return NULL;
    *e = (entry){*place, strdup(listed->name), listed->version};
    if (!e->name) {
        entry_free(e);
        return NULL;
    }
    pthread_mutex_lock(&c->lock);
    *place = e;
    pthread_mutex_unlock(&c->lock);
    return e;
}

static void note_listed(void *context, const thaw_listing_entry *listed) {
    catalog *c = context;
    entry **place = &c->entries;
    while (*place && compare(*place, listed) < 0)
        place = &(*place)->next;
    entry *e = *place && compare(*place, listed) == 0 ? *place : insert(c, place, listed);
    char *path = e ? strdup(listed->path) : NULL;
    if (!path)
        return;
    free(e->path);
    e->path = path;
    e->is_listed = true;
    stamp now = stamp_take(e->path);
    if (c->is_watching && now != e->seen)
        e->at_rest_from = seconds_now() + c->options->poll_seconds / 2;
    e->seen = now;
}

typedef struct {
    const catalog *catalog;
    const entry *entry;
} loading;

static void on_notice(void *user, const char *message) {
    const loading *l = user;
    log_entry(l->catalog->options, "%s@%" PRId64 ": %s", l->entry->name, l->entry->number, message);
}

static bool on_cancelled(void *user) {
    return ((const loading *)user)->catalog->stopping;
}

/* The version that requests get when they name none. `e` is its model's first entry. */
static entry *serving(entry *e) {
    for (const char *name = e->name; e && strcmp(e->name, name) == 0; e = e->next)
        if (e->loaded)
            return e;
    return NULL;
}

static entry *find_model(const catalog *c, const char *name) {
    entry *e = c->entries;
    while (e && strcmp(e->name, name) != 0)
        e = e->next;
    return e;
}

/* A copy that stopped short of the vocabulary loads well, and would fail every text. */
static thaw_status check_successor(const served_version *fresh, const entry *current,
                                   thaw_error *err) {
    if (!current || !current->is_listed || current->number > version_number(fresh) ||
        version_task(fresh) != THAW_TASK_AUTO || version_task(current->loaded) == THAW_TASK_AUTO)
        return THAW_OK;
    return set_error(
        err, THAW_ERROR_MODEL,
        "it takes no text, unlike the version being served; is its vocabulary missing?");
}

static thaw_listing_entry as_listed(const entry *e) {
    return (thaw_listing_entry){.name = e->name, .version = e->number, .path = e->path};
}

static served_version *open_entry(const catalog *c, const entry *e, thaw_error *err) {
    thaw_open_options open = c->options->open;
    if (open.max_memory == 0) /* A small request may ask for more than there is. */
        open.max_memory = memory_limit();
    loading context = {c, e};
    if (c->is_watching || c->source.kind == SOURCE_REPOSITORY) {
        open.notice = on_notice;
        open.progress = NULL;
        open.cancelled = on_cancelled;
        open.user = &context;
    }
    served_version *v;
    thaw_listing_entry which = as_listed(e);
    if (version_load(&v, &which, &open, c->options, err) == THAW_OK &&
        check_successor(v, serving(find_model(c, e->name)), err) == THAW_OK) {
        *err = (thaw_error){THAW_OK};
        return v;
    }
    version_release(v);
    return NULL;
}

static void set_outcome(catalog *c, entry *e, served_version *loaded, const thaw_error *fault) {
    served_version *before = e->loaded;
    pthread_mutex_lock(&c->lock);
    e->loaded = loaded;
    e->fault = *fault;
    e->is_due = false;
    pthread_cond_broadcast(&c->changed);
    pthread_mutex_unlock(&c->lock);
    if (before != loaded)
        version_release(before);
}

/* The log gets the whole message, and leaves what clients may see. The fault of a lone model at the
 * start is instead the command's own error. */
static void report_fault(const catalog *c, const entry *e, thaw_error *fault) {
    if (!c->is_watching && c->source.kind == SOURCE_MODEL)
        return;
    log_entry(c->options, "%s@%" PRId64 " cannot be loaded: %s", e->name, e->number,
              fault->message);
    thaw_listing_entry which = as_listed(e);
    redact_paths(fault, &which);
}

static void load(catalog *c, entry *e) {
    thaw_error fault;
    served_version *fresh = open_entry(c, e, &fault);
    if (c->stopping || (c->is_watching && stamp_take(e->path) != e->seen)) {
        version_release(fresh);
        return;
    }
    e->was_tried = true;
    e->tried = e->seen;
    /* A loaded model goes on reading its files: it outlives their replacement, but not a write. */
    served_version *kept =
        !fresh && e->loaded && !version_was_overwritten(e->loaded) ? e->loaded : NULL;
    if (fresh)
        log_entry(c->options, "%s@%" PRId64 " is loaded", e->name, e->number);
    else
        report_fault(c, e, &fault);
    set_outcome(c, e, fresh ? fresh : kept, &fault);
}

static void unload(catalog *c, entry *e) {
    if (e->loaded) {
        log_entry(c->options, "%s@%" PRId64 " is let go", e->name, e->number);
        e->was_tried = false;
    }
    if (e->loaded || e->is_due)
        set_outcome(c, e, NULL, e->was_tried ? &e->fault : &(thaw_error){THAW_OK});
}

static bool is_kept(catalog *c, const entry *e) {
    pthread_mutex_lock(&c->lock);
    bool kept = seconds_now() < e->kept_until;
    pthread_mutex_unlock(&c->lock);
    return kept;
}

/* If a model has too many older versions loaded, gives up the one that was named longest ago, and
 * returns it. `newcomer` is spared, since a request may be waiting for it. */
static entry *pick_surplus(catalog *c, const entry *newcomer) {
    entry *current = serving(find_model(c, newcomer->name)), *stalest = NULL;
    size_t count = 0;
    pthread_mutex_lock(&c->lock);
    for (entry *e = current; e && strcmp(e->name, current->name) == 0; e = e->next) {
        if (e == current || !e->loaded)
            continue;
        count++;
        if (e != newcomer && (!stalest || e->kept_until < stalest->kept_until))
            stalest = e;
    }
    entry *surplus = count > c->options->limits.old_versions ? stalest : NULL;
    if (surplus)
        surplus->kept_until = 0;
    pthread_mutex_unlock(&c->lock);
    return surplus;
}

static void bring_up_to_date(catalog *c, entry *e) {
    bool is_due = !e->was_tried || e->seen != e->tried;
    pthread_mutex_lock(&c->lock);
    e->is_due = is_due;
    pthread_mutex_unlock(&c->lock);
    if (!is_due || seconds_now() < e->at_rest_from || c->stopping)
        return;
    load(c, e);
    entry *surplus = pick_surplus(c, e);
    if (surplus)
        unload(c, surplus);
}

static void remove_entry(catalog *c, entry **place) {
    entry *e = *place;
    unload(c, e);
    pthread_mutex_lock(&c->lock);
    *place = e->next;
    pthread_cond_broadcast(&c->changed);
    pthread_mutex_unlock(&c->lock);
    entry_free(e);
}

/* `place` leads to a model's first entry; the result leads to the next model's. */
static entry **tend_model(catalog *c, entry **place) {
    bool is_served = false, is_awaited = false;
    entry *end = *place;
    for (; end && strcmp(end->name, (*place)->name) == 0; end = end->next) {
        if (!end->is_listed)
            continue;
        if (is_served && !is_kept(c, end))
            unload(c, end);
        else
            bring_up_to_date(c, end);
        is_served |= end->loaded != NULL;
        is_awaited |= end->is_due;
    }
    while (*place != end) {
        if ((*place)->is_listed || ((*place)->loaded && is_awaited && !is_served))
            place = &(*place)->next;
        else
            remove_entry(c, place);
    }
    return place;
}

/* A folder that cannot be read may be back soon, so that alone takes nothing away. */
static thaw_status look(catalog *c, thaw_error *err) {
    for (entry *e = c->entries; e; e = e->next)
        e->is_listed = false;
    thaw_status status = source_list(&c->source, c->entries != NULL, note_listed, c, err);
    for (entry **place = &c->entries; status == THAW_OK && *place;)
        place = tend_model(c, place);
    return status;
}

static bool await_turn(catalog *c) {
    double deadline = seconds_now() + c->options->poll_seconds;
    pthread_mutex_lock(&c->lock);
    while (!c->is_called && !c->stopping && seconds_now() < deadline)
        condition_wait_until(&c->called, &c->lock, deadline);
    c->is_called = false;
    pthread_mutex_unlock(&c->lock);
    return !c->stopping;
}

static void *watch(void *context) {
    catalog *c = context;
    while (await_turn(c)) {
        thaw_error fault;
        bool fails = look(c, &fault) != THAW_OK;
        if (fails && !c->listing_fails)
            log_entry(c->options, "cannot look for new versions: %s", fault.message);
        c->listing_fails = fails;
    }
    return NULL;
}

static thaw_status take_first_look(catalog *c, thaw_error *err) {
    if (source_identify(&c->source, c->options, err) != THAW_OK || look(c, err) != THAW_OK)
        return err->status;
    if (!c->entries)
        log_entry(c->options, "there is no model to serve yet; one that is added will be taken up");
    if (!c->entries || c->source.kind == SOURCE_REPOSITORY || serving(c->entries))
        return THAW_OK;
    if (c->source.kind != SOURCE_MODEL)
        return set_error(err, THAW_ERROR_MODEL, "no version of %s can be loaded", c->source.name);
    *err = c->entries->fault;
    return err->status;
}

static void catalog_free(catalog *c) {
    for (entry *e; (e = c->entries); entry_free(e))
        c->entries = e->next;
    pthread_cond_destroy(&c->changed);
    pthread_cond_destroy(&c->called);
    pthread_mutex_destroy(&c->lock);
    free(c);
}

thaw_status catalog_start(catalog **out, const server_options *options, thaw_error *err) {
    catalog *c = calloc(1, sizeof *c);
    if (!c)
        return set_memory_error(err);
    c->options = options;
    pthread_mutex_init(&c->lock, NULL);
    condition_init(&c->called);
    condition_init(&c->changed);
    thaw_status status = take_first_look(c, err);
    c->is_watching = true;
    if (status == THAW_OK)
        status = thread_start(&c->watcher, watch, c, err);
    if (status == THAW_OK)
        *out = c;
    else
        catalog_free(c);
    return status;
}

void catalog_stop(catalog *c) {
    if (!c)
        return;
    pthread_mutex_lock(&c->lock);
    c->stopping = true;
    pthread_cond_signal(&c->called);
    pthread_mutex_unlock(&c->lock);
    pthread_join(c->watcher, NULL);
    catalog_free(c);
}

/* The entry that a request is to get, or to wait for, or to be told the fault of. */
static entry *choose(entry *first, int64_t number) {
    entry *chosen = number == NEWEST_VERSION ? serving(first) : NULL;
    for (entry *e = first; !chosen && e && strcmp(e->name, first->name) == 0; e = e->next)
        if (number == NEWEST_VERSION ? e->is_due : e->number == number)
            chosen = e;
    return chosen || number != NEWEST_VERSION ? chosen : first;
}

static lookup try_acquire(served_version **out, catalog *c, const char *name, int64_t number,
                          thaw_error *why) {
    entry *first = find_model(c, name), *e = first ? choose(first, number) : NULL;
    if (!e)
        return first ? LOOKUP_NO_VERSION : LOOKUP_NO_MODEL;
    if (number != NEWEST_VERSION) {
        double now = seconds_now();
        if (now >= e->kept_until && !e->loaded) {
            c->is_called = true;
            pthread_cond_signal(&c->called);
        }
        e->kept_until = now + keep_seconds;
    }
    if (e->loaded) {
        *out = version_hold(e->loaded);
        return LOOKUP_FOUND;
    }
    *why = e->fault;
    return e->is_due || e->fault.status == THAW_OK ? LOOKUP_LOADING : LOOKUP_BROKEN;
}

lookup catalog_acquire(served_version **out, catalog *c, const char *name, int64_t number,
                       double deadline, thaw_error *why) {
    *out = NULL;
    lookup found;
    pthread_mutex_lock(&c->lock);
    while ((found = try_acquire(out, c, name, number, why)) == LOOKUP_LOADING &&
           seconds_now() < deadline)
        condition_wait_until(&c->changed, &c->lock, deadline);
    pthread_mutex_unlock(&c->lock);
    return found;
}

static bool add_row(catalog_view *view, const entry *e) {
    bool is_broken = !e->is_due && e->fault.status != THAW_OK;
    if (!e->loaded && !e->is_due && !is_broken)
        return true;
    version_status status = {.name = strdup(e->name),
                             .number = e->number,
                             .state = e->loaded   ? VERSION_AVAILABLE
                                      : is_broken ? VERSION_BROKEN
                                                  : VERSION_LOADING,
                             .task = e->loaded ? version_task(e->loaded) : THAW_TASK_AUTO,
                             .fault = is_broken ? e->fault.status : THAW_OK,
                             .message = strdup(is_broken ? e->fault.message : "")};
    view->rows[view->count++] = (catalog_row){status, e->loaded ? version_hold(e->loaded) : NULL};
    return status.name && status.message;
}

catalog_view *catalog_look(catalog *c) {
    pthread_mutex_lock(&c->lock);
    size_t count = 0;
    for (const entry *e = c->entries; e; e = e->next)
        count++;
    catalog_view *view = calloc(1, sizeof *view + count * sizeof *view->rows);
    bool whole = view != NULL;
    for (const entry *e = c->entries; whole && e; e = e->next)
        whole = add_row(view, e);
    pthread_mutex_unlock(&c->lock);
    if (whole)
        return view;
    catalog_view_free(view);
    return NULL;
}

void catalog_view_free(catalog_view *view) {
    for (size_t i = 0; view && i < view->count; i++) {
        free((char *)view->rows[i].status.name);
        free((char *)view->rows[i].status.message);
        version_release(view->rows[i].loaded);
    }
    free(view);
}
