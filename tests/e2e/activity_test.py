"""Seeing and stopping, through one module, what the clients of another are running."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg2

from harness import SystemTest, connect, execute, query, wait_until
from wire import Wire, query as query_message, signed_in

ROWS = 20000


class Activity(SystemTest):
    shape = "2x2"

    def setUp(self):
        self.here, *_, self.there = self.system.modules()
        self.client = self.enterContext(closing(connect(self.there.url)))
        self.pid = self.client.get_backend_pid()

    def ask(self, sql):
        return query(self.here.url, sql)

    def start(self, sql):
        """Returns once the statement is seen to run."""
        running = self.enterContext(ThreadPoolExecutor()).submit(execute, self.client, sql)
        self.addCleanup(self.ask, f"SELECT pg_terminate_backend({self.pid})")
        wait_until(lambda: self.ask(f"SELECT query FROM omega.queries WHERE pid = {self.pid} "
                                    "AND state = 'running'") == [(sql,)], "it runs")
        return running

    def test_ended_queries_are_listed_with_their_outcome_and_work(self):
        self.create_table("t", "id int PRIMARY KEY")
        insert, scan = f"INSERT INTO t SELECT * FROM generate_series(1, {ROWS})", "SELECT * FROM t"
        failing = "SELECT 1 / 0 -- " + "é" * 600
        execute(self.client, insert)
        execute(self.client, scan)
        self.assertRaises(psycopg2.Error, execute, self.client, failing)
        execute(self.client, "SET omega.remember_queries = off")
        execute(self.client, scan)
        self.assertEqual(
            self.ask("SELECT module, state, row_count, sqlstate, query, (SELECT sum(rows_scanned) "
                     "FROM omega.query_work w WHERE w.query_id = q.query_id) "
                     f"FROM omega.queries q WHERE pid = {self.pid} ORDER BY query_id"),
            [(self.there.name, "done", ROWS, None, insert, None),
             (self.there.name, "done", ROWS, None, scan, ROWS),
             (self.there.name, "failed", None, "22012", failing[:16 + 503], None)])

    def test_a_running_scan_shows_its_work_and_is_canceled(self):
        self.create_table("t", "id int PRIMARY KEY")
        execute(self.client, f"INSERT INTO t SELECT * FROM generate_series(1, {ROWS})")
        running = self.start("SELECT count(*) FROM t, generate_series(1, 100000000000) n "
                             "WHERE n > (SELECT count(*) FROM t) AND id = n")
        work = ("SELECT sum(rows_scanned) FROM omega.query_work JOIN omega.queries USING "
                f"(query_id) WHERE pid = {self.pid} AND state = 'running'")
        wait_until(lambda: self.ask(work)[0][0], "its work shows")
        self.assertEqual(self.ask(f"SELECT pg_cancel_backend({self.pid})"), [(True,)])
        self.assertEqual(running.exception().pgcode, "57014")
        self.assertEqual(execute(self.client, "SELECT 1"), [(1,)])

    def test_terminating_a_connection_ends_its_transaction(self):
        execute(self.client, "BEGIN; SELECT pg_advisory_xact_lock(1)")
        state = f"SELECT state FROM pg_stat_activity WHERE pid = {self.pid}"
        self.assertEqual(self.ask(state), [("idle in transaction",)])
        self.assertEqual(self.ask(f"SELECT pg_terminate_backend({self.pid})"), [(True,)])
        self.ask("SELECT pg_advisory_lock(1)")
        self.assertEqual(self.ask(state), [])
        self.assertRaises(psycopg2.Error, execute, self.client, "SELECT 1")
        for pid in (self.pid, 0, -1, 255):
            self.assertEqual(self.ask(f"SELECT pg_cancel_backend({pid})"), [(False,)])

    def test_a_cancel_request_may_go_to_any_module(self):
        with signed_in(self.there.url) as wire, Wire(self.here.url) as other:
            wire.send(query_message("SELECT pg_sleep(1000)"))
            wait_until(lambda: self.ask("SELECT 1 FROM pg_stat_activity WHERE state = 'active' "
                                        "AND query = 'SELECT pg_sleep(1000)'"), "it runs")
            other.cancel(wire.key)
            self.assertEqual(wire.ask()[-2:], ["E 57014", "Z I"])
