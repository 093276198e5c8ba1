#include "txn/coordinator/lock_table.h"

#include "tests/support/unit.h"

#define OWNERS 4

struct fixture {
    struct lock_table table;
    struct lock_owner owners[OWNERS]; /* Oldest first. */
};

static const struct lock_name name = {.kind = LOCK_ON_TABLE, .object = 7};

static void ignore(struct lock_owner *owner UNUSED) {
}

static void set_up(struct fixture *fixture) {
    *fixture = (struct fixture){.table.granted = ignore};
    for (uint32_t i = 0; i < OWNERS; i++)
        fixture->owners[i] = (struct lock_owner){.txn_id = i + 1, .connection = i + 1};
}

static void tear_down(struct fixture *fixture) {
    for (uint32_t i = 0; i < OWNERS; i++)
        lock_release_all(&fixture->table, &fixture->owners[i]);
    ck_assert_uint_eq(fixture->table.locks.count, 0);
    hash_table_release(&fixture->table.locks);
}

static bool acquire(struct fixture *fixture, uint32_t owner, enum lock_mode mode) {
    return lock_acquire(&fixture->table, &fixture->owners[owner], &name, mode, true) != NULL;
}

TEST(modes_are_compatible_as_in_the_textbook) {
    static const char *const compatible[LOCK_MODE_COUNT] = {"yyyyn", "yynnn", "ynynn", "ynnnn",
                                                            "nnnnn"};
    for (uint32_t held = 0; held < LOCK_MODE_COUNT; held++) {
        for (uint32_t wanted = 0; wanted < LOCK_MODE_COUNT; wanted++) {
            struct fixture fixture;
            set_up(&fixture);
            ck_assert(acquire(&fixture, 0, held));
            ck_assert_int_eq(acquire(&fixture, 1, wanted), compatible[held][wanted] == 'y');
            tear_down(&fixture);
        }
    }
}

TEST(waiters_are_granted_oldest_first_whenever_they_came) {
    struct fixture fixture;
    set_up(&fixture);
    ck_assert(acquire(&fixture, 3, LOCK_EXCLUSIVE));
    ck_assert(!acquire(&fixture, 2, LOCK_EXCLUSIVE));
    ck_assert(!acquire(&fixture, 0, LOCK_EXCLUSIVE));
    ck_assert(!acquire(&fixture, 1, LOCK_EXCLUSIVE));
    for (uint32_t next = 0; next < 3; next++) {
        lock_release_all(&fixture.table, &fixture.owners[(next + 3) % OWNERS]);
        for (uint32_t i = next; i < 3; i++)
            ck_assert_int_eq(fixture.owners[i].waiting == NULL, i == next);
    }
    tear_down(&fixture);
}

TEST(a_younger_reader_does_not_pass_a_waiting_writer_but_an_upgrade_does) {
    struct fixture fixture;
    set_up(&fixture);
    ck_assert(acquire(&fixture, 3, LOCK_SHARED));
    ck_assert(!acquire(&fixture, 0, LOCK_EXCLUSIVE));
    ck_assert(!acquire(&fixture, 1, LOCK_SHARED));
    ck_assert(acquire(&fixture, 3, LOCK_INTENT_EXCLUSIVE));
    lock_release_mode(&fixture.table, &fixture.owners[3], &name, LOCK_INTENT_EXCLUSIVE);
    ck_assert_ptr_nonnull(fixture.owners[1].waiting);
    lock_stop_waiting(&fixture.table, &fixture.owners[0]);
    ck_assert_ptr_null(fixture.owners[1].waiting);
    tear_down(&fixture);
}

TEST(a_connection_never_waits_for_itself) {
    struct fixture fixture;
    set_up(&fixture);
    fixture.owners[2].connection = fixture.owners[0].connection;
    ck_assert(acquire(&fixture, 0, LOCK_EXCLUSIVE));
    ck_assert(!acquire(&fixture, 1, LOCK_EXCLUSIVE));
    ck_assert(acquire(&fixture, 2, LOCK_EXCLUSIVE));
    tear_down(&fixture);
}
