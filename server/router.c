#include "router.h"

#include <string.h>

#include "exchange.h"
#include "names.h"

static const char placeholder[] = "{model}", versions[] = "/versions/";

/* Reads NAME, NAME@N or NAME/versions/N, and returns what follows; or NULL. */
static const char *match_model(request *r, const char *path) {
    size_t size = strcspn(path, "/:");
    if (size == 0 || size >= sizeof r->model_name)
        return NULL;
    snprintf(r->model_name, sizeof r->model_name, "%.*s", (int)size, path);
    r->model_name[split_version(&r->version, r->model_name)] = '\0';
    path += size;
    if (!*r->model_name)
        return NULL;
    if (r->version != NEWEST_VERSION || strncmp(path, versions, strlen(versions)) != 0)
        return path;
    path += strlen(versions);
    size = strcspn(path, "/:");
    return parse_version(&r->version, path, size) ? path + size : NULL;
}

static bool match(request *r, const char *pattern, const char *path) {
    *r->model_name = '\0';
    r->version = NEWEST_VERSION;
    const char *hole = strstr(pattern, placeholder);
    if (!hole)
        return strcmp(pattern, path) == 0;
    size_t before = (size_t)(hole - pattern);
    const char *rest = strncmp(pattern, path, before) == 0 ? match_model(r, path + before) : NULL;
    return rest && strcmp(rest, hole + strlen(placeholder)) == 0;
}

static bool has_version_label(request *r, const char *path) {
    static const char models[] = "/v1/models/", labels[] = "/labels/";
    const char *rest =
        strncmp(path, models, strlen(models)) == 0 ? match_model(r, path + strlen(models)) : NULL;
    return rest && strncmp(rest, labels, strlen(labels)) == 0;
}

bool router_find(request *r, const char *method, const char *path) {
    const char *wanted = strcmp(method, "HEAD") == 0 ? "GET" : method;
    for (const route *candidate = routes; candidate->path; candidate++) {
        if (!match(r, candidate->path, path))
            continue;
        r->route = candidate;
        if (strcmp(candidate->method, wanted) == 0)
            return true;
    }
    if (!r->route && has_version_label(r, path))
        return reply_error(
            r, HTTP_BAD_REQUEST,
            "versions have no labels here; ask for /versions/N, or leave it out for the newest");
    if (!r->route)
        return reply_error(r, HTTP_NOT_FOUND, "nothing is served at %.300s", path);
    reply_header(r, "Allow", strcmp(r->route->method, "GET") == 0 ? "GET, HEAD" : r->route->method);
    return reply_error(r, HTTP_WRONG_METHOD, "%.300s takes %s", path, r->route->method);
}
