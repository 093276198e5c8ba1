/* server/packet/views.h: what packets add to SQL. Only the administrator may use any of it. */
#pragma once

#include "packet/service.h"
#include "server/system/system.h"

#define QUESTION_PACKETS CALL_PACKET_FIRST_SERVER
#define QUESTION_DISTRIBUTED_SETTINGS (CALL_PACKET_FIRST_SERVER + 1)

extern const struct system_view packets_view, distributed_settings_view;
#define PACKET_VIEWS &packets_view, &distributed_settings_view

/* The context of each is the station. */
rpc_handler answer_packets, answer_distributed_settings;

typedef int packet_function(void *context, const struct value *arguments, struct arena *arena,
                            struct value *out, struct error *err);
packet_function call_packet_sign, call_packet_send, call_packet_fetch, call_packet_recall;

/* clang-format off */
#define PACKET_FUNCTION_ROWS                                                                  \
    {"omega", "packet_sign", 1, {TYPE_TEXT}, TYPE_TEXT, true, call_packet_sign},              \
    {"omega", "packet_send", 1, {TYPE_TEXT}, TYPE_TEXT, true, call_packet_send},              \
    {"omega", "packet_fetch", 2, {TYPE_TEXT, TYPE_TEXT}, TYPE_TEXT, true, call_packet_fetch}, \
    {"omega", "packet_recall", 1, {TYPE_TEXT}, TYPE_VOID, true, call_packet_recall}
/* clang-format on */
