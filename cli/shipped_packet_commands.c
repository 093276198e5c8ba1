/* The commands for the packets that come with Omega. */
#include "cli/packet_commands.h"
#include "client/packet/folders.h"
#include "packet/draft.h"
#include "packet/shipped.h"
#include "server/packet/overrides.h"

#define DAY_S 86400
#define DEFAULT_INTERVAL_S 60
#define DEFAULT_KEPT_ROWS 1440
#define MOST_KEPT_ROWS 10000
/* clang-format off */
#define WAIT_FLAG {"wait", "S", "seconds to wait for modules that are down (0)", 0}
/* clang-format on */

/* Sends the draft, and leaves in its place the copy that has come home. */
static int send_round(struct packet_work *work, struct round_up *round, struct error *err) {
    PROPAGATE(arguments_count(work->arguments, "wait", 0, DAY_S, &round->wait_s, err));
    PROPAGATE(remote_sign_and_send(&work->remote, &work->packet, &round->family, err));
    int rc = remote_round_up(&work->remote, round, err);
    packet_release(&work->packet);
    work->packet = round->packet;
    return rc;
}

static int bundle(struct packet_work *work, struct error *err) {
    const char *folder = arguments_text(work->arguments, "to");
    if (!folder)
        return FAIL(err, SQLSTATE_MISUSE, "packet bundle needs --to FOLDER");
    struct round_up round = {0};
    PROPAGATE(vfs_make_directory(vfs_system(), folder, err));
    PROPAGATE(shipped_draft(SHIPPED_BUNDLE, &work->packet, err));
    PROPAGATE(send_round(work, &round, err));
    PROPAGATE(packet_write_items(&work->packet, folder, err));
    printf("The bundle is in %s.\n", folder);
    if (round.late.count == 0)
        return remote_recall(&work->remote, round.family, err);
    ARRAY_FOR_EACH (module, &round.late)
        printf("It lacks %s, which adds its part when it returns.\n", *module);
    printf("Then run: omega packet collect TARGET %s --to %s\n", round.family, folder);
    return 0;
}
PACKET_RUNNER(bundle)

const struct command packet_bundle_command = {
    .name = "packet bundle",
    .operands = "TARGET",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Collect a support bundle: each module's log, settings and statistics",
    .flags = (const struct flag[]){{"to", "FOLDER", "where it goes", 0}, WAIT_FLAG, {0}},
    .examples = "  omega packet bundle db --to support\n",
    .run = run_bundle,
};

static int add_count(struct packet_work *work, const char *flag, const char *path, uint32_t count,
                     uint32_t most, struct error *err) {
    PROPAGATE(arguments_count(work->arguments, flag, 1, most, &count, err));
    return draft_add(&work->packet, path,
                     bytes_of_text(arena_format(work->remote.arena, "%u\n", count)), err);
}

static int stats(struct packet_work *work, struct error *err) {
    const char *family;
    PROPAGATE(shipped_draft(SHIPPED_STATS, &work->packet, err));
    PROPAGATE(add_count(work, "every", "every_s", DEFAULT_INTERVAL_S, DAY_S, err));
    PROPAGATE(add_count(work, "keep", "keep", DEFAULT_KEPT_ROWS, MOST_KEPT_ROWS, err));
    PROPAGATE(remote_sign_and_send(&work->remote, &work->packet, &family, err));
    printf("Packet %s is collecting statistics. Read them with \"omega packet collect\", and stop "
           "it with \"omega packet recall\".\n",
           family);
    return 0;
}
PACKET_RUNNER(stats)

const struct command packet_stats_command = {
    .name = "packet stats",
    .operands = "TARGET",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "Start a packet that records each module's statistics at intervals",
    .flags = (const struct flag[]){{"every", "S", "seconds between rows (60)", 0},
                                   {"keep", "N", "rows that each module keeps (1440)", 0},
                                   {0}},
    .examples = "  omega packet stats db --every 10\n"
                "  omega packet collect db stats --to figures\n",
    .run = run_stats,
};

static int require_module(struct remote *remote, const char *name, struct error *err) {
    struct name_list found;
    PROPAGATE(remote_column(remote, "SELECT module FROM omega.modules WHERE module = $1",
                            (const char *[]){name, NULL}, &found, err));
    return found.count > 0
               ? 0
               : FAIL(err, SQLSTATE_UNDEFINED_OBJECT, "this system has no module \"%s\"", name);
}

static int add_assignments(struct packet_work *work, bool *needs_restart, struct error *err) {
    struct arena *arena = work->remote.arena;
    const char *lines = "";
    for (uint32_t i = 1; i < work->arguments->operand_count; i++) {
        const char *assignment = work->arguments->operands[i], *equals = strchr(assignment, '=');
        if (!equals)
            return FAIL(err, SQLSTATE_MISUSE, "\"%s\" is not of the form NAME=VALUE", assignment);
        const char *name = arena_format(arena, "%.*s", (int)(equals - assignment), assignment);
        if (overrides_check(name, equals + 1, err) != 0)
            return misuse(err);
        if (overrides_addressed_module(name))
            PROPAGATE(require_module(&work->remote, overrides_addressed_module(name), err));
        else
            *needs_restart = true;
        lines = arena_format(arena, "%s%s\n", lines, assignment);
    }
    return draft_add(&work->packet, "settings", bytes_of_text(lines), err);
}

/* Returns whether every module that has answered took them. */
static bool print_outcomes(const struct packet *packet, const struct name_list *late) {
    bool has_succeeded = true;
    ARRAY_FOR_EACH (item, &packet->repository.items) {
        if (!item_is_under(item, item->origin))
            continue;
        printf("%s: %s\n", item->origin,
               item->content->size == 0 ? "set" : (const char *)item->content->data);
        has_succeeded &= item->content->size == 0;
    }
    ARRAY_FOR_EACH (module, late)
        printf("%s: will be set when it returns\n", *module);
    return has_succeeded;
}

static int set(struct packet_work *work, struct error *err) {
    struct round_up round = {.only = arguments_text(work->arguments, "module")};
    bool needs_restart = false;
    PROPAGATE(shipped_draft(SHIPPED_SET, &work->packet, err));
    PROPAGATE(add_assignments(work, &needs_restart, err));
    if (round.only) {
        PROPAGATE(require_module(&work->remote, round.only, err));
        PROPAGATE(draft_add(&work->packet, "module", bytes_of_text(round.only), err));
    }
    PROPAGATE(send_round(work, &round, err));
    bool has_succeeded = print_outcomes(&work->packet, &round.late);
    if (needs_restart)
        puts("A setting takes effect when its module next starts.");
    if (round.late.count == 0)
        PROPAGATE(remote_recall(&work->remote, round.family, err));
    return has_succeeded ? 0 : FAIL(err, SQLSTATE_CONFIG_ERROR, "some modules refused a setting");
}
PACKET_RUNNER(set)

const struct command packet_set_command = {
    .name = "packet set",
    .operands = "TARGET NAME=VALUE...",
    .least_operands = 2,
    .most_operands = ANY_NUMBER,
    .summary = "Hand out settings and addresses, also to modules that are down",
    .flags = (const struct flag[]){{"module", "NAME", "only to this module", 0}, WAIT_FLAG, {0}},
    .examples = "  omega packet set db memory_limit=2GB threads=4\n"
                "  omega packet set db address.c1m2=db7.example:5501\n"
                "  omega packet set db threads=\n",
    .run = run_set,
};
