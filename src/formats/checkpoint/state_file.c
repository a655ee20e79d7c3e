#include "formats/checkpoint/state_file.h"

#include <string.h>

#include "base/file.h"

#define LATEST "model_checkpoint_path"

enum { MOST_BYTES = 16 << 20 };

/* What follows a backslash: bytes that are not ASCII are written in octal. */
static char take_escape(const char **text) {
    size_t digits = strspn(*text, "01234567");
    if (digits == 0)
        return *(*text)++;
    int code = 0;
    for (size_t i = 0; i < digits && i < 3; i++)
        code = 8 * code + *(*text)++ - '0';
    return (char)code;
}

static bool unquote(path_buffer out, const char *text) {
    char quote = *text++;
    if (quote != '"' && quote != '\'')
        return false;
    for (size_t size = 0; *text && size < sizeof(path_buffer); size++) {
        char c = *text++;
        if (c == quote) {
            out[size] = '\0';
            return true;
        }
        if (c == '\\' && *text)
            c = take_escape(&text);
        out[size] = c;
    }
    return false;
}

static bool parse(path_buffer latest, const char *text) {
    for (const char *field = text; (field = strstr(field, LATEST));) {
        field += strlen(LATEST);
        if (*field != 's') /* Not all_model_checkpoint_paths. */
            return unquote(latest, field + strspn(field, ": \t"));
    }
    return false;
}

bool state_file_read(path_buffer latest, const char *folder) {
    path_buffer path;
    buffer text = {0};
    bool found = path_inside(path, folder, STATE_FILE_NAME, NULL) == THAW_OK &&
                 path_is_file(path) && file_read_all(&text, path, MOST_BYTES, NULL) == THAW_OK &&
                 text.data && parse(latest, text.data);
    buffer_free(&text);
    return found;
}

static void put_field(buffer *out, const char *field, const char *text) {
    buffer_printf(out, "%s: \"", field);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        buffer_printf(out, *c < ' ' || *c > '~' || *c == '"' || *c == '\\' ? "\\%03o" : "%c", *c);
    buffer_puts(out, "\"\n");
}

void state_file_put(buffer *out, const char *name) {
    put_field(out, LATEST, name);
    put_field(out, "all_" LATEST "s", name);
}
