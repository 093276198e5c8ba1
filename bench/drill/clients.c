#include "bench/drill/clients.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"

#define TELLER_COUNT 6
#define AUDITOR_COUNT 2
#define CLIENT_COUNT (TELLER_COUNT + AUDITOR_COUNT)
/* After a failure and between audits, so that the modules have the processors. */
#define PAUSE_US 20000
#define PROGRESS_LIMIT_MS 30000

struct drill_client {
    struct drill_clients *clients;
    uint32_t number, module;
    pthread_t thread;
    PGconn *connection;
    struct random random;
    int64_t next_transfer_id;

    /* Under the lock. */
    uint64_t success_start_us;
    struct error last_error;
};

struct drill_clients {
    struct history *history;
    const char *urls[CONFIG_MAX_MODULES];
    uint32_t module_count, started_count;
    uint64_t start_us;
    atomic_bool is_stopping;
    struct drill_client all[CLIENT_COUNT];

    pthread_mutex_t lock;
    ARRAY(struct transfer_attempt) attempts;
    ARRAY(struct audit) audits;
};

uint64_t drill_clients_now_us(const struct drill_clients *clients) {
    return monotonic_us() - clients->start_us;
}

static int connect_next(struct drill_client *client, struct error *err) {
    struct drill_clients *clients = client->clients;
    PQfinish(client->connection);
    client->connection = NULL;
    PGconn *connection = NULL;
    PROPAGATE(
        connection_open(clients->urls[client->module++ % clients->module_count], &connection, err));
    if (bank_prepare(connection, err) != 0) {
        PQfinish(connection);
        return -1;
    }
    client->connection = connection;
    return 0;
}

static int transfer_once(struct drill_client *client, uint64_t start_us, struct error *err) {
    struct drill_clients *clients = client->clients;
    struct transfer_attempt attempt = {.transfer = transfer_draw(client->next_transfer_id,
                                                                 clients->history->account_count,
                                                                 &client->random),
                                       .start_us = start_us};
    client->next_transfer_id += CLIENT_COUNT;
    attempt.outcome = bank_transfer(client->connection, &attempt.transfer, err);
    attempt.end_us = drill_clients_now_us(clients);
    pthread_mutex_lock(&clients->lock);
    ARRAY_PUSH(NULL, &clients->attempts, attempt);
    pthread_mutex_unlock(&clients->lock);
    return attempt.outcome == OUTCOME_COMMITTED ? 0 : -1;
}

static int audit_once(struct drill_client *client, uint64_t start_us, struct error *err) {
    struct drill_clients *clients = client->clients;
    struct audit audit = {.start_us = start_us};
    PROPAGATE(bank_total(client->connection, &audit.totals, err));
    audit.end_us = drill_clients_now_us(clients);
    pthread_mutex_lock(&clients->lock);
    ARRAY_PUSH(NULL, &clients->audits, audit);
    pthread_mutex_unlock(&clients->lock);
    return 0;
}

static void *run_client(void *argument) {
    struct drill_client *client = argument;
    struct drill_clients *clients = client->clients;
    bool is_teller = client->number < TELLER_COUNT;
    while (!clients->is_stopping) {
        struct error err;
        int rc = PQstatus(client->connection) == CONNECTION_OK ? 0 : connect_next(client, &err);
        uint64_t start_us = drill_clients_now_us(clients);
        if (rc == 0)
            rc = (is_teller ? transfer_once : audit_once)(client, start_us, &err);

        pthread_mutex_lock(&clients->lock);
        if (rc == 0)
            client->success_start_us = start_us;
        else
            client->last_error = err;
        pthread_mutex_unlock(&clients->lock);
        if (rc != 0 || !is_teller)
            usleep(PAUSE_US);
    }
    PQfinish(client->connection);
    return NULL;
}

int drill_clients_start(struct local_system *system, struct history *history, uint32_t seed,
                        struct drill_clients **out, struct error *err) {
    struct drill_clients *clients = NEW(struct drill_clients);
    clients->history = history;
    clients->module_count = system->config.modules.count;
    clients->start_us = monotonic_us();
    pthread_mutex_init(&clients->lock, NULL);
    for (uint32_t i = 0; i < clients->module_count; i++)
        clients->urls[i] = local_module_url(system, i);
    for (uint32_t i = 0; i < CLIENT_COUNT; i++, clients->started_count++) {
        clients->all[i] = (struct drill_client){.clients = clients,
                                                .number = i,
                                                .module = i,
                                                .random = {hash_mix(seed) + hash_mix(~i)},
                                                .next_transfer_id = i};
        int number = pthread_create(&clients->all[i].thread, NULL, run_client, &clients->all[i]);
        if (number != 0) {
            drill_clients_stop(clients);
            return FAIL_SYSTEM(err, number, "could not start a thread");
        }
    }
    *out = clients;
    return 0;
}

static int check_progress(struct drill_clients *clients, uint64_t since_us, struct error *err) {
    int rc = 0;
    pthread_mutex_lock(&clients->lock);
    for (const struct drill_client *client = clients->all; client < clients->all + CLIENT_COUNT;
         client++)
        if (client->success_start_us <= since_us)
            rc = FAIL(err, SQLSTATE_UNAVAILABLE,
                      "a client got nothing done for %d s (last error: %s)",
                      PROGRESS_LIMIT_MS / 1000,
                      client->last_error.message[0] != '\0' ? client->last_error.message : "none");
    pthread_mutex_unlock(&clients->lock);
    return rc;
}

int drill_clients_await_progress(struct drill_clients *clients, struct error *err) {
    uint64_t since_us = drill_clients_now_us(clients);
    uint64_t deadline_ms = monotonic_ms() + PROGRESS_LIMIT_MS;
    while (check_progress(clients, since_us, err) != 0) {
        if (monotonic_ms() >= deadline_ms)
            return -1;
        usleep(PAUSE_US);
    }
    return 0;
}

void drill_clients_stop(struct drill_clients *clients) {
    if (clients == NULL)
        return;
    struct history *history = clients->history;
    clients->is_stopping = true;
    for (uint32_t i = 0; i < clients->started_count; i++)
        pthread_join(clients->all[i].thread, NULL);
    history->duration_us = drill_clients_now_us(clients);
    ARRAY_FOR_EACH (attempt, &clients->attempts)
        ARRAY_PUSH(&history->arena, &history->attempts, *attempt);
    ARRAY_FOR_EACH (audit, &clients->audits)
        ARRAY_PUSH(&history->arena, &history->audits, *audit);
    free(clients->attempts.items);
    free(clients->audits.items);
    pthread_mutex_destroy(&clients->lock);
    free(clients);
}
