/* When to ask the hub, and when the cache will do. */
#include "store/hub.h"

#include "store/hub_snapshot.h"

typedef struct lookup {
    const hub_name *name;
    store_need need;
    hub_settings settings;
    hub_cache cache;
    hub_remote remote;

    /* The copy that the cache has. */
    hub_commit commit;
    thaw_error flaw; /* THAW_OK if it has the files that every model has. */
    buffer unknown;  /* Files that it may lack, since nothing has asked the hub for them. */
} lookup;

static void survey(lookup *l) {
    if (hub_cache_read_ref(l->commit, &l->cache, l->name->revision))
        l->flaw.status = hub_snapshot_survey(&l->unknown, &l->cache, l->commit, l->need, &l->flaw);
    else
        error_set(&l->flaw, THAW_ERROR_NOT_FOUND, "it is not in the cache");
}

static thaw_status use_cached(path_buffer out, const lookup *l, thaw_error *err) {
    if (l->unknown.size > 0)
        report_notice(l->remote.to,
                      "hf:%s: the cached copy may be incomplete: the hub could not be asked for %s",
                      l->name->repository, l->unknown.data);
    return hub_cache_snapshot(out, &l->cache, l->commit, err);
}

static thaw_status fall_back(path_buffer out, const lookup *l, const thaw_error *cause,
                             thaw_error *err) {
    report_notice(l->remote.to, "hf:%s: using the cached copy, which could not be updated: %s",
                  l->name->repository, cause->message);
    return use_cached(out, l, err);
}

/* The ref moves last, so that an update that fails leaves the older copy in use. */
static thaw_status update(lookup *l, const char *commit, thaw_error *err) {
    TRY(hub_snapshot_complete(&l->remote, &l->cache, commit, l->need, err));
    return hub_cache_write_ref(&l->cache, l->name->revision, commit, err);
}

static thaw_status resolve(path_buffer out, lookup *l, thaw_error *err) {
    survey(l);
    bool usable = l->flaw.status == THAW_OK, whole = usable && l->unknown.size == 0;
    if (l->settings.offline && !usable)
        return FAIL(err, l->flaw.status, "%s, and HF_HUB_OFFLINE forbids downloads (looked in %s)",
                    l->flaw.message, l->settings.cache);
    if (l->settings.offline || (whole && hub_is_commit(l->name->revision)))
        return use_cached(out, l, err);

    hub_commit latest;
    thaw_error cause;
    hub_patience patience = whole ? HUB_ASK_BRIEFLY : usable ? HUB_ASK_ONCE : HUB_KEEP_ASKING;
    thaw_status status = hub_remote_commit(latest, &l->remote, patience, &cause);
    if (status == THAW_OK) {
        /* From here a failure may mean that a file exists and the copy lacks it. */
        usable = whole;
        status = update(l, latest, &cause);
    }
    if (status == THAW_OK)
        return hub_cache_snapshot(out, &l->cache, latest, err);
    if (usable && status != THAW_ERROR_CANCELLED)
        return fall_back(out, l, &cause, err);
    return FAIL(err, status, "%s", cause.message);
}

thaw_status hub_resolve(path_buffer out, const hub_name *name, store_need need, const reporter *to,
                        thaw_error *err) {
    lookup l = {.name = name, .need = need};
    TRY(hub_settings_read(&l.settings, err));
    TRY(hub_cache_locate(&l.cache, l.settings.cache, name->repository, err));
    l.remote = (hub_remote){.settings = &l.settings, .name = name, .to = to};
    thaw_status status = resolve(out, &l, err);
    hub_remote_close(&l.remote);
    buffer_free(&l.unknown);
    return status;
}
