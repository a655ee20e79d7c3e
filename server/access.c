#include "access.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

#include "messages.h"

static const char blanks[] = " \t\r\n";

/* `text` ends with a NUL, after `size` bytes. */
static thaw_status take_key(access_rules *out, const char *text, size_t size, thaw_error *err) {
    const char *path = out->options->api_key_file;
    if (strlen(text) < size)
        return set_error(err, THAW_ERROR_DATA, "%s is not plain text; save it as UTF-8, not UTF-16",
                         path);
    text += strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    text += strspn(text, blanks);
    size_t length = 0;
    while (text[length] > ' ' && text[length] <= '~')
        length++;
    if (length == 0 || length >= MAX_KEY_BYTES || text[length + strspn(text + length, blanks)])
        return set_error(err, THAW_ERROR_DATA,
                         "%s must hold one key: 1 to %d ASCII characters, without spaces", path,
                         MAX_KEY_BYTES - 1);
    memcpy(out->key, text, length);
    return THAW_OK;
}

thaw_status access_rules_read(access_rules *out, const server_options *options, bool on_loopback,
                              thaw_error *err) {
    *out = (access_rules){options, on_loopback};
    if (!options->api_key_file)
        return THAW_OK;
    char text[4 * MAX_KEY_BYTES] = "";
    FILE *file = fopen(options->api_key_file, "rb");
    size_t size = file ? fread(text, 1, sizeof text - 1, file) : 0;
    thaw_status status = !file || ferror(file) ? set_error(err, THAW_ERROR_IO, "%s: %s",
                                                           options->api_key_file, strerror(errno))
                                               : take_key(out, text, size, err);
    if (file)
        fclose(file);
    return status;
}

/* Its time depends on nothing about the key, not even its length. */
static bool is_key(const access_rules *rules, const char *offered) {
    char padded[MAX_KEY_BYTES] = "";
    size_t size = strlen(offered);
    if (size >= sizeof padded)
        return false;
    memcpy(padded, offered, size + 1);
    volatile unsigned char difference = 0;
    for (size_t i = 0; i < sizeof padded; i++)
        difference |= (unsigned char)(padded[i] ^ rules->key[i]);
    return difference == 0;
}

static bool check_key(const access_rules *rules, request *r) {
    static const char scheme[] = "Bearer ";
    const char *header = request_header(r, "Authorization");
    if (header && strncasecmp(header, scheme, strlen(scheme)) == 0) {
        const char *token = header + strlen(scheme);
        if (is_key(rules, token + strspn(token, " ")))
            return true;
    }
    reply_header(r, "WWW-Authenticate", "Bearer");
    return reply_error(r, HTTP_UNAUTHORIZED, "%s; send it as \"Authorization: Bearer KEY\"",
                       header ? "that is not the API key" : "this server needs an API key");
}

typedef struct {
    char text[256];
} host_name;

/* Of HOST, HOST:PORT or [ADDRESS]:PORT. */
static host_name without_port(const char *authority) {
    host_name name;
    bool bracketed = *authority == '[';
    snprintf(name.text, sizeof name.text, "%.*s",
             (int)strcspn(authority + bracketed, bracketed ? "]" : ":"), authority + bracketed);
    return name;
}

static bool is_allowed(const access_rules *rules, const char *name) {
    for (size_t i = 0; i < rules->options->allowed_host_count; i++)
        if (strcasecmp(name, without_port(rules->options->allowed_hosts[i]).text) == 0)
            return true;
    return false;
}

/* Whether no stranger's name server can have led a browser here under that name. */
static bool is_own_name(const access_rules *rules, const char *name) {
    struct in6_addr address;
    return inet_pton(AF_INET, name, &address) == 1 || inet_pton(AF_INET6, name, &address) == 1 ||
           strcasecmp(name, "localhost") == 0 || strcasecmp(name, rules->options->host) == 0 ||
           is_allowed(rules, name);
}

static bool is_own_origin(const access_rules *rules, const char *origin, const char *host) {
    const char *slashes = strstr(origin, "://"), *authority = slashes ? slashes + 3 : NULL;
    return authority && ((host && strcasecmp(authority, host) == 0) ||
                         is_allowed(rules, without_port(authority).text));
}

/* Any page can make a browser post to loopback, and then its Origin gives it away. One whose own
 * name has been pointed at loopback could read the answers too, and then its Host does. Neither can
 * know a key. */
bool access_check(const access_rules *rules, request *r, bool needs_key) {
    if (*rules->key)
        return !needs_key || check_key(rules, r);
    const char *host = request_header(r, "Host"), *origin = request_header(r, "Origin");
    if (host && rules->on_loopback && !is_own_name(rules, without_port(host).text))
        return reply_error(r, HTTP_FORBIDDEN,
                           "this server does not answer to the name \"%s\"; see --allow-host",
                           without_port(host).text);
    return !origin || is_own_origin(rules, origin, host) ||
           reply_error(r, HTTP_FORBIDDEN,
                       "pages of other sites may not call this server; see --allow-host");
}
