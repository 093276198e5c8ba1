"""Each allocation of a typical run fails in turn. A statement then does all its work, or fails with
53200 and does none."""

import ctypes
import io
import itertools
import mmap
import os
import tempfile
import unittest
from contextlib import closing
from pathlib import Path
from unittest import mock

import psycopg2

import harness
from harness import System, connect, execute

ROWS = 60
QUERIES = [
    "SELECT kind, count(DISTINCT label), sum(price), max(label) FROM items WHERE id > 3"
    " GROUP BY 1 ORDER BY 1",
    "SELECT name, label FROM items JOIN kinds ON kinds.id = kind WHERE label ~ '7$' ORDER BY 2",
    "SELECT id, rank() OVER w, sum(price) OVER (w ROWS 3 PRECEDING) FROM items"
    " WINDOW w AS (PARTITION BY kind ORDER BY label) ORDER BY 1",
    "SELECT id FROM kinds k WHERE NOT EXISTS (SELECT FROM items WHERE kind = k.id AND price > 58)"
    " UNION SELECT 7 ORDER BY 1",
    "SELECT jsonb_agg(upper(name) ORDER BY id), string_agg(name, ',' ORDER BY id) FROM kinds",
    "SELECT label FROM items WHERE id = 5",
]
SUMMARY = "SELECT count(*), sum(price) FROM items"


class ShortOfMemory(unittest.TestCase):
    def setUp(self):
        file = self.enterContext(tempfile.NamedTemporaryFile())
        file.truncate(16)
        shared = mmap.mmap(file.fileno(), 0)
        self.countdown, self.second_failure = (ctypes.c_int64.from_buffer(shared, offset)
                                               for offset in (0, 8))
        program = Path(harness.OMEGA).parent / "tests/omega_short_of_memory"
        self.enterContext(mock.patch.dict(os.environ, OMEGA_COUNTDOWN=file.name))
        self.enterContext(mock.patch("harness.OMEGA", str(program)))
        self.system = self.enterContext(System("2x2x1"))
        self.pids = [module.pid for module in self.system.modules()]
        self.url = self.system.url
        self.connection = connect(self.url)
        self.addCleanup(lambda: self.connection.close())
        self.run_sql("CREATE TABLE kinds (id int PRIMARY KEY, name text);"
                     "CREATE TABLE items (id int PRIMARY KEY, kind int REFERENCES kinds,"
                     " label text UNIQUE, price numeric);"
                     "INSERT INTO kinds VALUES (0, 'the first of all kinds'), (1, 'b'), (2, 'c');"
                     "INSERT INTO items SELECT n, n % 3, lpad(n::text, 20, '-'), n"
                     f" FROM generate_series(1, {ROWS}) n")

    def tearDown(self):
        self.assertEqual([module.pid for module in self.system.modules()], self.pids)

    def run_sql(self, sql):
        return execute(self.connection, sql)

    def attempts(self, work):
        """Gives the result of work(number) for each allocation that fails, or None for 53200."""
        refusals = 0
        for number in itertools.count(1):
            self.countdown.value = number
            try:
                result = work(number)
            except psycopg2.errors.OutOfMemory:
                result = None
            was_reached = self.countdown.value <= 0
            self.countdown.value = 0
            refusals += result is None
            yield result
            if not was_reached:
                break
        self.assertGreater(refusals, 0)

    def test_queries(self):
        for spilling, sql in [*(("needed", sql) for sql in QUERIES), ("forced", QUERIES[2])]:
            with self.subTest(sql):
                self.run_sql(f"SET omega.spilling = {spilling}")
                answer = self.run_sql(sql)
                for result in self.attempts(lambda _: self.run_sql(sql)):
                    self.assertIn(result, (answer, None))

    def test_a_streamed_scan_that_runs_out_twice_gives_each_row_once(self):
        self.run_sql("CREATE TABLE runs (id int PRIMARY KEY)")
        self.run_sql("INSERT INTO runs SELECT generate_series(1, 64)")
        self.run_sql("VACUUM runs")
        self.run_sql("INSERT INTO runs SELECT generate_series(65, 128)")
        for first in range(1, 400):
            self.countdown.value, self.second_failure.value = first, 40
            try:
                rows = self.run_sql("SELECT id FROM runs")
            except psycopg2.errors.OutOfMemory:
                continue
            finally:
                self.second_failure.value = self.countdown.value = 0
            self.assertEqual(sorted(rows), [(number,) for number in range(1, 129)])

    def copy(self, number):
        rows = "".join(f"{100 * number + n}\t1\tcopied {number} {n}\t1\n" for n in range(2))
        with closing(self.connection.cursor()) as cursor:
            cursor.copy_expert("COPY items FROM STDIN", io.StringIO(rows))
        return []

    def test_writes(self):
        def statement(sql):
            return lambda number: self.run_sql(sql.format(number))

        for work, rows, price in [
            (statement("UPDATE items SET price = price + 1 WHERE id = 5"), 0, 1),
            (statement("UPDATE items SET price = price + 1 WHERE id BETWEEN 1 AND 4"), 0, 4),
            (statement("INSERT INTO items VALUES (-{0}, 2, 'inserted {0}', 3)"), 1, 3),
            (statement("INSERT INTO items VALUES (9, 0, 'x', 0), (10, 0, 'y', 0)"
                       " ON CONFLICT (id) DO UPDATE SET price = items.price + 1"), 0, 2),
            (self.copy, 2, 2),
        ]:
            [expected] = self.run_sql(SUMMARY)
            for result in self.attempts(work):
                if result is not None:
                    expected = (expected[0] + rows, expected[1] + price)
                self.assertEqual(self.run_sql(SUMMARY), [expected])

    def test_merges(self):
        def change_and_merge(_):
            left, self.countdown.value = self.countdown.value, 0
            self.run_sql("UPDATE items SET price = price WHERE id = 1")
            self.countdown.value = left
            return self.run_sql("VACUUM items")

        expected = self.run_sql(SUMMARY)
        for _ in self.attempts(change_and_merge):
            self.assertEqual(self.run_sql(SUMMARY), expected)
