#include "server/activity/activity.h"

#include <stdlib.h>

#include "admin/admin.h"
#include "base/clock.h"
#include "server/connection.h"

struct activity *activity_create(void) {
    struct activity *activity = NEW(struct activity);
    pthread_mutex_init(&activity->lock, NULL);
    return activity;
}

void activity_destroy(struct activity *activity) {
    for (uint32_t i = 0; activity && i < ACTIVITY_RECENT_COUNT; i++)
        free(activity->recent[i].work.items);
    free(activity);
}

struct activity_totals activity_totals(struct activity *activity) {
    pthread_mutex_lock(&activity->lock);
    struct activity_totals totals = activity->totals;
    pthread_mutex_unlock(&activity->lock);
    return totals;
}

uint64_t activity_bucket_us(uint32_t bucket) {
    return bucket == 0 ? 100 : 10 * activity_bucket_us(bucket - 1);
}

static void copy_text(char *to, size_t room, const char *text) {
    size_t size = strnlen(text, room - 1);
    while (size > 0 && (text[size] & 0xc0) == 0x80)
        size--;
    memcpy(to, text, size);
    to[size] = '\0';
}

static void describe_client(struct connection *connection) {
    struct query_record *query = &connection->activity.query;
    copy_text(query->application, sizeof query->application,
              setting(&connection->settings, SETTING_APPLICATION_NAME)->text);
}

void activity_join(struct connection *connection) {
    struct activity *activity = connection->parts->activity;
    struct activity_entry *entry = &connection->activity;
    entry->query.pid = connection->id;
    entry->query.role_id = (uint32_t)connection_role(connection)->number;
    entry->status = STATUS_IDLE;
    entry->connected_wall_us = clocks_now_us(connection->parts->admin->clocks);
    copy_text(entry->query.user, sizeof entry->query.user,
              setting(&connection->settings, SETTING_SESSION_AUTHORIZATION)->text);
    describe_client(connection);
    pthread_mutex_lock(&activity->lock);
    list_append(&activity->entries, &entry->link);
    activity->totals.connection_count++;
    pthread_mutex_unlock(&activity->lock);
}

void activity_leave(struct connection *connection) {
    struct activity *activity = connection->parts->activity;
    pthread_mutex_lock(&activity->lock);
    list_remove(&activity->entries, &connection->activity.link);
    activity->totals.connection_count--;
    pthread_mutex_unlock(&activity->lock);
}

void activity_begin(struct connection *connection, const char *text) {
    struct activity *activity = connection->parts->activity;
    struct activity_entry *entry = &connection->activity;
    struct query_record *query = &entry->query;
    uint64_t now_us = monotonic_us();
    int64_t wall_us = clocks_now_us(connection->parts->admin->clocks);
    entry->row_count = NO_ROW_COUNT;
    entry->has_scanned = false;

    pthread_mutex_lock(&activity->lock);
    activity->totals.running_count++;
    query->id = ++activity->started_count * CONFIG_MAX_MODULES + connection->parts->number;
    query->is_running = true;
    query->started_us = now_us;
    query->started_wall_us = wall_us;
    query->row_count = NO_ROW_COUNT;
    query->sqlstate[0] = '\0';
    copy_text(query->text, sizeof query->text, text);
    entry->transaction_wall_us = connection->transaction.state == TRANSACTION_NONE
                                     ? wall_us
                                     : connection->transaction.started_wall_us;
    pthread_mutex_unlock(&activity->lock);
    connection->context.write.query_options.query_id = query->id;
}

static void count_query(struct activity_totals *totals, const struct query_record *query) {
    totals->running_count--;
    totals->query_count++;
    totals->failure_count += query->sqlstate[0] != '\0';
    totals->duration_us += query->duration_us;
    for (uint32_t bucket = 0; bucket < ACTIVITY_BUCKET_COUNT; bucket++)
        totals->buckets[bucket] += query->duration_us <= activity_bucket_us(bucket);
}

static void remember(struct activity *activity, const struct connection *connection) {
    struct recent_query *recent =
        &activity->recent[activity->remembered_count++ % ACTIVITY_RECENT_COUNT];
    recent->query = connection->activity.query;
    recent->work.count = 0;
    if (connection->activity.has_scanned)
        ARRAY_FOR_EACH (work, &connection->last_work)
            ARRAY_PUSH(NULL, &recent->work, *work);
}

void activity_end(struct connection *connection, const struct error *failure) {
    struct activity *activity = connection->parts->activity;
    struct activity_entry *entry = &connection->activity;
    struct query_record *query = &entry->query;
    enum transaction_status status = transaction_status(&connection->transaction);
    if (!query->is_running && status == entry->status)
        return;
    uint64_t now_us = monotonic_us();

    pthread_mutex_lock(&activity->lock);
    entry->status = status;
    if (query->is_running) {
        query->is_running = false;
        query->duration_us = now_us - query->started_us;
        query->row_count = failure ? NO_ROW_COUNT : entry->row_count;
        copy_text(query->sqlstate, sizeof query->sqlstate, failure ? failure->sqlstate : "");
        describe_client(connection);
        count_query(&activity->totals, query);
        if (setting(&connection->settings, SETTING_REMEMBER_QUERIES)->number)
            remember(activity, connection);
    }
    pthread_mutex_unlock(&activity->lock);
}
