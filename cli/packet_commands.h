/* cli/packet_commands.h: the commands that start with `omega packet`. */
#pragma once

#include "cli/command.h"
#include "client/packet/remote.h"

/* What a command works with. It is released when the command ends. */
struct packet_work {
    struct arguments *arguments;
    struct remote remote; /* Connected to the first operand. */
    struct packet packet;
    struct buffer image;
};

typedef int packet_action(struct packet_work *work, struct error *err);
MUST_CHECK int run_packet_action(struct arguments *arguments, packet_action *action,
                                 struct error *err);

/* Defines run_NAME, for a command's run, from the action NAME. */
#define PACKET_RUNNER(action)                                                 \
    static int run_##action(struct arguments *arguments, struct error *err) { \
        return run_packet_action(arguments, action, err);                     \
    }

extern const struct command packet_build_command, packet_send_command, packet_list_command,
    packet_inspect_command, packet_collect_command, packet_recall_command;
extern const struct command packet_bundle_command, packet_stats_command, packet_set_command;

#define PACKET_COMMANDS                                                                        \
    &packet_bundle_command, &packet_stats_command, &packet_set_command, &packet_build_command, \
        &packet_send_command, &packet_list_command, &packet_inspect_command,                   \
        &packet_collect_command, &packet_recall_command
