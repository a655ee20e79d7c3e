#include "formats/checkpoint/state_file.h"

#include <string.h>

#include "base/encoding.h"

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

/* Comments and all_model_checkpoint_paths do not start so. */
static bool parse(path_buffer latest, const char *text) {
    for (const char *line = text; *line; line += strcspn(line, "\r\n")) {
        line += strspn(line, " \t\r\n");
        if (strncmp(line, LATEST, strlen(LATEST)) != 0)
            continue;
        line += strlen(LATEST);
        return unquote(latest, line + strspn(line, ": \t"));
    }
    return false;
}

thaw_status state_file_read(path_buffer latest, const char *folder, thaw_error *err) {
    path_buffer path;
    *latest = '\0';
    TRY(path_inside(path, folder, STATE_FILE_NAME, err));
    if (!path_is_file(path))
        return THAW_OK;
    buffer text = {0};
    thaw_status status =
        text_read_all(&text, path, MOST_BYTES, (text_encoding){.blame = THAW_ERROR_MODEL}, err);
    if (status == THAW_OK && !parse(latest, text.data))
        status = FAIL(err, THAW_ERROR_MODEL,
                      "%s has no line such as " LATEST ": \"model.ckpt-1000\"", path);
    buffer_free(&text);
    return status;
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
