#include "tensorflow/signature.h"

#include <string.h>

static signature read_definition(served_version *v, const json_object *def) {
    const char *name = json_object_get_string(json_object_object_get(def, "name"));
    const char *method = json_object_get_string(json_object_object_get(def, "method"));
    return (signature){.version = v,
                       .name = name ? name : "serving_default",
                       .own_name = name,
                       .method = method ? method : "tensorflow/serving/predict",
                       .is_default = json_object_get_boolean(json_object_object_get(def, "in_use")),
                       .inputs = json_object_object_get(def, "inputs"),
                       .outputs = json_object_object_get(def, "outputs")};
}

bool signatures_list(signature_list *out, request *r) {
    served_version *v = request_version(r);
    if (!v)
        return false;
    const json_object *defs = json_object_object_get(version_description(v), "signature_defs");
    size_t count = json_object_array_length(defs);
    signature *items = request_alloc(r, count, sizeof *items);
    for (size_t i = 0; items && i < count; i++)
        items[i] = read_definition(v, json_object_array_get_idx(defs, i));
    *out = (signature_list){v, items, count};
    return items != NULL;
}

/* Names in quotes, for a message. Those that do not fit are left out. */
typedef struct {
    char text[600];
} name_list;

static void add_name(name_list *list, const char *name) {
    size_t used = strlen(list->text);
    snprintf(list->text + used, sizeof list->text - used, "%s\"%s\"", used ? ", " : "", name);
}

static name_list port_names(json_object *ports) {
    name_list list = {""};
    json_object_iter port;
    json_object_object_foreachC(ports, port) {
        add_name(&list, port.key);
    }
    return list.text[0] ? list : (name_list){"nothing"};
}

bool signature_refuse(request *r, const signature *s, const char *problem) {
    return reply_error(r, HTTP_BAD_REQUEST, "%s; the signature \"%s\" takes %s and gives %s",
                       problem, s->name, port_names(s->inputs).text, port_names(s->outputs).text);
}

bool signature_choose(signature *out, request *r) {
    signature_list all;
    if (!signatures_list(&all, r))
        return false;
    json_object *given = json_object_object_get(request_body(r), "signature_name");
    if (given && !json_object_is_type(given, json_type_string))
        return reply_error(r, HTTP_BAD_REQUEST, "\"signature_name\" must be a string");
    const char *name = given ? json_object_get_string(given) : "";
    name_list known = {""};
    for (size_t i = 0; i < all.count; i++) {
        *out = all.items[i];
        if (*name ? strcmp(out->name, name) == 0 : out->is_default)
            return true;
        add_name(&known, out->name);
    }
    return reply_error(
        r, HTTP_BAD_REQUEST,
        "%s has no signature \"%.200s\"; give one of these as \"signature_name\": %s",
        version_name(all.version), *name ? name : "serving_default", known.text);
}

thaw_dtype port_dtype(const json_object *port) {
    const char *name = json_object_get_string(json_object_object_get(port, "dtype"));
    thaw_dtype dtype = THAW_STRING;
    while (dtype != THAW_DTYPE_UNKNOWN && strcmp(thaw_dtype_name(dtype), name) != 0)
        dtype--;
    return dtype;
}
