#include "client/packet/remote.h"

#include <unistd.h>

#include "base/clock.h"

#define POLL_US 100000
/* For a module that is up: it may have to finish another packet's call first. */
#define PATIENCE_MS (UINT64_C(2000) * RUN_MOST_SECONDS)

#define PARAMETERS(...) ((const char *const[]){__VA_ARGS__, NULL})

int remote_column(struct remote *remote, const char *sql, const char *const *parameters,
                  struct name_list *out, struct error *err) {
    int count = 0;
    while (parameters[count])
        count++;
    *out = (struct name_list){0};
    PGresult *result =
        PQexecParams(remote->connection, sql, count, NULL, parameters, NULL, NULL, 0);
    int rc = PQresultStatus(result) == PGRES_TUPLES_OK
                 ? 0
                 : connection_failure(remote->connection, result, err);
    for (int row = 0; row < PQntuples(result); row++)
        ARRAY_PUSH(remote->arena, out, arena_string(remote->arena, PQgetvalue(result, row, 0)));
    PQclear(result);
    return rc;
}

static int query_value(struct remote *remote, const char *sql, const char *const *parameters,
                       const char **out, struct error *err) {
    struct name_list values;
    PROPAGATE(remote_column(remote, sql, parameters, &values, err));
    *out = values.count > 0 ? values.items[0] : "";
    return 0;
}

int remote_sign(struct remote *remote, const struct packet *draft, struct buffer *image,
                struct error *err) {
    struct buffer unsigned_image = {0};
    const char *text = packet_encode(draft, &unsigned_image, err) == 0
                           ? packet_to_text(buffer_view(&unsigned_image), remote->arena, err)
                           : NULL;
    buffer_release(&unsigned_image);
    if (!text)
        return -1;
    PROPAGATE(query_value(remote, "SELECT omega.packet_sign($1)", PARAMETERS(text), &text, err));
    return packet_from_text(text, strlen(text), image, err);
}

static int check_alive(struct remote *remote, const char *family, struct error *err) {
    const char *note;
    PROPAGATE(query_value(remote,
                          "SELECT note FROM omega.packets WHERE family = $1 AND state = 'zombie' "
                          "AND module = omega.gateway() AND note <> $2",
                          PARAMETERS(family, PACKET_FINISHED_NOTE), &note, err));
    return note[0] == '\0'
               ? 0
               : FAIL(err, SQLSTATE_PACKET_FAILED, "packet %s failed: %s", family, note);
}

int remote_send(struct remote *remote, struct bytes image, const char **family, struct error *err) {
    const char *text = packet_to_text(image, remote->arena, err);
    if (!text)
        return -1;
    PROPAGATE(query_value(remote, "SELECT omega.packet_send($1)", PARAMETERS(text), family, err));
    return check_alive(remote, *family, err);
}

int remote_sign_and_send(struct remote *remote, const struct packet *draft, const char **family,
                         struct error *err) {
    struct buffer image = {0};
    int rc = remote_sign(remote, draft, &image, err);
    if (rc == 0)
        rc = remote_send(remote, buffer_view(&image), family, err);
    buffer_release(&image);
    return rc;
}

int remote_find(struct remote *remote, const char *key, const char **family, struct error *err) {
    *family = key;
    if (packet_parse_id(key, &(uint64_t){0}))
        return 0;
    struct name_list families;
    PROPAGATE(remote_column(remote, "SELECT DISTINCT family FROM omega.packets WHERE name = $1",
                            PARAMETERS(key), &families, err));
    if (families.count == 1) {
        *family = families.items[0];
        return 0;
    }
    if (families.count == 0)
        error_set(err, SQLSTATE_UNDEFINED_OBJECT, "no module that is up has a packet \"%s\"", key);
    else
        error_set(err, SQLSTATE_DUPLICATE_OBJECT, "%u families are named \"%s\"", families.count,
                  key);
    error_hint(err, "\"omega packet list\" shows each packet's family.");
    return -1;
}

static int fetch(const struct remote *remote, const char *family, const char *module,
                 struct packet *out, struct error *err) {
    int rc = 0;
    struct arena arena = {0};
    struct remote brief = {remote->connection, &arena};
    struct buffer image = {0};
    const char *text;
    *out = (struct packet){0};
    TRY(query_value(&brief, "SELECT omega.packet_fetch($1, $2)", PARAMETERS(family, module), &text,
                    err));
    TRY(packet_from_text(text, strlen(text), &image, err));
    TRY(packet_decode(buffer_view(&image), NULL, out, err));
out:
    buffer_release(&image);
    arena_release(&arena);
    return rc;
}

int remote_collect(struct remote *remote, const char *family, struct packet *out,
                   struct error *err) {
    struct name_list modules;
    *out = (struct packet){0};
    PROPAGATE(remote_column(
        remote, "SELECT module FROM omega.packets WHERE family = $1 AND state <> 'passive'",
        PARAMETERS(family), &modules, err));
    ARRAY_FOR_EACH (module, &modules) {
        struct packet copy;
        int rc = fetch(remote, family, *module, &copy, err);
        if (rc == 0)
            rc = packet_meet(out, &copy, &(bool){false}, err);
        packet_release(&copy);
        /* The copy may have left since it was listed. */
        if (rc != 0 && !error_is(err, SQLSTATE_UNDEFINED_OBJECT))
            return error_prefix(err, "module %s", *module);
    }
    if (out->version == 0)
        return FAIL(err, SQLSTATE_UNDEFINED_OBJECT, "no module that is up has a copy of packet %s",
                    family);
    return 0;
}

int remote_recall(struct remote *remote, const char *family, struct error *err) {
    const char *holder;
    PROPAGATE(
        query_value(remote, "SELECT omega.packet_recall($1)", PARAMETERS(family), &holder, err));
    for (uint64_t deadline_ms = monotonic_ms() + PATIENCE_MS;; usleep(POLL_US)) {
        PROPAGATE(query_value(remote, "SELECT module FROM omega.packets WHERE family = $1",
                              PARAMETERS(family), &holder, err));
        if (holder[0] == '\0')
            return 0;
        if (monotonic_ms() >= deadline_ms)
            return FAIL(err, SQLSTATE_UNAVAILABLE, "the recall has not reached module %s yet",
                        holder);
    }
}

static bool has_folder(const struct packet *packet, const char *name) {
    ARRAY_FOR_EACH (item, &packet->repository.items)
        if (item_is_under(item, name))
            return true;
    return false;
}

static int list_late(struct remote *remote, const struct round_up *round, const char *sql,
                     struct name_list *out, struct error *err) {
    struct name_list modules;
    PROPAGATE(remote_column(remote, sql, PARAMETERS(NULL), &modules, err));
    *out = (struct name_list){0};
    ARRAY_FOR_EACH (module, &modules)
        if ((!round->only || strcmp(round->only, *module) == 0) &&
            !has_folder(&round->packet, *module))
            ARRAY_PUSH(remote->arena, out, *module);
    return 0;
}

int remote_round_up(struct remote *remote, struct round_up *round, struct error *err) {
    const char *home;
    PROPAGATE(query_value(remote, "SELECT omega.gateway()", PARAMETERS(NULL), &home, err));
    for (uint64_t start_ms = monotonic_ms();; usleep(POLL_US)) {
        struct name_list awaited;
        packet_release(&round->packet);
        PROPAGATE(fetch(remote, round->family, home, &round->packet, err));
        PROPAGATE(list_late(remote, round, "SELECT module FROM omega.modules", &round->late, err));
        if (round->late.count == 0)
            return 0;
        PROPAGATE(check_alive(remote, round->family, err));
        PROPAGATE(list_late(remote, round, "SELECT module FROM omega.modules WHERE state <> 'down'",
                            &awaited, err));
        uint64_t waited_ms = monotonic_ms() - start_ms;
        if (waited_ms >= round->wait_s * UINT64_C(1000) &&
            (awaited.count == 0 || waited_ms >= PATIENCE_MS))
            return 0;
    }
}
