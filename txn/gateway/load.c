/* A load's segments. Each is written to this module's disk, and its clusters start to pull it from
 * there while the next is parsed. Every so often the load waits for those on their way, and has the
 * coordinators log them. So it holds no file in memory, and few on a disk where they do not belong.
 */
#include <stdlib.h>

#include "base/log.h"
#include "txn/gateway/gateway.h"

#define SEGMENTS_PER_ROUND 64
/* Well within the time for which a store keeps a file that no entry names. */
#define ROUND_US (60 * SECOND_US)

/* One file, on its way to one cluster. */
struct shipment {
    struct load *load;
    struct completion completion;
    struct error error;
};

struct segment {
    struct file_name name;
    uint32_t fragment;
    struct bytes info;
};

/* A round of segments of one table. */
struct load {
    struct arena arena;
    const struct table_def *table;
    ARRAY(struct segment) segments;
    uint64_t started_us;

    /* The communication thread's. */
    uint32_t shipments_pending;
    const struct error *failure;
    struct completion *arrived;
};

void load_destroy(struct load *load) {
    if (!load)
        return;
    arena_release(&load->arena);
    free(load);
}

static bool belongs_in(const struct txn *txn, const struct segment *segment, uint32_t cluster) {
    return table_is_in_cluster(txn, txn->load->table->is_replicated, segment->fragment, cluster);
}

/* On the communication thread */

static void report_arrival(struct load *load) {
    if (load->shipments_pending > 0 || !load->arrived)
        return;
    if (load->failure)
        *load->arrived->err = *load->failure;
    complete(load->arrived, load->failure ? -1 : 0);
}

static void shipment_ended(struct completion *completion, int rc) {
    struct shipment *shipment = CONTAINER_OF(completion, struct shipment, completion);
    struct load *load = shipment->load;
    if (rc != 0)
        load->failure = &shipment->error;
    load->shipments_pending--;
    report_arrival(load);
}

static void start_shipping(void *argument, struct completion *completion) {
    struct txn *txn = argument;
    struct load *load = txn->load;
    struct segment *segment = &load->segments.items[load->segments.count - 1];
    char *name = segment->name.text;
    ARRAY_FOR_EACH (cluster, &txn->map->clusters) {
        if (!belongs_in(txn, segment, *cluster))
            continue;
        struct shipment *shipment = ARENA_NEW(&load->arena, struct shipment);
        shipment->load = load;
        shipment->completion = (struct completion){shipment_ended, &shipment->error};
        load->shipments_pending++;
        files_ship(txn->service->parts.files, &(struct name_list){.items = &name, .count = 1},
                   *cluster, &shipment->completion);
    }
    complete(completion, 0);
}

static void start_awaiting_arrival(void *argument, struct completion *completion) {
    struct txn *txn = argument;
    txn->load->arrived = completion;
    report_arrival(txn->load);
}

/* On a client's thread, with the load's mutex */

static int log_in_cluster(struct txn *txn, uint32_t cluster, struct error *err) {
    struct buffer *out = NULL;
    ARRAY_FOR_EACH (segment, &txn->load->segments) {
        if (!belongs_in(txn, segment, cluster))
            continue;
        if (!out) {
            out = txn_stage(txn, cluster, REQUEST_SEGMENTS, &txn->current);
            txn_write_table_use(txn, txn->load->table, out);
        }
        buffer_put(out, segment->info.data, segment->info.size);
    }
    return out ? txn_exchange(txn, err) : 0;
}

static int finish_round(struct txn *txn, struct error *err) {
    int rc = txn_call(txn, start_awaiting_arrival, err);
    for (uint32_t i = 0; i < txn->map->clusters.count && rc == 0; i++)
        rc = log_in_cluster(txn, txn->map->clusters.items[i], err);
    ARRAY_FOR_EACH (segment, &txn->load->segments) {
        struct error failure;
        if (!belongs_in(txn, segment, txn->service->cluster) &&
            disk_remove(txn->service->parts.disk, segment->name.text, &failure) != 0)
            log_line(LOG_WARNING, "could not remove a file that was shipped: %s", failure.message);
    }
    load_destroy(txn->load);
    txn->load = NULL;
    return rc;
}

static int add_to_round(struct txn *txn, const struct table_def *table,
                        const struct segment_info *info, struct error *err) {
    uint64_t now_us = io_now_us(txn->service->parts.io);
    if (txn->load && txn->load->table->store_id != table->store_id)
        PROPAGATE(finish_round(txn, err));
    if (!txn->load) {
        txn->load = NEW(struct load);
        txn->load->table = table_def_copy(table, &txn->load->arena);
        txn->load->started_us = now_us;
    }
    struct load *load = txn->load;
    struct buffer encoded = {0};
    segment_info_encode(&encoded, info);
    struct segment segment = {file_name_of(FILE_SEGMENT, info->file_id),
                              info->fragment,
                              {arena_copy(&load->arena, encoded.data, encoded.size), encoded.size}};
    int rc = buffer_check(&encoded, err);
    buffer_release(&encoded);
    PROPAGATE(rc);
    ARRAY_PUSH(&load->arena, &load->segments, segment);
    txn->may_start_over = false;
    PROPAGATE(txn_call(txn, start_shipping, err));
    if (load->segments.count < SEGMENTS_PER_ROUND && now_us - load->started_us < ROUND_US)
        return 0;
    return finish_round(txn, err);
}

int txn_add_segment(struct txn *txn, const struct table_def *table, const struct segment_info *info,
                    struct bytes file, struct error *err) {
    PROPAGATE(disk_write_unsynced(txn->service->parts.disk,
                                  file_name_of(FILE_SEGMENT, info->file_id).text, file, err));
    pthread_mutex_lock(&txn->load_mutex);
    int rc = add_to_round(txn, table, info, err);
    pthread_mutex_unlock(&txn->load_mutex);
    return rc;
}

int txn_finish_segments(struct txn *txn, struct error *err) {
    return txn->load ? finish_round(txn, err) : 0;
}
