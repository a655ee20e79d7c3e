#include "summary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "heap.h"
#include "terminal.h"

enum { HEADING_WIDTH = 13, LINE_WIDTH = 100, LABELS_SHOWN = 50 };

/* These take NULL, which is how json-c gives both null and a missing member. */

static json_object *member(json_object *object, const char *key) {
    return json_object_object_get(object, key);
}

static size_t length(json_object *value) {
    if (json_object_is_type(value, json_type_object))
        return (size_t)json_object_object_length(value);
    return json_object_is_type(value, json_type_array) ? json_object_array_length(value) : 0;
}

static const char *text_of(json_object *value) {
    return value ? json_object_get_string(value) : "?";
}

static void put_member(json_object *object, const char *key) {
    put_text(stdout, text_of(member(object, key)));
}

static size_string size_of(json_object *object, const char *key) {
    return size_text(json_object_get_uint64(member(object, key)));
}

static void heading(const char *title) {
    printf("%-*s", HEADING_WIDTH, title);
}

static void print_field(const char *title, json_object *value) {
    if (!value)
        return;
    heading(title);
    const char *line = text_of(value);
    for (const char *end; (end = strchr(line, '\n')); line = end + 1) {
        put_bytes(stdout, line, (size_t)(end - line));
        printf("\n%*s", HEADING_WIDTH, "");
    }
    put_text(stdout, line);
    putchar('\n');
}

/* Starts an item of `size` bytes in a list with commas, on a new line if it would not fit. */
static void start_item(size_t *column, size_t size) {
    if (*column > 0 && HEADING_WIDTH + *column + size + 3 > LINE_WIDTH) {
        printf(",\n%*s", HEADING_WIDTH, "");
        *column = 0;
    } else if (*column > 0) {
        *column += (size_t)printf(", ");
    }
    *column += size ? size : 1;
}

static void print_names(const char *title, json_object *names) {
    size_t count = length(names), column = 0;
    if (count == 0)
        return;
    heading(title);
    for (size_t i = 0; i < count && i < LABELS_SHOWN; i++) {
        const char *name = text_of(json_object_array_get_idx(names, i));
        start_item(&column, strlen(name));
        put_text(stdout, name);
    }
    if (count > LABELS_SHOWN)
        printf(" and %zu more", count - LABELS_SHOWN);
    putchar('\n');
}

static void put_type(json_object *tensor) {
    json_object *shape = member(tensor, "shape");
    put_member(tensor, "dtype");
    fputs(shape ? " [" : " of any shape", stdout);
    for (size_t axis = 0; axis < length(shape); axis++)
        printf("%s%s", axis ? ", " : "", text_of(json_object_array_get_idx(shape, axis)));
    fputs(shape ? "]" : "", stdout);
}

static void put_role(json_object *roles, const char *name) {
    if (length(roles) == 0)
        return;
    json_object_iter role;
    json_object_object_foreachC(roles, role) {
        if (strcmp(text_of(role.val), name) == 0)
            printf("  (%s)", role.key);
    }
}

static void print_tensors(const char *title, json_object *tensors, json_object *roles) {
    if (length(tensors) == 0)
        return;
    json_object_iter tensor;
    json_object_object_foreachC(tensors, tensor) {
        heading(title);
        put_text(stdout, tensor.key);
        fputs("  ", stdout);
        put_type(tensor.val);
        put_role(roles, tensor.key);
        if (member(tensor.val, "sha256"))
            printf("  %s", text_of(member(tensor.val, "sha256")));
        putchar('\n');
    }
}

static void print_bytes(json_object *description) {
    json_object *bytes = member(description, "bytes");
    heading("tensors");
    printf("%zu", length(member(description, "tensors")));
    if (length(bytes) > 0) {
        json_object_iter role;
        json_object_object_foreachC(bytes, role) {
            if (json_object_get_uint64(role.val) > 0)
                printf("; %s %s", role.key, size_of(bytes, role.key).text);
        }
    }
    putchar('\n');
}

typedef struct op_count {
    const char *op;
    int64_t count;
} op_count;

static int commonest_first(const void *a, const void *b) {
    const op_count *x = a, *y = b;
    return x->count != y->count ? (x->count < y->count ? 1 : -1) : strcmp(x->op, y->op);
}

static void print_ops(const char *title, json_object *ops) {
    if (length(ops) == 0)
        return;
    op_count *counts = resize(NULL, length(ops), sizeof *counts);
    size_t kinds = 0;
    int64_t total = 0;
    json_object_iter op;
    json_object_object_foreachC(ops, op) {
        counts[kinds] = (op_count){op.key, json_object_get_int64(op.val)};
        total += counts[kinds++].count;
    }
    qsort(counts, kinds, sizeof *counts, commonest_first);
    heading(title);
    size_t column = (size_t)printf("%" PRId64 " in all", total);
    for (size_t i = 0; i < kinds; i++) {
        char count[24];
        int digits = snprintf(count, sizeof count, "%" PRId64 " ", counts[i].count);
        start_item(&column, (size_t)digits + strlen(counts[i].op));
        fputs(count, stdout);
        put_text(stdout, counts[i].op);
    }
    putchar('\n');
    free(counts);
}

static void print_unsupported(json_object *list) {
    for (size_t i = 0; i < length(list); i++) {
        json_object *entry = json_object_array_get_idx(list, i);
        int others = json_object_get_int(member(entry, "count")) - 1;
        heading("unsupported");
        put_member(entry, "op");
        fputs(" at ", stdout);
        put_member(entry, "node");
        if (others > 0)
            printf(" and %d more", others);
        if (!json_object_get_boolean(member(entry, "needed")))
            fputs(" (not needed for the outputs)", stdout);
        if (member(entry, "reason")) {
            fputs(": ", stdout);
            put_member(entry, "reason");
        }
        putchar('\n');
    }
}

static void print_memory(json_object *memory) {
    if (!memory)
        return;
    heading("memory");
    printf("%s at %s x %s tokens: weights %s, buffers %s\n", size_of(memory, "total").text,
           text_of(member(memory, "batch")), text_of(member(memory, "tokens")),
           size_of(memory, "weights").text, size_of(memory, "buffers").text);
}

void print_summary(json_object *description, bool list_tensors) {
    print_field("format", member(description, "format"));
    print_field("precision", member(description, "precision"));
    print_field("task", member(description, "task"));
    print_field("pooling", member(description, "pooling"));
    print_names("labels", member(description, "labels"));
    print_field("vocabulary", member(description, "vocabulary"));
    print_field("max tokens", member(description, "max_tokens"));
    print_names("signatures", member(description, "signatures"));
    print_tensors("input", member(description, "inputs"), member(description, "roles"));
    print_tensors("output", member(description, "outputs"), NULL);
    print_bytes(description);
    if (list_tensors)
        print_tensors("tensor", member(description, "tensors"), NULL);
    print_ops("ops before", member(member(description, "ops"), "before"));
    print_ops("ops after", member(member(description, "ops"), "after"));
    print_unsupported(member(description, "unsupported"));
    print_memory(member(description, "memory"));
    print_field("cannot run", member(description, "problem"));
}
