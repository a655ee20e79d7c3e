#include <ftw.h>
#include <inttypes.h>
#include <json.h>
#include <string.h>
#include <time.h>

#include "command.h"
#include "interrupt.h"
#include "terminal.h"

enum { WORD_ACTION = WORD_MODEL, WORD_OPERANDS };

static const char *operand(const arguments *args, size_t index) {
    return args->words.items[WORD_OPERANDS + index];
}

static size_t operand_count(const arguments *args) {
    return args->words.count - WORD_OPERANDS;
}

/* ---- list ---- */

static uint64_t counted_bytes; /* nftw() passes no context. */

static int count_file(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)path, (void)place;
    counted_bytes += kind == FTW_F ? (uint64_t)facts->st_size : 0;
    return 0;
}

static uint64_t bytes_in(const char *folder) {
    counted_bytes = 0;
    nftw(folder, count_file, 16, 0);
    return counted_bytes;
}

static void print_row(const thaw_listing_entry *e, int width) {
    struct stat facts;
    struct tm local;
    char when[32] = "";
    if (stat(e->path, &facts) == 0 && localtime_r(&facts.st_mtime, &local))
        strftime(when, sizeof when, "%Y-%m-%d %H:%M", &local);
    int used = printf("%s@%" PRId64, e->name, e->version);
    printf("%*s  %9s  %s  ", width - used, "", size_text(bytes_in(e->path)).text, when);
    put_text(stdout, e->path);
    putchar('\n');
}

static void print_table(const thaw_listing *listing) {
    const thaw_listing_entry *e;
    int width = 0;
    for (size_t i = 0; (e = thaw_listing_at(listing, i)); i++) {
        int needed = snprintf(NULL, 0, "%s@%" PRId64, e->name, e->version);
        width = needed > width ? needed : width;
    }
    for (size_t i = 0; (e = thaw_listing_at(listing, i)); i++)
        print_row(e, width);
    if (width == 0)
        say("there are no models in %s; `thaw models add` and `thaw models pull` put them there",
            thaw_listing_folder(listing));
}

/* Returns `value`, which `object` now owns. */
static json_object *with(json_object *object, const char *key, json_object *value) {
    json_object_object_add(object, key, value);
    return value;
}

static json_object *new_item(json_object *array) {
    json_object *item = json_object_new_object();
    json_object_array_add(array, item);
    return item;
}

static void print_json(const thaw_listing *listing) {
    json_object *root = json_object_new_object(), *versions = NULL;
    with(root, "repository", json_object_new_string(thaw_listing_folder(listing)));
    json_object *models = with(root, "models", json_object_new_array());
    const thaw_listing_entry *e;
    for (size_t i = 0; (e = thaw_listing_at(listing, i)); i++) {
        if (i == 0 || strcmp(e->name, thaw_listing_at(listing, i - 1)->name) != 0) {
            json_object *model = new_item(models);
            with(model, "name", json_object_new_string(e->name));
            versions = with(model, "versions", json_object_new_array());
        }
        json_object *version = new_item(versions);
        with(version, "version", json_object_new_int64(e->version));
        with(version, "path", json_object_new_string(e->path));
        with(version, "bytes", json_object_new_uint64(bytes_in(e->path)));
    }
    put_json(json_object_to_json_string_ext(root, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(root);
}

static thaw_status list(job *j) {
    thaw_listing *listing;
    TRY(thaw_repository_list(&listing, j->args->repository, &j->error));
    (GIVEN(j->args, JSON) ? print_json : print_table)(listing);
    thaw_listing_free(listing);
    return THAW_OK;
}

/* ---- add, pull and remove ---- */

static bool is_interrupted(void *user) {
    (void)user;
    return interrupt_is_waiting();
}

static thaw_status add_as(job *j, const char *name, const char *model) {
    thaw_open_options options = job_open_options(j);
    options.cancelled = is_interrupted;
    interrupt_defer(); /* So that a partial copy is cleared at once. */
    int64_t version;
    thaw_status status = thaw_repository_add(&version, name, model, &options, &j->error);
    status_clear();
    if (status == THAW_OK)
        printf("%.*s@%" PRId64 "\n", (int)strcspn(name, "@"), name, version);
    return status;
}

static thaw_status add(job *j) {
    return add_as(j, operand(j->args, 0), operand(j->args, 1));
}

static thaw_status pull(job *j) {
    const char *source = operand(j->args, operand_count(j->args) - 1);
    if (operand_count(j->args) > 1)
        return add_as(j, operand(j->args, 0), source);
    char name[256];
    const char *start = source + strlen("hf:"), *slash = start + strcspn(start, "/@");
    start = *slash == '/' ? slash + 1 : start;
    snprintf(name, sizeof name, "%.*s", (int)strcspn(start, "@"), start);
    return add_as(j, name, source);
}

static thaw_status remove_versions(job *j) {
    return thaw_repository_remove(operand(j->args, 0), GIVEN(j->args, ALL), j->args->repository,
                                  &j->error);
}

static const char *check_pull(const arguments *args) {
    return strncmp(operand(args, operand_count(args) - 1), "hf:", strlen("hf:")) == 0
               ? NULL
               : "pull takes hf:OWNER/NAME last; for a file or a folder, use `thaw models add`";
}

static const char *check_remove(const arguments *args) {
    bool has_version = strchr(operand(args, 0), '@');
    return has_version != GIVEN(args, ALL)
               ? NULL
               : "remove takes NAME@VERSION for one version, or NAME --all for every one";
}

typedef struct action {
    const char *name;
    size_t fewest, most; /* Operands. */
    option_set options;
    const char *form;
    const char *(*check)(const arguments *args);
    thaw_status (*run)(job *j);
} action;

#define ADD_OPTIONS OPEN_OPTIONS, WITH(WEIGHTS)
#define FORM(words) "the form is `thaw models " words "`"

static const action actions[] = {
    {"list", 0, 0, {WITH(JSON), WITH(REPOSITORY)}, FORM("list [--json]"), NULL, list},
    {"add", 2, 2, {ADD_OPTIONS}, FORM("add NAME[@VERSION] MODEL"), NULL, add},
    {"pull", 1, 2, {ADD_OPTIONS}, FORM("pull [NAME[@VERSION]] hf:OWNER/NAME"), check_pull, pull},
    {"remove",
     1,
     1,
     {WITH(ALL), WITH(REPOSITORY)},
     FORM("remove NAME@VERSION | NAME --all"),
     check_remove,
     remove_versions},
    {NULL}};

static const action *find_action(const arguments *args) {
    for (const action *a = actions; a->name && args->words.count > WORD_ACTION; a++)
        if (strcmp(a->name, args->words.items[WORD_ACTION]) == 0)
            return a;
    return NULL;
}

static const char *check(const arguments *args) {
    const action *a = find_action(args);
    if (!a)
        return "models needs one of list, add, pull and remove";
    bool fits = operand_count(args) >= a->fewest && operand_count(args) <= a->most;
    for (int id = 0; id < OPTION_COUNT; id++)
        fits &= !args->given.has[id] || a->options.has[id];
    return !fits ? a->form : a->check ? a->check(args) : NULL;
}

static thaw_status run(job *j) {
    return find_action(j->args)->run(j);
}

const command models_command = {
    .name = "models",
    .usage = "list [--json]\n"
             "       thaw models add NAME[@VERSION] MODEL [OPTION...]\n"
             "       thaw models pull [NAME[@VERSION]] hf:OWNER/NAME[@REVISION] [OPTION...]\n"
             "       thaw models remove NAME@VERSION | NAME --all",
    .summary = "the repository of named, versioned models",
    .details = "Keeps models in a folder of NAME/VERSION/, so that every command takes NAME, for\n"
               "the highest version, or NAME@VERSION. The folder is --repository, $THAW_MODELS,\n"
               "or ~/.local/share/thaw/models (under $XDG_DATA_HOME, if that is set).\n"
               "`add` copies a model's files as the next version, and prints its name; `pull`\n"
               "does that for a model on the Hugging Face hub. With options that describe the\n"
               "model, they store it as one .thaw file that keeps those too.",
    .options = {ADD_OPTIONS, WITH(JSON), WITH(ALL)},
    .takes_texts = true,
    .check = check,
    .run = run,
};
