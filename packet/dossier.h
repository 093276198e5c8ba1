/* packet/dossier.h: what a module knows of one family: the state of its copy, the copies that it
 * has yet to deliver, and those that it has had. A dossier outlives the copy until the family's
 * lifetime is over, so that nothing late or recalled comes back. */
#pragma once

#include "packet/packet.h"

#define DOSSIER_FORMAT 1

/* Part of the stored format. */
enum packet_state {
    PACKET_PASSIVE, /* In transit. */
    PACKET_ACTIVE,  /* Running. Never stored. */
    PACKET_WAITING, /* For its own schedule. */
    PACKET_ASLEEP,  /* Until an outside event. */
    PACKET_ZOMBIE,
    PACKET_STATE_COUNT,
};

extern const char *const packet_state_names[];

bool packet_may_move(enum packet_state from, enum packet_state to, bool is_fault);

/* A passive copy, or news of a recall. There is at most one for each destination. */
struct packet_parcel {
    uint32_t to;
    uint64_t number; /* Random. */
    uint64_t image;  /* 0 for a recall. */
    uint64_t id, version, size;
    uint64_t last_try; /* Not stored. */
};

/* The last parcel from a module, which sends the next only when it is done with this one. */
struct receipt {
    uint32_t from;
    uint64_t number;
};

struct dossier {
    uint64_t family, id, version;
    char name[PACKET_NAME_SIZE];
    uint32_t hops, sensors;
    uint64_t image, size; /* The number in its file's name, or 0 if there is none. */
    enum packet_state state;
    bool awaits_call; /* It has arrived, and its first call has not ended. */
    bool is_barred;   /* The family has failed here or was recalled, and may not come again. */
    bool is_gone;     /* The copy has left or was collected. */
    int64_t due_us;   /* When a waiting one is called, or a zombie collected. */
    int64_t expiry_us;
    char note[256]; /* Why it is a zombie, or why a module refused it. */
    ARRAY(struct packet_parcel) parcels;
    ARRAY(struct receipt) receipts;

    /* Not stored. */
    int64_t not_before_us;
    bool knows_of_low_disk;
};

struct dossier dossier_copy(const struct dossier *dossier);
void dossier_release(struct dossier *dossier);

/* Asserts that the move is allowed. */
void dossier_move(struct dossier *dossier, enum packet_state to, bool is_fault);

static inline bool dossier_is_alive(const struct dossier *dossier) {
    return dossier->state != PACKET_PASSIVE && dossier->state != PACKET_ZOMBIE;
}

struct packet_parcel *dossier_find_parcel(const struct dossier *dossier, uint32_t to);
/* Replaces any for the same destination. */
void dossier_add_parcel(struct dossier *dossier, struct packet_parcel parcel);
bool dossier_has_receipt(const struct dossier *dossier, struct receipt receipt);
void dossier_add_receipt(struct dossier *dossier, struct receipt receipt);
bool dossier_uses_image(const struct dossier *dossier, uint64_t image);

void dossier_encode(struct buffer *out, const struct dossier *dossier);
/* The caller releases *out either way. */
MUST_CHECK int dossier_decode(struct bytes bytes, struct dossier *out, struct error *err);
