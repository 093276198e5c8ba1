#include "packet/shipped.h"

#include "base/embed.h"
#include "packet/draft.h"

EMBED_TEXT(bundle_manifest, "packet/shipped/bundle/packet.conf");
EMBED_TEXT(bundle_code, "packet/shipped/bundle/main.lua");
EMBED_TEXT(stats_manifest, "packet/shipped/stats/packet.conf");
EMBED_TEXT(stats_code, "packet/shipped/stats/main.lua");
EMBED_TEXT(set_manifest, "packet/shipped/set/packet.conf");
EMBED_TEXT(set_code, "packet/shipped/set/main.lua");

int shipped_draft(enum shipped_packet which, struct packet *out, struct error *err) {
    const struct {
        const char *manifest, *code;
    } packets[] = {
        [SHIPPED_BUNDLE] = {bundle_manifest, bundle_code},
        [SHIPPED_STATS] = {stats_manifest, stats_code},
        [SHIPPED_SET] = {set_manifest, set_code},
    };
    return draft_begin(packets[which].manifest, bytes_of_text(packets[which].code), out, err);
}
