/* The dossiers in memory, and what time and events do to them. */
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "packet/depot/internal.h"

#define DISK_CHECK_US (INT64_C(5) * 1000000)

int depot_open(const struct packet_host *host, struct depot **out, struct error *err) {
    struct depot *depot = NEW(struct depot);
    depot->host = host;
    depot->vfs = io_vfs(host->io);
    depot->folder = arena_format(&depot->arena, "%s/packets",
                                 host->config->modules.items[host->module].disks.items[0]);
    depot->random.state = io_random(host->io);
    pthread_mutex_init(&depot->lock, NULL);
    if (depot_recover(depot, err) != 0) {
        depot_close(depot);
        return -1;
    }
    *out = depot;
    return 0;
}

void depot_close(struct depot *depot) {
    if (!depot)
        return;
    ARRAY_FOR_EACH (dossier, &depot->dossiers) {
        dossier_release(*dossier);
        free(*dossier);
    }
    free(depot->dossiers.items);
    pthread_mutex_destroy(&depot->lock);
    arena_release(&depot->arena);
    free(depot);
}

bool depot_may_retry(const struct error *err) {
    return sandbox_is_module_fault(err) || error_is(err, SQLSTATE_DISK_FULL) ||
           error_is(err, SQLSTATE_IO_ERROR) || error_is(err, SQLSTATE_UNAVAILABLE) ||
           error_is(err, SQLSTATE_CONNECTION_FAILURE);
}

void depot_interrupt(struct depot *depot) {
    depot->is_stopping = true;
}

struct dossier *depot_find(const struct depot *depot, uint64_t family) {
    ARRAY_FOR_EACH (dossier, &depot->dossiers)
        if ((*dossier)->family == family)
            return *dossier;
    return NULL;
}

void depot_install(struct depot *depot, struct dossier *draft) {
    struct dossier *dossier = depot_find(depot, draft->family);
    pthread_mutex_lock(&depot->lock);
    if (!dossier) {
        dossier = NEW(struct dossier);
        ARRAY_PUSH(NULL, &depot->dossiers, dossier);
    }
    dossier_release(dossier);
    *dossier = *draft;
    pthread_mutex_unlock(&depot->lock);
    *draft = (struct dossier){0};
}

void depot_postpone(struct depot *depot, struct dossier *dossier, const struct error *why) {
    if (!depot->is_stopping)
        log_line(LOG_WARNING, "packet %s must wait: %s", dossier->name, why->message);
    pthread_mutex_lock(&depot->lock);
    dossier->not_before_us = host_now_us(depot->host) + DEPOT_RETRY_US;
    pthread_mutex_unlock(&depot->lock);
}

/* It stops running even if the disk cannot be told. */
void depot_bury(struct depot *depot, struct dossier *dossier, const char *why, bool has_failed) {
    log_line(has_failed ? LOG_WARNING : LOG_INFO, "packet %s is a zombie: %s", dossier->name, why);
    struct dossier draft = dossier_copy(dossier);
    dossier_move(&draft, PACKET_ZOMBIE, true);
    draft.is_barred = has_failed;
    draft.awaits_call = false;
    draft.due_us = host_now_us(depot->host) + DEPOT_ZOMBIE_US;
    snprintf(draft.note, sizeof draft.note, "%s", why);
    depot_install(depot, &draft);
    draft = dossier_copy(dossier);
    struct error err;
    if (depot_commit(depot, &draft, &err) != 0)
        log_line(LOG_WARNING, "%s", err.message);
}

static bool listens(const struct dossier *dossier, enum sensor sensor) {
    return dossier_is_alive(dossier) && dossier->sensors & 1u << sensor;
}

static int64_t due_time(const struct dossier *dossier) {
    int64_t due_us = dossier->expiry_us;
    if (dossier->awaits_call)
        due_us = 0;
    else if (dossier->state == PACKET_WAITING)
        due_us = MIN(dossier->due_us, due_us);
    else if (dossier->state == PACKET_ZOMBIE && !dossier->is_gone)
        due_us = dossier->parcels.count > 0 ? MIN(dossier->due_us, due_us) : dossier->due_us;
    else if (dossier->is_gone && dossier->parcels.count == 0)
        due_us += DEPOT_ZOMBIE_US; /* In case the clock is set back. */
    return MAX(due_us, dossier->not_before_us);
}

struct depot_outlook depot_outlook(struct depot *depot) {
    struct depot_outlook outlook = {.due_us = DEPOT_NEVER};
    pthread_mutex_lock(&depot->lock);
    ARRAY_FOR_EACH (dossier, &depot->dossiers) {
        outlook.due_us = MIN(outlook.due_us, due_time(*dossier));
        outlook.sensors |= dossier_is_alive(*dossier) ? (*dossier)->sensors : 0;
        ARRAY_FOR_EACH (parcel, &(*dossier)->parcels)
            id_list_add(NULL, &outlook.destinations, parcel->to);
    }
    if (outlook.sensors & 1u << SENSOR_LOW_DISK)
        outlook.due_us = MIN(outlook.due_us, depot->disk_check_us);
    pthread_mutex_unlock(&depot->lock);
    return outlook;
}

void depot_list(struct depot *depot, depot_visitor *visit, void *context) {
    pthread_mutex_lock(&depot->lock);
    ARRAY_FOR_EACH (dossier, &depot->dossiers) {
        if (!(*dossier)->is_gone)
            visit(context, *dossier, NULL);
        ARRAY_FOR_EACH (parcel, &(*dossier)->parcels)
            if (parcel->image != 0)
                visit(context, *dossier, parcel);
    }
    pthread_mutex_unlock(&depot->lock);
}

int depot_fetch(struct depot *depot, uint64_t family, struct buffer *out, struct error *err) {
    const struct dossier *dossier = depot_find(depot, family);
    if (dossier && dossier->image != 0)
        return depot_read_image(depot, dossier->image, out, err);
    return FAIL(err, SQLSTATE_UNDEFINED_OBJECT, "module %s has no copy of packet " PACKET_ID,
                host_module_name(depot->host, depot->host->module), family);
}

/* Its arrival is always a packet's first call. */
static bool can_be_woken(const struct depot *depot, const struct dossier *dossier,
                         enum sensor sensor) {
    return listens(dossier, sensor) && !dossier->awaits_call &&
           host_now_us(depot->host) < dossier->expiry_us;
}

/* A call may add dossiers, which are not told of what came before them. */
void depot_sense(struct depot *depot, enum sensor sensor, const char *subject) {
    struct occasion occasion = {.event = sensor_names[sensor], .subject = subject};
    for (uint32_t i = 0, count = depot->dossiers.count; i < count; i++)
        if (can_be_woken(depot, depot->dossiers.items[i], sensor))
            depot_call(depot, depot->dossiers.items[i], &occasion);
}

/* Each packet is told once for each time that space gets low. */
static void check_disk(struct depot *depot, int64_t now_us) {
    pthread_mutex_lock(&depot->lock);
    depot->disk_check_us = now_us + DISK_CHECK_US;
    pthread_mutex_unlock(&depot->lock);
    struct occasion occasion = {.event = sensor_names[SENSOR_LOW_DISK],
                                .subject = depot->host->find_low_disk(depot->host->context)};
    for (uint32_t i = 0; i < depot->dossiers.count; i++) {
        struct dossier *dossier = depot->dossiers.items[i];
        bool knew = dossier->knows_of_low_disk;
        dossier->knows_of_low_disk =
            occasion.subject && can_be_woken(depot, dossier, SENSOR_LOW_DISK);
        if (dossier->knows_of_low_disk && !knew)
            depot_call(depot, dossier, &occasion);
    }
}

static int forget(struct depot *depot, struct dossier **slot, struct error *err) {
    struct dossier *dossier = *slot;
    PROPAGATE(depot_remove_dossier(depot, dossier->family, err));
    pthread_mutex_lock(&depot->lock);
    *slot = depot->dossiers.items[--depot->dossiers.count];
    pthread_mutex_unlock(&depot->lock);
    dossier_release(dossier);
    free(dossier);
    return 0;
}

/* Parcels go when the family's lifetime is over, and a zombie when its own time has come. */
static int collect(struct depot *depot, struct dossier **slot, int64_t now_us, struct error *err) {
    if ((*slot)->is_gone && (*slot)->parcels.count == 0)
        return forget(depot, slot, err);
    struct dossier draft = dossier_copy(*slot);
    if (now_us >= draft.expiry_us)
        draft.parcels.count = 0;
    if (now_us >= draft.due_us) {
        draft.is_gone = true;
        draft.image = 0;
    }
    return depot_commit(depot, &draft, err);
}

void depot_tick(struct depot *depot) {
    int64_t now_us = host_now_us(depot->host);
    struct dossier **first = NULL;
    bool watches_disk = false;
    ARRAY_FOR_EACH (dossier, &depot->dossiers) {
        watches_disk |= listens(*dossier, SENSOR_LOW_DISK);
        if (due_time(*dossier) <= now_us && (!first || due_time(*dossier) < due_time(*first)))
            first = dossier;
    }
    struct error err;
    if (watches_disk && depot->disk_check_us <= now_us)
        check_disk(depot, now_us);
    else if (!first)
        return;
    else if (dossier_is_alive(*first) && now_us >= (*first)->expiry_us)
        depot_bury(depot, *first, "its lifetime is over", false);
    else if (dossier_is_alive(*first))
        depot_call(
            depot, *first,
            &(struct occasion){.event = (*first)->awaits_call ? EVENT_ARRIVAL : EVENT_SCHEDULE});
    else if (collect(depot, first, now_us, &err) != 0)
        depot_postpone(depot, *first, &err);
}
