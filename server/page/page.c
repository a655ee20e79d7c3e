#include "page/page.h"

/* server/CMakeLists.txt writes an array for each file of this folder that a browser gets. */
#include "page_files.inc"

/* Nothing loads from elsewhere, no string can become markup or code, and no site may frame it. */
static const char policy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

static const char script_type[] = "text/javascript; charset=utf-8";

static bool reply_file(request *r, const char *type, const unsigned char *bytes, size_t size) {
    FILE *to = reply_start(r, type);
    if (!to)
        return false;
    reply_header(r, "Content-Security-Policy", policy);
    reply_header(r, "Cache-Control", "no-cache"); /* The files of two versions must not mix. */
    fwrite(bytes, 1, size, to);
    return true;
}

bool answer_page(request *r) {
    return reply_file(r, "text/html; charset=utf-8", index_html, sizeof index_html);
}

bool answer_page_icon(request *r) {
    return reply_file(r, "image/svg+xml", icon_svg, sizeof icon_svg);
}

bool answer_page_style(request *r) {
    return reply_file(r, "text/css; charset=utf-8", style_css, sizeof style_css);
}

bool answer_page_main(request *r) {
    return reply_file(r, script_type, main_js, sizeof main_js);
}

bool answer_page_views(request *r) {
    return reply_file(r, script_type, views_js, sizeof views_js);
}
