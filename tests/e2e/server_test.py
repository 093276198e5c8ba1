"""What a module adds to SQL, and how it starts and stops."""

import io
import os
import signal
import unittest
from contextlib import closing

import psycopg2

from harness import System, SystemTest, connect, execute, omega, query, wait_until

ROWS = 5000


class Views(SystemTest):
    def fill(self, table):
        with closing(connect(self.system.url)) as connection:
            rows = io.StringIO("".join(f"{number}\n" for number in range(ROWS)))
            connection.cursor().copy_expert(f"COPY {table} FROM STDIN", rows)

    def assert_fails(self, code, url, *statements):
        with self.assertRaises(psycopg2.Error) as caught:
            query(url, *statements)
        self.assertEqual(caught.exception.pgcode, code, caught.exception)

    def test_every_module_shows_the_whole_system(self):
        self.create_table("spread", "id int PRIMARY KEY")
        self.system.query("CREATE TABLE whole (id int) WITH (replicated = true)")
        self.addCleanup(self.system.query, "DROP TABLE whole")
        self.fill("spread")
        self.fill("whole")
        modules = self.system.modules()
        for module in modules:
            self.assertEqual(query(module.url, "SELECT module, cluster, state, role, pid "
                                               "FROM omega.modules ORDER BY 1"),
                             [(m.name, m.cluster, m.state, m.role, m.pid) for m in modules])
            self.assertEqual(query(module.url, "SELECT table_name, count(*), sum(row_count), "
                                               "sum(bytes) > 0 FROM omega.fragments "
                                               "GROUP BY 1 ORDER BY 1"),
                             [("spread", 32, ROWS, True), ("whole", 64, 2 * ROWS, True)])

    def test_last_query_work_has_a_row_for_every_module_and_outlasts_other_statements(self):
        self.create_table("scanned", "id int PRIMARY KEY")
        self.fill("scanned")
        work = "SELECT count(*), sum(rows_scanned) FROM omega.last_query_work"
        self.assertEqual(self.system.query(work), [(6, 0)])
        self.assertEqual(self.system.query("SELECT sum(id) FROM scanned WHERE id % 2 = 0",
                                           "SELECT 1", work, work), [(6, ROWS)])

    def test_a_table_made_through_one_module_is_usable_through_all_at_once(self):
        modules = self.system.modules()
        connections = [self.enterContext(closing(connect(module.url))) for module in modules]
        self.addCleanup(self.system.query, "DROP TABLE remade")
        for number in range(24):
            execute(connections[number % 6],
                    f"DROP TABLE IF EXISTS remade; CREATE TABLE remade (c{number} int)")
            with connections[number * 5 % 6 - 1].cursor() as cursor:
                cursor.execute(f"SELECT {'*' if number % 2 else f'c{number}'} FROM remade")
                self.assertEqual(cursor.description[0].name, f"c{number}")

    def test_what_omega_lacks_or_forbids_in_a_table_is_refused(self):
        for rest, code in [("(a int) WITH (fragment_key = 'b')", "42703"),
                           ("(a int) WITH (fragment_key = 'a, a')", "42701"),
                           ("(a int) WITH (fragment_key = 'a,')", "22023"),
                           ("(a int) WITH (replicated = perhaps)", "22023"),
                           ("(a int) WITH (replicated, fragment_key = a)", "42P16"),
                           ("(a int REFERENCES other)", "42P01"),
                           ("(a int UNIQUE DEFERRABLE)", "0A000"),
                           ("(a int) PARTITION BY HASH (a)", "0A000")]:
            with self.subTest(rest):
                self.assert_fails(code, self.system.url, f"CREATE TABLE refused {rest}")

    def test_a_request_commits_once_through_whichever_module(self):
        self.create_table("orders", "n int")
        request = "SET LOCAL omega.request_id = 'once'; INSERT INTO orders VALUES (1)"
        first, *_, last = self.system.modules()
        query(first.url, "BEGIN", request, "ROLLBACK", request)
        self.assert_fails("OM100", last.url, request)
        self.assertEqual(self.system.query("SELECT count(*) FROM orders"), [(1,)])

    def test_locks_are_shown_and_waits_for_them_time_out(self):
        self.create_table("locked", "id int PRIMARY KEY")
        insert = "INSERT INTO locked VALUES (1)"
        with closing(connect(self.system.url)) as holder:
            execute(holder, f"BEGIN; {insert}")
            self.assertEqual(self.system.query("SELECT table_name, granted FROM omega.locks "
                                               "WHERE kind = 'key'"), [("locked", True)])
            self.assertEqual(self.system.query("SELECT gateway FROM omega.transactions "
                                               "WHERE rows_written = 1"),
                             execute(holder, "SELECT omega.gateway()"))
            self.assert_fails("55P03", self.system.url, "SET lock_timeout = 20", insert)
            self.assert_fails("57014", self.system.url, "SET statement_timeout = 20", insert)
        self.system.query(insert)


class Lifetime(unittest.TestCase):
    def setUp(self):
        self.system = self.enterContext(System("1x3"))

    def test_a_second_process_is_kept_off_a_modules_disk(self):
        module = self.system.modules()[0]
        refusal = omega("module", "--config", self.system.dir / "omega.conf", "--name", module.name,
                        status=1).stderr
        self.assertIn(f"is held by process {module.pid}", refusal)

    def test_a_planned_stop_lets_open_transactions_finish_and_hands_over(self):
        self.system.query("CREATE TABLE t (id int PRIMARY KEY)")
        (coordinator,) = self.system.modules(role="coordinator")
        survivor = self.system.modules(role="follower")[0].url
        idle, busy = (self.enterContext(closing(connect(coordinator.url))) for _ in range(2))
        execute(busy, "BEGIN; INSERT INTO t VALUES (1)")
        os.kill(coordinator.pid, signal.SIGTERM)
        with self.assertRaises(psycopg2.Error):
            wait_until(lambda: not execute(idle, "SELECT 1"), "the idle connection is ended")
        execute(busy, "COMMIT")
        wait_until(lambda: not self.system.modules(pid=coordinator.pid), "the module has ended")

        self.assertEqual(query(survivor, "INSERT INTO t VALUES (2)", "SELECT count(*) FROM t"),
                         [(2,)])
        self.assertEqual(query(survivor, "SELECT module FROM omega.modules WHERE state = 'down'"),
                         [(coordinator.name,)])
        self.assertEqual(query(survivor, "SELECT winner FROM omega.elections "
                                         "ORDER BY epoch DESC LIMIT 1"),
                         [(self.system.modules(role="coordinator")[0].name,)])
        with closing(connect(survivor)) as connection:
            execute(connection, "CALL omega.scrub()")
            self.assertIn(f"{coordinator.name} is down", connection.notices[0])
