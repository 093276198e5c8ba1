/* txn/coordinator/lock_table.h: who holds and who awaits each lock. It does no I/O.
 *
 * Waiters queue by the age of their transactions, behind holders that want a stronger mode. One is
 * granted once it conflicts with no holder and with no waiter ahead of it. */
#pragma once

#include "base/hash_table.h"
#include "txn/txn.h"

/* Stored in votes, so new kinds go at the end. */
enum lock_kind {
    LOCK_ON_TABLE,
    LOCK_ON_KEY,
    LOCK_ON_NAME,
    LOCK_ON_ADVISORY, /* fragment tells a key given as two integers from one given whole. */
    LOCK_ON_MAP,      /* See moves.c. */
    LOCK_KIND_COUNT,
};

struct lock_name {
    enum lock_kind kind;
    uint64_t object;
    uint32_t fragment;
    struct bytes key;
};

void lock_name_encode(struct buffer *out, const struct lock_name *name);
/* Borrows the reader's bytes. */
struct lock_name lock_name_decode(struct reader *in);

struct lock {
    struct hash_link by_name;
    struct lock_name name;
    struct list holders, waiters;
    uint8_t key[];
};

/* Embedded in its transaction. */
struct lock_owner {
    uint64_t txn_id;
    uint64_t connection; /* Owners with the same one never conflict. */
    struct list claims;  /* Those that are granted. */
    uint32_t claim_count;
    struct claim *waiting;
};

struct claim {
    struct lock *lock;
    struct lock_owner *owner;
    uint8_t modes; /* A bit for each lock_mode. */
    bool is_upgrade;
    uint32_t keys_locked; /* Of a table: the caller's count, for escalation. */
    struct link by_lock, by_owner;
};

/* Empty once every owner has released all. */
struct lock_table {
    struct hash_table locks;
    /* The owner's wait has ended. It must not call the lock table. */
    void (*granted)(struct lock_owner *owner);
};

/* Returns the owner's claim if the mode is granted. Otherwise returns NULL, and queues the owner if
 * it waits; it must not be waiting already. */
struct claim *lock_acquire(struct lock_table *table, struct lock_owner *owner,
                           const struct lock_name *name, enum lock_mode mode, bool waits);
/* The next four do nothing if there is nothing to give up. */
void lock_stop_waiting(struct lock_table *table, struct lock_owner *owner);
void lock_release_mode(struct lock_table *table, struct lock_owner *owner,
                       const struct lock_name *name, enum lock_mode mode);
void lock_release_keys(struct lock_table *table, struct lock_owner *owner, uint64_t table_id);
void lock_release_all(struct lock_table *table, struct lock_owner *owner);

static inline bool claim_has(const struct claim *claim, enum lock_mode mode) {
    return claim->modes >> mode & 1;
}

/* The weakest mode that allows all that the claim does. */
enum lock_mode claim_mode(const struct claim *claim);

struct owner_list {
    ARRAY_FIELDS(struct lock_owner *);
};

/* Adds to a list on the heap those whom the owner waits for: conflicting holders, then, if asked,
 * conflicting waiters ahead of it. */
void lock_blockers(const struct lock_owner *owner, bool with_waiters, struct owner_list *out);
