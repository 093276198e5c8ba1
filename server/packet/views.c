/* omega.packets and omega.distributed_settings. Each module that is up adds its own rows. */
#include "server/packet/views.h"

#include "server/packet/station.h"
#include "server/system/cells.h"
#include "server/system/questions.h"

struct answer {
    const struct module_parts *parts;
    struct arena arena;
    struct buffer rows;
};

static struct value text_or_null(const char *text, struct arena *arena) {
    return text && text[0] != '\0' ? text_cell(text, arena) : NULL_VALUE;
}

static const struct view_column packets_columns[] = {
    {"module", TYPE_TEXT},        {"name", TYPE_TEXT},
    {"family", TYPE_TEXT},        {"id", TYPE_TEXT},
    {"version", TYPE_INT8},       {"state", TYPE_TEXT},
    {"destination", TYPE_TEXT},   {"bytes", TYPE_INT8},
    {"due_at", TYPE_TIMESTAMPTZ}, {"expires_at", TYPE_TIMESTAMPTZ},
    {"note", TYPE_TEXT},
};

static void add_packet(void *context, const struct dossier *dossier,
                       const struct packet_parcel *parcel) {
    struct answer *answer = context;
    struct arena *arena = &answer->arena;
    struct value row[] = {
        text_cell(own_config(answer->parts)->name, arena),
        text_cell(dossier->name, arena),
        text_cell(arena_format(arena, PACKET_ID, dossier->family), arena),
        text_cell(arena_format(arena, PACKET_ID, parcel ? parcel->id : dossier->id), arena),
        integer_cell(parcel ? parcel->version : dossier->version),
        text_cell(packet_state_names[parcel ? PACKET_PASSIVE : dossier->state], arena),
        text_or_null(parcel ? module_name(answer->parts, parcel->to) : NULL, arena),
        integer_cell(parcel ? parcel->size : dossier->size),
        !parcel && dossier->due_us != 0 ? timestamp_cell(dossier->due_us) : NULL_VALUE,
        timestamp_cell(dossier->expiry_us),
        text_or_null(parcel ? NULL : dossier->note, arena),
    };
    question_put_row(&answer->rows, &packets_view, row);
    arena_reset(arena);
}

void answer_packets(void *context, struct rpc_request *request, UNUSED struct bytes body) {
    struct station *station = context;
    struct answer answer = {.parts = station->parts};
    depot_list(packets_depot(station->packets), add_packet, &answer);
    question_answer(request, &answer.rows);
    arena_release(&answer.arena);
}

static int fill_packets(void *connection, struct view_rows *rows, struct error *err) {
    PROPAGATE(connection_require_administrator(connection, "list packets", err));
    return questions_fill_view(connection, (enum question_type)QUESTION_PACKETS, &packets_view,
                               rows, err);
}

const struct system_view packets_view = {"omega", "packets", VIEW_COLUMNS(packets_columns),
                                         .fill = fill_packets};

static const struct view_column settings_columns[] = {
    {"module", TYPE_TEXT}, {"name", TYPE_TEXT}, {"value", TYPE_TEXT}, {"in_effect", TYPE_BOOL}};

static void add_setting(void *context, const char *name, const char *value, bool is_in_effect) {
    struct answer *answer = context;
    struct arena *arena = &answer->arena;
    struct value row[] = {text_cell(own_config(answer->parts)->name, arena), text_cell(name, arena),
                          text_or_null(value, arena), integer_cell(is_in_effect)};
    question_put_row(&answer->rows, &distributed_settings_view, row);
}

void answer_distributed_settings(void *context, struct rpc_request *request,
                                 UNUSED struct bytes body) {
    struct station *station = context;
    struct answer answer = {.parts = station->parts};
    overrides_list(station->overrides, add_setting, &answer);
    question_answer(request, &answer.rows);
    arena_release(&answer.arena);
}

static int fill_settings(void *connection, struct view_rows *rows, struct error *err) {
    PROPAGATE(connection_require_administrator(connection, "list distributed settings", err));
    return questions_fill_view(connection, (enum question_type)QUESTION_DISTRIBUTED_SETTINGS,
                               &distributed_settings_view, rows, err);
}

const struct system_view distributed_settings_view = {
    "omega", "distributed_settings", VIEW_COLUMNS(settings_columns), .fill = fill_settings};
