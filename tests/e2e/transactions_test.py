"""Transactions of several connections, through different modules, and across failures."""

import io
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg2

from harness import System, SystemTest, connect, execute, omega, query, wait_until

ROWS = 16  # Enough to reach every cluster.


def code_of(connection, sql):
    try:
        execute(connection, sql)
    except psycopg2.Error as error:
        return error.pgcode
    return None


class TransactionTest(SystemTest):
    def setUp(self):
        self.create_table("t", "id int PRIMARY KEY, n int")
        self.system.query(f"INSERT INTO t SELECT i, 0 FROM generate_series(1, {ROWS}) AS i")
        self.background = self.enterContext(ThreadPoolExecutor())

    def connect(self, **wanted):
        return self.enterContext(closing(connect(self.system.modules(**wanted)[0].url)))

    def key_in(self, cluster):
        with closing(connect(self.system.url)) as connection:
            for key in range(1, ROWS + 1):
                execute(connection, f"BEGIN; SELECT * FROM t WHERE id = {key} FOR UPDATE")
                held = execute(connection, "SELECT cluster FROM omega.locks WHERE kind = 'key'")
                execute(connection, "COMMIT")
                if held == [(cluster,)]:
                    return key
        raise AssertionError(f"no key is in cluster {cluster}")

    def start_waiting(self, connection, sql, run=execute):
        """Returns the statement's future, once it waits for a lock."""
        waiters = "SELECT count(*) FROM omega.transactions WHERE state = 'waiting'"
        before = self.system.query(waiters)
        future = self.background.submit(run, connection, sql)
        wait_until(lambda: future.done() or self.system.query(waiters) > before, "it waits")
        self.assertFalse(future.done())
        return future

    def total(self):
        return self.system.query("SELECT sum(n) FROM t")[0][0]


class Locks(TransactionTest):
    def setUp(self):
        super().setUp()
        self.one = self.connect(cluster=0, role="follower")
        self.other = self.connect(cluster=1, role="coordinator")

    def test_a_wide_update_waits_then_works_on_the_new_rows_and_returns_each_once(self):
        execute(self.one, "BEGIN; UPDATE t SET n = 5 WHERE id = 3; DELETE FROM t WHERE id = 4")
        update = self.start_waiting(self.other, "UPDATE t SET n = n + 1 RETURNING id, n")
        execute(self.one, "COMMIT")
        self.assertEqual(sorted(update.result()),
                         [(key, 6 if key == 3 else 1) for key in range(1, ROWS + 1) if key != 4])

    def test_a_deadlock_across_clusters_fails_the_younger(self):
        near, far = self.key_in(0), self.key_in(1)
        execute(self.one, f"BEGIN; UPDATE t SET n = 1 WHERE id = {near}")
        execute(self.other, f"SELECT count(*) FROM t; BEGIN; UPDATE t SET n = 7 WHERE id = {far}")
        older = self.start_waiting(self.one, f"UPDATE t SET n = 1 WHERE id = {far}")
        self.assertEqual(code_of(self.other, f"UPDATE t SET n = 7 WHERE id = {near}"), "40P01")
        older.result()
        execute(self.one, "COMMIT")
        self.assertEqual(self.total(), 2)

    def test_shared_locks_admit_each_other_but_no_writer(self):
        execute(self.one, "BEGIN; SELECT * FROM t WHERE id <= 2 FOR SHARE")
        self.assertIsNone(code_of(self.other, "SELECT * FROM t WHERE id = 1 FOR SHARE NOWAIT"))
        self.assertEqual(code_of(self.other, "SELECT * FROM t FOR UPDATE NOWAIT"), "55P03")
        execute(self.other, "SET statement_timeout = 50")
        self.assertEqual(code_of(self.other, "DELETE FROM t WHERE id = 2"), "57014")
        execute(self.other, "RESET statement_timeout; SET lock_timeout = 50")
        self.assertEqual(code_of(self.other, "TRUNCATE t"), "55P03")
        self.assertIsNone(code_of(self.other, "DELETE FROM t WHERE id > 2"))

    def test_an_insert_waits_to_learn_whether_its_key_is_free(self):
        for end, code in (("ROLLBACK", None), ("COMMIT", "23505")):
            self.system.query("DELETE FROM t WHERE id = 100")
            execute(self.one, "BEGIN; INSERT INTO t VALUES (100, 1)")
            insert = self.start_waiting(self.other, "INSERT INTO t VALUES (100, 2)", code_of)
            execute(self.one, end)
            self.assertEqual(insert.result(), code)

    def test_a_serializable_read_of_a_key_waits_for_a_load_that_may_hold_it(self):
        execute(self.one, "BEGIN")
        rows = "".join(f"{key}\t1\n" for key in range(100, 20000))
        self.one.cursor().copy_expert("COPY t FROM STDIN", io.StringIO(rows))
        execute(self.other, "BEGIN ISOLATION LEVEL SERIALIZABLE")
        read = self.start_waiting(self.other, "SELECT n FROM t WHERE id = 777")
        execute(self.one, "COMMIT")
        self.assertEqual(read.result(), [(1,)])

    def test_advisory_locks_last_as_long_as_they_should(self):
        attempt = "SELECT pg_try_advisory_xact_lock(7), pg_try_advisory_xact_lock(7, 8)"
        execute(self.one, "BEGIN; SELECT pg_advisory_lock(7), pg_advisory_xact_lock_shared(7, 8)")
        self.assertEqual(execute(self.other, attempt), [(False, False)])
        execute(self.one, "ROLLBACK")
        wait_until(lambda: execute(self.other, attempt) == [(False, True)], "one lock is free")
        waiter = self.start_waiting(self.other, "SELECT pg_advisory_lock_shared(7)")
        self.one.close()
        waiter.result()
        self.assertEqual(execute(self.other, "SELECT pg_advisory_unlock(7),"
                                             " pg_advisory_unlock_shared(7)"), [(False, True)])

    def test_a_cancelled_wait_frees_the_transactions_locks(self):
        execute(self.one, "BEGIN; UPDATE t SET n = 1 WHERE id = 1")
        execute(self.other, "BEGIN; UPDATE t SET n = 1 WHERE id = 2")
        update = self.start_waiting(self.other, "UPDATE t SET n = 1 WHERE id = 1", code_of)
        self.other.cancel()
        self.assertEqual(update.result(), "57014")
        self.assertIsNone(code_of(self.one, "UPDATE t SET n = 1 WHERE id = 2"))


class UniqueKeys(TransactionTest):
    def test_an_upsert_finds_a_row_that_has_just_moved_to_another_cluster(self):
        self.system.query("CREATE TABLE mail (address text UNIQUE, region int)"
                          " WITH (fragment_key = 'region')")
        connection = self.connect(cluster=0)
        for region in range(200):
            execute(connection, f"INSERT INTO mail VALUES ('a', {region}) ON CONFLICT (address)"
                                " DO UPDATE SET region = excluded.region")
        self.assertEqual(execute(connection, "SELECT * FROM mail"), [("a", 199)])


class LargeTransactions(TransactionTest):
    shape = "2x1"
    settings = ("memory_limit=128MB",)

    def test_a_transaction_may_change_more_than_memory_holds(self):
        self.create_table("wide", "id int PRIMARY KEY, n int, filler text")
        connection, count = self.connect(cluster=0), 200_000
        execute(connection, "BEGIN; INSERT INTO wide SELECT i, 1, repeat('x', 900) || i"
                            f" FROM generate_series(1, {count}) AS i")
        execute(connection, "UPDATE wide SET n = 2; SAVEPOINT s")
        execute(connection, "UPDATE wide SET id = -id WHERE id % 2 = 0")
        self.assertEqual(execute(connection, "SELECT count(*), sum(id) FROM wide"),
                         [(count, -count // 2)])
        execute(connection, "ROLLBACK TO s")
        self.assertEqual(self.system.query("SELECT count(*) FROM wide"), [(0,)])
        execute(connection, "COMMIT")
        self.assertEqual(self.system.query("SELECT min(id), sum(n) FROM wide"), [(1, 2 * count)])


class Failures(TransactionTest):
    def setUp(self):
        super().setUp()
        self.addCleanup(self.system.up)

    def test_a_request_is_done_once_though_every_module_is_killed(self):
        request = ("SET omega.request_id = 'order-1'", "UPDATE t SET n = n + 1")
        self.system.query(*request)
        self.system.kill(self.system.modules())
        self.system.up()
        for module in self.system.modules():
            with self.assertRaisesRegex(psycopg2.Error, "already done"):
                query(module.url, *request)
        self.assertEqual(self.total(), ROWS)

    def test_a_dead_coordinator_costs_only_transactions_that_had_written_there(self):
        far = self.key_in(1)
        connections = [self.connect(cluster=0) for _ in range(5)]
        holder, keyed, wide, reader, snapshot = connections
        execute(snapshot, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t")
        execute(holder, f"BEGIN; UPDATE t SET n = 100 WHERE id = {far}")
        updates = [self.start_waiting(keyed, f"UPDATE t SET n = n + 1 WHERE id = {far}"),
                   self.start_waiting(wide, "UPDATE t SET n = n + 1")]
        self.system.kill(self.system.modules(cluster=1, role="coordinator"))
        self.assertEqual(execute(reader, "SELECT count(*) FROM t"), [(ROWS,)])
        for update in updates:
            update.result()
        self.assertEqual(code_of(holder, "COMMIT"), "40001")
        self.assertEqual(execute(snapshot, "SELECT sum(n) FROM t"), [(0,)])
        self.assertEqual(self.total(), ROWS + 1)

    def test_a_lost_cluster_is_named_and_its_survivor_serves_local_reads(self):
        near, far = self.key_in(0), self.key_in(1)
        local = self.connect(cluster=0)
        execute(local, "UPDATE t SET n = 1; SET omega.read_consistency = local")
        wait_until(lambda: execute(local, "SELECT sum(n) FROM t") == [(ROWS,)], "it is closed")
        needy = {sql: self.connect(cluster=0) for sql in (
            "SELECT count(*) FROM t", f"SELECT n FROM t WHERE id = {far}", "CREATE TABLE u (n int)",
            f"UPDATE t SET n = 9 WHERE id = {far}")}
        survivor = self.system.modules(cluster=1, role="coordinator")[0]
        self.system.kill(self.system.modules(cluster=1, role="follower"))
        failures = [self.background.submit(execute, connection, sql)
                    for sql, connection in needy.items()]
        execute(local, f"UPDATE t SET n = 1 WHERE id = {near}")
        for failure in failures:
            self.assertRegex(str(failure.exception()), "cluster 1")
        neighbour = self.system.modules(cluster=0, role="coordinator")[0]
        self.system.kill(self.system.modules(cluster=0, role="follower"))
        for url in (neighbour.url, survivor.url):
            self.assertEqual(query(url, "SET omega.read_consistency = local",
                                   f"SELECT n FROM t WHERE id = {far}", "SELECT sum(n) FROM t"),
                             [(ROWS,)])


class Quorums(unittest.TestCase):
    def test_quorums_that_need_not_meet_are_refused_with_the_reason(self):
        system = System("1x3")
        self.addCleanup(system.remove)
        for write, read, reason in ((2, 1, "read_quorum"), (1, 3, "write_quorum")):
            done = omega("up", system.dir, *system.options, f"--set=write_quorum={write}",
                         f"--set=read_quorum={read}", status=1)
            self.assertIn(reason, done.stderr)
