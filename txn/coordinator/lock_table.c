#include "txn/coordinator/lock_table.h"

#include <stdlib.h>

#include "base/config.h"
#include "base/hash.h"

enum {
    IS = 1 << LOCK_INTENT_SHARED,
    IX = 1 << LOCK_INTENT_EXCLUSIVE,
    S = 1 << LOCK_SHARED,
    SIX = 1 << LOCK_SHARED_INTENT_EXCLUSIVE,
    X = 1 << LOCK_EXCLUSIVE,
};

static const uint8_t conflicts_of[LOCK_MODE_COUNT] = {
    [LOCK_INTENT_SHARED] = X,
    [LOCK_INTENT_EXCLUSIVE] = S | SIX | X,
    [LOCK_SHARED] = IX | SIX | X,
    [LOCK_SHARED_INTENT_EXCLUSIVE] = IX | S | SIX | X,
    [LOCK_EXCLUSIVE] = IS | IX | S | SIX | X,
};

void lock_name_encode(struct buffer *out, const struct lock_name *name) {
    buffer_varint(out, name->kind);
    buffer_varint(out, name->object);
    buffer_varint(out, name->fragment);
    buffer_bytes(out, name->key.data, name->key.size);
}

struct lock_name lock_name_decode(struct reader *in) {
    struct lock_name name;
    name.kind = reader_below(in, LOCK_KIND_COUNT);
    name.object = reader_varint(in);
    name.fragment = reader_below(in, CONFIG_MAX_FRAGMENTS);
    name.key = reader_bytes(in);
    return name;
}

enum lock_mode claim_mode(const struct claim *claim) {
    if (claim->modes & X)
        return LOCK_EXCLUSIVE;
    if (claim->modes & SIX || (claim->modes & (S | IX)) == (S | IX))
        return LOCK_SHARED_INTENT_EXCLUSIVE;
    if (claim->modes & S)
        return LOCK_SHARED;
    return claim->modes & IX ? LOCK_INTENT_EXCLUSIVE : LOCK_INTENT_SHARED;
}

static uint64_t name_hash(const struct lock_name *name) {
    uint64_t hash = hash_mix(name->object * LOCK_KIND_COUNT + name->kind) + name->fragment;
    return name->key.size > 0 ? hash ^ hash_memory(name->key.data, name->key.size) : hash;
}

static bool names_equal(const struct lock_name *a, const struct lock_name *b) {
    return a->kind == b->kind && a->object == b->object && a->fragment == b->fragment &&
           a->key.size == b->key.size &&
           (a->key.size == 0 || memcmp(a->key.data, b->key.data, a->key.size) == 0);
}

static struct lock *find_or_add_lock(struct lock_table *table, const struct lock_name *name) {
    uint64_t hash = name_hash(name);
    HASH_TABLE_FOR_MATCHES (lock, &table->locks, hash, struct lock, by_name)
        if (names_equal(&lock->name, name))
            return lock;
    struct lock *lock = memory_new(1, sizeof *lock + name->key.size);
    lock->name = *name;
    lock->name.key.data = lock->key;
    if (name->key.size > 0)
        memcpy(lock->key, name->key.data, name->key.size);
    hash_table_insert(&table->locks, &lock->by_name, hash);
    return lock;
}

static struct claim *held_by(const struct lock *lock, const struct lock_owner *owner) {
    LIST_FOR_EACH (holder, &lock->holders, struct claim, by_lock)
        if (holder->owner == owner)
            return holder;
    return NULL;
}

static bool connection_holds(const struct lock *lock, const struct lock_owner *owner) {
    LIST_FOR_EACH (holder, &lock->holders, struct claim, by_lock)
        if (holder->owner->connection == owner->connection)
            return true;
    return false;
}

static bool blocks(const struct claim *other, const struct claim *wanted) {
    return other->owner->connection != wanted->owner->connection &&
           other->modes & conflicts_of[claim_mode(wanted)];
}

/* position is the waiter that wanted stands just before, or itself, or NULL if it is last. */
static bool is_grantable(const struct claim *wanted, const struct link *position) {
    LIST_FOR_EACH (holder, &wanted->lock->holders, struct claim, by_lock)
        if (blocks(holder, wanted))
            return false;
    if (wanted->is_upgrade)
        return true;
    for (struct link *link = wanted->lock->waiters.first; link && link != position;
         link = link->next)
        if (blocks(CONTAINER_OF(link, struct claim, by_lock), wanted))
            return false;
    return true;
}

static struct link *place_in_queue(const struct claim *wanted) {
    LIST_FOR_EACH (waiter, &wanted->lock->waiters, struct claim, by_lock)
        if (!waiter->is_upgrade &&
            (wanted->is_upgrade || wanted->owner->txn_id < waiter->owner->txn_id))
            return &waiter->by_lock;
    return NULL;
}

static struct claim *grant(const struct claim *wanted) {
    struct claim *claim = wanted->is_upgrade ? held_by(wanted->lock, wanted->owner) : NULL;
    if (!claim) {
        claim = NEW(struct claim);
        claim->lock = wanted->lock;
        claim->owner = wanted->owner;
        list_append(&claim->lock->holders, &claim->by_lock);
        list_append(&claim->owner->claims, &claim->by_owner);
        claim->owner->claim_count++;
    }
    claim->modes |= wanted->modes;
    return claim;
}

struct claim *lock_acquire(struct lock_table *table, struct lock_owner *owner,
                           const struct lock_name *name, enum lock_mode mode, bool waits) {
    ASSERT(!owner->waiting);
    struct lock *lock = find_or_add_lock(table, name);
    struct claim wanted = {.lock = lock,
                           .owner = owner,
                           .modes = (uint8_t)(1 << mode),
                           .is_upgrade = connection_holds(lock, owner)};
    struct link *position = place_in_queue(&wanted);
    if (is_grantable(&wanted, position))
        return grant(&wanted);
    if (waits) {
        owner->waiting = memory_copy(&wanted, sizeof wanted);
        list_insert(&lock->waiters, position, &owner->waiting->by_lock);
    }
    return NULL;
}

static void dequeue(struct claim *waiter) {
    waiter->owner->waiting = NULL;
    list_remove(&waiter->lock->waiters, &waiter->by_lock);
    free(waiter);
}

/* After a holder or a waiter has left. */
static void reconsider(struct lock_table *table, struct lock *lock) {
    LIST_FOR_EACH (waiter, &lock->waiters, struct claim, by_lock) {
        if (!is_grantable(waiter, &waiter->by_lock))
            continue;
        struct lock_owner *owner = grant(waiter)->owner;
        dequeue(waiter);
        table->granted(owner);
    }
    if (list_is_empty(&lock->holders)) {
        hash_table_remove(&table->locks, &lock->by_name);
        free(lock);
    }
}

void lock_stop_waiting(struct lock_table *table, struct lock_owner *owner) {
    if (!owner->waiting)
        return;
    struct lock *lock = owner->waiting->lock;
    dequeue(owner->waiting);
    reconsider(table, lock);
}

static void release(struct lock_table *table, struct claim *claim, uint8_t modes) {
    struct lock *lock = claim->lock;
    claim->modes &= (uint8_t)~modes;
    if (claim->modes == 0) {
        list_remove(&lock->holders, &claim->by_lock);
        list_remove(&claim->owner->claims, &claim->by_owner);
        claim->owner->claim_count--;
        free(claim);
    }
    reconsider(table, lock);
}

void lock_release_mode(struct lock_table *table, struct lock_owner *owner,
                       const struct lock_name *name, enum lock_mode mode) {
    LIST_FOR_EACH (claim, &owner->claims, struct claim, by_owner)
        if (names_equal(&claim->lock->name, name))
            release(table, claim, (uint8_t)(1 << mode));
}

void lock_release_keys(struct lock_table *table, struct lock_owner *owner, uint64_t table_id) {
    LIST_FOR_EACH (claim, &owner->claims, struct claim, by_owner)
        if (claim->lock->name.kind == LOCK_ON_KEY && claim->lock->name.object == table_id)
            release(table, claim, claim->modes);
}

void lock_release_all(struct lock_table *table, struct lock_owner *owner) {
    lock_stop_waiting(table, owner);
    LIST_FOR_EACH (claim, &owner->claims, struct claim, by_owner)
        release(table, claim, claim->modes);
}

void lock_blockers(const struct lock_owner *owner, bool with_waiters, struct owner_list *out) {
    const struct claim *wanted = owner->waiting;
    LIST_FOR_EACH (holder, &wanted->lock->holders, struct claim, by_lock)
        if (blocks(holder, wanted))
            ARRAY_PUSH(NULL, out, holder->owner);
    if (!with_waiters || wanted->is_upgrade)
        return;
    LIST_FOR_EACH (waiter, &wanted->lock->waiters, struct claim, by_lock) {
        if (waiter == wanted)
            break;
        if (blocks(waiter, wanted))
            ARRAY_PUSH(NULL, out, waiter->owner);
    }
}
