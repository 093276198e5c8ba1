/* The commands for any packet. */
#include "cli/packet_commands.h"

#include <time.h>

#include "client/display.h"
#include "client/grid.h"
#include "client/packet/folders.h"
#include "packet/draft.h"

int run_packet_action(struct arguments *arguments, packet_action *action, struct error *err) {
    struct packet_work work = {arguments, .remote.arena = &arguments->arena};
    PROPAGATE(connection_open(arguments->operands[0], &work.remote.connection, err));
    int rc = action(&work, err);
    PQfinish(work.remote.connection);
    packet_release(&work.packet);
    buffer_release(&work.image);
    return rc;
}

static int build(struct packet_work *work, struct error *err) {
    const char *file = arguments_text(work->arguments, "to");
    if (!file)
        return FAIL(err, SQLSTATE_MISUSE, "packet build needs --to FILE");
    PROPAGATE(packet_read_folder(work->arguments->operands[1], &work->packet, err));
    PROPAGATE(remote_sign(&work->remote, &work->packet, &work->image, err));
    PROPAGATE(local_write_file(file, buffer_view(&work->image), err));
    printf("Packet %s is signed, and in %s.\n", work->packet.charter.name, file);
    return 0;
}
PACKET_RUNNER(build)

const struct command packet_build_command = {
    .name = "packet build",
    .operands = "TARGET FOLDER",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "Make a packet from a folder, signed by a system",
    .flags = (const struct flag[]){{"to", "FILE", "where the packet goes", 0}, {0}},
    .examples = "  omega packet build db census --to census.packet\n",
    .run = run_build,
};

static int send_packet(struct packet_work *work, struct error *err) {
    const char *source = work->arguments->operands[1], *family;
    struct bytes image;
    if (packet_source_is_folder(source)) {
        PROPAGATE(packet_read_folder(source, &work->packet, err));
        PROPAGATE(remote_sign_and_send(&work->remote, &work->packet, &family, err));
    } else {
        PROPAGATE(packet_read_file(source, work->remote.arena, &image, err));
        PROPAGATE(remote_send(&work->remote, image, &family, err));
    }
    puts(family);
    return 0;
}
PACKET_RUNNER(send_packet)

const struct command packet_send_command = {
    .name = "packet send",
    .operands = "TARGET FOLDER|FILE",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "Send a packet into a system, and print its family",
    .examples = "  omega packet send db census\n"
                "  omega packet send db census.packet\n",
    .run = run_send_packet,
};

static int list(struct packet_work *work, struct error *err) {
    PGresult *result = NULL;
    PROPAGATE(connection_query(work->remote.connection,
                               "SELECT name, family, module, version, state, destination, bytes, "
                               "note FROM omega.packets ORDER BY 1, 2, 3, 6 NULLS FIRST",
                               &result, err));
    struct grid grid = result_grid(result);
    grid_finish(&grid, stdout);
    PQclear(result);
    return 0;
}
PACKET_RUNNER(list)

const struct command packet_list_command = {
    .name = "packet list",
    .operands = "TARGET",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "List the packets on the modules that are up",
    .examples = "  omega packet list db\n",
    .run = run_list,
};

static void print_set(const char *label, uint32_t bits, const char *const *names) {
    printf("%-12s", label);
    for (uint32_t i = 0; names[i]; i++)
        if (bits & 1u << i)
            printf(" %s", names[i]);
    puts(bits == 0 ? " none" : "");
}

static void print_header(const struct packet *packet) {
    const struct charter *charter = &packet->charter;
    time_t seconds = packet_expiry_us(packet) / 1000000;
    struct tm utc;
    char expiry[64] = "";
    if (gmtime_r(&seconds, &utc))
        strftime(expiry, sizeof expiry, "%F %T UTC", &utc);
    printf("name         %s\nfamily       " PACKET_ID "\nid           " PACKET_ID
           "\nversion      %" PRIu64 "\ninterface    %u\nhops         %u of %u\n"
           "expires      %s\ngather       %s\n",
           charter->name, charter->family, packet->id, packet->version, charter->interface,
           packet->hops, charter->most_hops, expiry, charter->gathers ? "yes" : "no");
    print_set("permissions", charter->permissions, permission_names);
    print_set("sensors", charter->sensors, sensor_names);
}

static void print_items(const struct packet *packet) {
    struct grid grid = {0};
    grid_column(&grid, "item", ALIGN_LEFT);
    grid_column(&grid, "kind", ALIGN_LEFT);
    grid_column(&grid, "version", ALIGN_RIGHT);
    grid_column(&grid, "origin", ALIGN_LEFT);
    grid_column(&grid, "bytes", ALIGN_RIGHT);
    ARRAY_FOR_EACH (item, &packet->repository.items) {
        if (item->kind == ITEM_DELETED)
            continue;
        grid_cell(&grid, item->path);
        grid_cell(&grid, item_kind_names[item->kind]);
        grid_format(&grid, "%" PRIu64, item->version);
        grid_cell(&grid, item->origin);
        grid_format(&grid, "%zu", item->content->size);
    }
    grid_finish(&grid, stdout);
}

static void print_code(const char *path, struct bytes code) {
    printf("\n-- %s\n", path);
    display_write(stdout, (const char *)code.data, code.size);
}

static void print_packet(const struct packet *packet, const struct arguments *arguments) {
    print_header(packet);
    putchar('\n');
    print_items(packet);
    if (!arguments_text(arguments, "code"))
        return;
    print_code(START_UP_FILE, buffer_view(&packet->code));
    ARRAY_FOR_EACH (item, &packet->repository.items)
        if (item->kind == ITEM_CODE || item->kind == ITEM_QUERY)
            print_code(item->path, item_bytes(item));
}

static int fetch_named(struct packet_work *work, struct error *err) {
    const char *family;
    PROPAGATE(remote_find(&work->remote, work->arguments->operands[1], &family, err));
    return remote_collect(&work->remote, family, &work->packet, err);
}

static int inspect_remote(struct packet_work *work, struct error *err) {
    PROPAGATE(fetch_named(work, err));
    print_packet(&work->packet, work->arguments);
    return 0;
}

static int run_inspect(struct arguments *arguments, struct error *err) {
    if (arguments->operand_count == 2)
        return run_packet_action(arguments, inspect_remote, err);
    struct bytes image;
    struct packet packet;
    PROPAGATE(packet_read_file(arguments->operands[0], &arguments->arena, &image, err));
    int rc = packet_decode(image, NULL, &packet, err);
    if (rc == 0)
        print_packet(&packet, arguments);
    packet_release(&packet);
    return rc;
}

const struct command packet_inspect_command = {
    .name = "packet inspect",
    .operands = "FILE | TARGET PACKET",
    .least_operands = 1,
    .most_operands = 2,
    .summary = "Show a packet's header and items",
    .flags = (const struct flag[]){{"code", NULL, "show its code too", 0}, {0}},
    .examples = "  omega packet inspect census.packet --code\n"
                "  omega packet inspect db census\n",
    .run = run_inspect,
};

static int collect(struct packet_work *work, struct error *err) {
    const char *folder = arguments_text(work->arguments, "to");
    if (!folder)
        return FAIL(err, SQLSTATE_MISUSE, "packet collect needs --to FOLDER");
    PROPAGATE(fetch_named(work, err));
    PROPAGATE(packet_write_items(&work->packet, folder, err));
    printf("The items of packet %s are in %s.\n", work->packet.charter.name, folder);
    return 0;
}
PACKET_RUNNER(collect)

const struct command packet_collect_command = {
    .name = "packet collect",
    .operands = "TARGET PACKET",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "Copy a packet's items to a folder; PACKET is its name or its family",
    .flags = (const struct flag[]){{"to", "FOLDER", "where they go", 0}, {0}},
    .examples = "  omega packet collect db stats --to figures\n",
    .run = run_collect,
};

static int recall(struct packet_work *work, struct error *err) {
    const char *family;
    PROPAGATE(remote_find(&work->remote, work->arguments->operands[1], &family, err));
    PROPAGATE(remote_recall(&work->remote, family, err));
    printf("Packet %s is recalled. A module that is down drops it when it returns.\n", family);
    return 0;
}
PACKET_RUNNER(recall)

const struct command packet_recall_command = {
    .name = "packet recall",
    .operands = "TARGET PACKET",
    .least_operands = 2,
    .most_operands = 2,
    .summary = "Remove a packet's family from every module",
    .examples = "  omega packet recall db stats\n",
    .run = run_recall,
};
