/* The page, in one piece. */
#include <openssl/sha.h>

#include "base/embed.h"
#include "server/status/documents.h"

EMBED_TEXT(page_body, "server/status/page.html");
EMBED_TEXT(page_style, "server/status/page.css");
EMBED_TEXT(page_script, "server/status/page.js");

void write_page(UNUSED struct module_parts *parts, UNUSED PGconn *sql, struct buffer *out) {
    buffer_format(out,
                  "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<title>Omega</title>\n<link rel=\"icon\" href=\"data:,\">\n"
                  "<style>%s</style>\n%s<script>%s</script>\n</html>\n",
                  page_style, page_body, page_script);
}

static const char *digest_of(const char *text, struct arena *arena) {
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA256((const uint8_t *)text, strlen(text), digest);
    return base64_encode(digest, sizeof digest, arena);
}

const char *page_policy(struct arena *arena) {
    return arena_format(arena,
                        "default-src 'none'; script-src 'sha256-%s'; style-src 'sha256-%s'; "
                        "connect-src 'self'; img-src data:; frame-ancestors 'none'",
                        digest_of(page_script, arena), digest_of(page_style, arena));
}
