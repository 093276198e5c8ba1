#include "packet/dossier.h"

#include <stdlib.h>

#include "base/config.h"

#define MAGIC "OMPD"

const char *const packet_state_names[] = {"passive", "active", "waiting", "asleep", "zombie"};

bool packet_may_move(enum packet_state from, enum packet_state to, bool is_fault) {
    if (from == PACKET_ACTIVE)
        return to != PACKET_ACTIVE;
    if (from == PACKET_WAITING || from == PACKET_ASLEEP)
        return to == PACKET_ACTIVE || (to == PACKET_ZOMBIE && is_fault);
    return from == PACKET_PASSIVE && to == PACKET_ASLEEP;
}

void dossier_move(struct dossier *dossier, enum packet_state to, bool is_fault) {
    ASSERT(packet_may_move(dossier->state, to, is_fault));
    dossier->state = to;
}

struct dossier dossier_copy(const struct dossier *dossier) {
    struct dossier copy = *dossier;
    memset(&copy.parcels, 0, sizeof copy.parcels);
    memset(&copy.receipts, 0, sizeof copy.receipts);
    ARRAY_FOR_EACH (parcel, &dossier->parcels)
        ARRAY_PUSH(NULL, &copy.parcels, *parcel);
    ARRAY_FOR_EACH (receipt, &dossier->receipts)
        ARRAY_PUSH(NULL, &copy.receipts, *receipt);
    return copy;
}

void dossier_release(struct dossier *dossier) {
    free(dossier->parcels.items);
    free(dossier->receipts.items);
    *dossier = (struct dossier){0};
}

struct packet_parcel *dossier_find_parcel(const struct dossier *dossier, uint32_t to) {
    ARRAY_FOR_EACH (parcel, &dossier->parcels)
        if (parcel->to == to)
            return parcel;
    return NULL;
}

void dossier_add_parcel(struct dossier *dossier, struct packet_parcel parcel) {
    struct packet_parcel *earlier = dossier_find_parcel(dossier, parcel.to);
    if (earlier)
        *earlier = parcel;
    else
        ARRAY_PUSH(NULL, &dossier->parcels, parcel);
}

static struct receipt *find_receipt(const struct dossier *dossier, uint32_t from) {
    ARRAY_FOR_EACH (receipt, &dossier->receipts)
        if (receipt->from == from)
            return receipt;
    return NULL;
}

bool dossier_has_receipt(const struct dossier *dossier, struct receipt receipt) {
    const struct receipt *last = find_receipt(dossier, receipt.from);
    return last && last->number == receipt.number;
}

void dossier_add_receipt(struct dossier *dossier, struct receipt receipt) {
    struct receipt *last = find_receipt(dossier, receipt.from);
    if (last)
        *last = receipt;
    else
        ARRAY_PUSH(NULL, &dossier->receipts, receipt);
}

bool dossier_uses_image(const struct dossier *dossier, uint64_t image) {
    ARRAY_FOR_EACH (parcel, &dossier->parcels)
        if (parcel->image == image)
            return true;
    return dossier->image == image;
}

void dossier_encode(struct buffer *out, const struct dossier *dossier) {
    size_t start = out->size;
    envelope_begin(out, MAGIC, DOSSIER_FORMAT);
    buffer_u64(out, dossier->family);
    buffer_u64(out, dossier->id);
    buffer_varint(out, dossier->version);
    buffer_string(out, dossier->name);
    buffer_u32(out, dossier->hops);
    buffer_u32(out, dossier->sensors);
    buffer_u64(out, dossier->image);
    buffer_varint(out, dossier->size);
    buffer_varint(out, dossier->state);
    buffer_varint(out, dossier->awaits_call);
    buffer_varint(out, dossier->is_barred);
    buffer_varint(out, dossier->is_gone);
    buffer_u64(out, (uint64_t)dossier->due_us);
    buffer_u64(out, (uint64_t)dossier->expiry_us);
    buffer_string(out, dossier->note);
    buffer_varint(out, dossier->parcels.count);
    ARRAY_FOR_EACH (parcel, &dossier->parcels) {
        buffer_varint(out, parcel->to);
        buffer_u64(out, parcel->number);
        buffer_u64(out, parcel->image);
        buffer_u64(out, parcel->id);
        buffer_varint(out, parcel->version);
        buffer_varint(out, parcel->size);
    }
    buffer_varint(out, dossier->receipts.count);
    ARRAY_FOR_EACH (receipt, &dossier->receipts) {
        buffer_varint(out, receipt->from);
        buffer_u64(out, receipt->number);
    }
    envelope_end(out, start);
}

static void decode_mail(struct reader *in, struct dossier *out) {
    for (uint32_t left = reader_count(in); left > 0 && !in->failed; left--) {
        struct packet_parcel parcel = {.to = reader_below(in, CONFIG_MAX_MODULES)};
        parcel.number = reader_u64(in);
        parcel.image = reader_u64(in);
        parcel.id = reader_u64(in);
        parcel.version = reader_varint(in);
        parcel.size = reader_varint(in);
        dossier_add_parcel(out, parcel);
    }
    for (uint32_t left = reader_count(in); left > 0 && !in->failed; left--) {
        uint32_t from = reader_below(in, CONFIG_MAX_MODULES);
        dossier_add_receipt(out, (struct receipt){from, reader_u64(in)});
    }
}

int dossier_decode(struct bytes bytes, struct dossier *out, struct error *err) {
    struct bytes body;
    *out = (struct dossier){0};
    PROPAGATE(envelope_open(bytes, MAGIC, DOSSIER_FORMAT, "packet dossier", &body, err));
    struct reader in = reader_of(body);
    out->family = reader_u64(&in);
    out->id = reader_u64(&in);
    out->version = reader_varint(&in);
    reader_text(&in, out->name, sizeof out->name);
    out->hops = reader_u32(&in);
    out->sensors = reader_u32(&in);
    out->image = reader_u64(&in);
    out->size = reader_varint(&in);
    out->state = reader_below(&in, PACKET_STATE_COUNT);
    out->awaits_call = reader_below(&in, 2);
    out->is_barred = reader_below(&in, 2);
    out->is_gone = reader_below(&in, 2);
    out->due_us = (int64_t)reader_u64(&in);
    out->expiry_us = (int64_t)reader_u64(&in);
    reader_text(&in, out->note, sizeof out->note);
    decode_mail(&in, out);
    if (!reader_done(&in) || out->state == PACKET_ACTIVE)
        return FAIL(err, SQLSTATE_DATA_CORRUPTED, "the packet dossier is malformed");
    return 0;
}
