#include "server/clients.h"

#include <openssl/rand.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "server/allocator.h"
#include "server/connection.h"
#include "server/identity.h"

enum {
    /* The spare ones serve probes and cancel requests, and tell other clients why they are refused.
     * The total stays below the 1024 pthread keys of a process. */
    MAX_THREADS = MAX_CONNECTIONS + 100,
    /* The parser and the planner recurse. Pages that are never touched cost nothing. */
    STACK_SIZE = 16 * 1024 * 1024,
};

struct client_thread {
    struct clients *clients;
    pthread_t thread;
    pthread_cond_t woken;
    struct connection *connection; /* NULL while it is idle. */
    struct link idle_link;
};

struct clients {
    struct module_parts *parts;
    pthread_mutex_t mutex;
    pthread_cond_t connection_ended;
    ARRAY(struct client_thread *) threads;
    struct list idle_threads; /* Latest first, since its stack is warm. */
    uint32_t busy_count, admitted_count, last_serial;
    bool is_stopping;
};

struct clients *clients_create(struct module_parts *parts) {
    struct clients *clients = NEW(struct clients);
    clients->parts = parts;
    pthread_mutex_init(&clients->mutex, NULL);
    pthread_cond_init(&clients->connection_ended, NULL);
    return clients;
}

/* Once this returns, no other thread can reach the connection. */
static void unlist_connection(struct client_thread *thread) {
    struct clients *clients = thread->clients;
    pthread_mutex_lock(&clients->mutex);
    clients->admitted_count -= thread->connection->id != 0;
    thread->connection = NULL;
    pthread_mutex_unlock(&clients->mutex);
}

static void *run_thread(void *argument) {
    struct client_thread *thread = argument;
    struct clients *clients = thread->clients;
    pthread_setname_np(pthread_self(), "client");
    pthread_mutex_lock(&clients->mutex);
    while (thread->connection || !clients->is_stopping) {
        struct connection *connection = thread->connection;
        if (!connection) {
            pthread_cond_wait(&thread->woken, &clients->mutex);
            continue;
        }
        pthread_mutex_unlock(&clients->mutex);
        connection_serve(connection);
        unlist_connection(thread);
        connection_destroy(connection);
        allocator_rest_thread();
        pthread_mutex_lock(&clients->mutex);
        list_insert(&clients->idle_threads, clients->idle_threads.first, &thread->idle_link);
        clients->busy_count--;
        pthread_cond_signal(&clients->connection_ended);
    }
    pthread_mutex_unlock(&clients->mutex);
    return NULL;
}

/* Returns NULL if no more can be had. */
static struct client_thread *borrow_thread(struct clients *clients) {
    if (!list_is_empty(&clients->idle_threads))
        return LIST_ITEM(list_pop(&clients->idle_threads), struct client_thread, idle_link);
    if (clients->threads.count >= MAX_THREADS)
        return NULL;

    struct client_thread *thread = NEW(struct client_thread);
    thread->clients = clients;
    pthread_cond_init(&thread->woken, NULL);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int rc = pthread_create(&thread->thread, &attributes, run_thread, thread);
    pthread_attr_destroy(&attributes);
    if (rc != 0) {
        free(thread);
        return NULL;
    }
    ARRAY_PUSH(NULL, &clients->threads, thread);
    return thread;
}

static int too_many_clients(struct error *err) {
    error_set(err, SQLSTATE_TOO_MANY_CONNECTIONS, "sorry, too many clients already");
    error_hint(err, "Connect through another module.");
    return -1;
}

static void refuse(int socket) {
    struct wire wire;
    struct error err;
    wire_init(&wire, socket, NULL, 0);
    too_many_clients(&err);
    reply_report(&wire, SEVERITY_FATAL, &err, NULL);
    wire_flush_at_close(&wire);
    wire_release(&wire);
    close(socket);
}

void clients_serve(struct clients *clients, int socket) {
    pthread_mutex_lock(&clients->mutex);
    struct client_thread *thread = borrow_thread(clients);
    if (thread) {
        thread->connection = connection_create(clients->parts, clients, socket);
        clients->busy_count++;
        pthread_cond_signal(&thread->woken);
    }
    pthread_mutex_unlock(&clients->mutex);
    if (!thread)
        refuse(socket);
}

static bool is_id_taken(const struct clients *clients, uint32_t id) {
    ARRAY_FOR_EACH (thread, &clients->threads)
        if ((*thread)->connection && (*thread)->connection->id == id)
            return true;
    return false;
}

/* Unique in the system, and positive as an integer. Holds the mutex. */
static uint32_t take_id(struct clients *clients) {
    for (;;) {
        clients->last_serial = clients->last_serial % (INT32_MAX / CONFIG_MAX_MODULES) + 1;
        uint32_t id = clients->last_serial * CONFIG_MAX_MODULES + clients->parts->number;
        if (!is_id_taken(clients, id))
            return id;
    }
}

int clients_admit(struct clients *clients, struct connection *connection, struct error *err) {
    uint32_t secret = 0;
    ASSERT(RAND_bytes((uint8_t *)&secret, sizeof secret) == 1);
    pthread_mutex_lock(&clients->mutex);
    bool has_room = clients->admitted_count < MAX_CONNECTIONS;
    if (has_room) {
        clients->admitted_count++;
        connection->id = take_id(clients);
        connection->cancel_secret = secret;
    }
    pthread_mutex_unlock(&clients->mutex);
    return has_room ? 0 : too_many_clients(err);
}

/* Tells every connection to end, and waits a while for that. Holds the mutex. */
static void end_connections(struct clients *clients, enum ending ending, uint32_t wait_ms) {
    ARRAY_FOR_EACH (thread, &clients->threads)
        if ((*thread)->connection)
            connection_end((*thread)->connection, ending);
    uint64_t deadline_ms = monotonic_ms() + wait_ms;
    struct timespec deadline = {(time_t)(deadline_ms / 1000), (long)(deadline_ms % 1000) * 1000000};
    while (clients->busy_count > 0 && monotonic_ms() < deadline_ms)
        pthread_cond_clockwait(&clients->connection_ended, &clients->mutex, CLOCK_MONOTONIC,
                               &deadline);
}

void clients_stop(struct clients *clients, uint32_t grace_ms) {
    enum { LAST_WORDS_MS = 500 };
    pthread_mutex_lock(&clients->mutex);
    clients->is_stopping = true;
    end_connections(clients, END_WHEN_IDLE, grace_ms);
    end_connections(clients, END_NOW, LAST_WORDS_MS);
    while (clients->busy_count > 0)
        end_connections(clients, END_SILENTLY, LAST_WORDS_MS);
    ARRAY_FOR_EACH (thread, &clients->threads)
        pthread_cond_signal(&(*thread)->woken);
    pthread_mutex_unlock(&clients->mutex);

    ARRAY_FOR_EACH (thread, &clients->threads) {
        pthread_join((*thread)->thread, NULL);
        free(*thread);
    }
    free(clients->threads.items);
    free(clients);
}
