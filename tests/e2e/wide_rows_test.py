"""Rows and values that are large beside memory_limit."""

import io
import random
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg2

from harness import IS_SANITIZED, SystemTest, connect, execute

LIMIT_MB = 256
MOST = (LIMIT_MB << 20) // 32


class WideTest(SystemTest):
    shape = "1x2x1"
    settings = (f"memory_limit={LIMIT_MB}MB",)

    def setUp(self):
        self.create_table("documents", "id int PRIMARY KEY, body text")
        self.connection = self.enterContext(closing(connect(self.system.url)))

    def run_sql(self, sql):
        return execute(self.connection, sql)

    def refusal(self, action, *arguments):
        with self.assertRaises(psycopg2.Error) as caught:
            action(*arguments)
        return caught.exception


class RowSize(WideTest):
    def copy(self, text):
        self.connection.cursor().copy_expert("COPY documents FROM STDIN", io.StringIO(text))

    def writers(self, size):
        body = f"repeat('x', {size})"
        return [(self.run_sql, f"INSERT INTO documents VALUES (10, {body})"),
                (self.run_sql, f"INSERT INTO documents SELECT 11, {body}"),
                (self.copy, f"12\t{'x' * size}\n"),
                (self.run_sql, f"UPDATE documents SET body = {body} WHERE id = 1"),
                (self.run_sql, f"UPDATE documents SET body = {body} WHERE id + 0 = 2"),
                (self.run_sql, "INSERT INTO documents VALUES (3, '')"
                               f" ON CONFLICT (id) DO UPDATE SET body = {body}")]

    def test_every_way_to_write_takes_a_row_at_the_limit_and_none_past_it(self):
        self.run_sql("INSERT INTO documents VALUES (1, ''), (2, ''), (3, '')")
        sizes = "SELECT length(body), count(*) FROM documents GROUP BY 1"
        for writer in self.writers(MOST + 1):
            error = self.refusal(*writer)
            self.assertEqual(error.pgcode, "54000", error)
            self.assertIn("memory_limit", error.diag.message_hint)
        self.assertEqual(self.run_sql(sizes), [(0, 3)])
        for write, argument in self.writers(MOST):
            write(argument)
        self.assertEqual(self.run_sql(sizes), [(MOST, 6)])

    def test_the_limit_is_on_all_of_a_rows_values(self):
        self.create_table("pairs", "a text, b bytea")
        half = f"repeat('x', {MOST // 2 + 1})"
        error = self.refusal(self.run_sql, f"INSERT INTO pairs SELECT {half}, {half}::bytea")
        self.assertEqual(error.pgcode, "54000")


class ComputedValues(WideTest):
    def test_a_batch_of_them_that_would_not_fit_is_made_in_portions(self):
        self.run_sql("INSERT INTO documents SELECT n, chr(97 + n % 5)"
                     " FROM generate_series(1, 3000) n")
        wide = "repeat(body, 300000)"
        for sql, answer in [
            (f"SELECT sum(length({wide})) FROM documents", 3000 * 300000),
            (f"SELECT count(*) FROM documents WHERE {wide} LIKE '%b'", 600),
            (f"SELECT count(DISTINCT {wide}) FROM documents", 5),
            (f"SELECT left(max({wide}), 2) FROM documents", "ee"),
        ]:
            with self.subTest(sql):
                self.assertEqual(self.run_sql(sql), [(answer,)])

    def test_one_that_does_not_fit_fails_its_statement_alone(self):
        pids = [module.pid for module in self.system.modules()]
        self.run_sql("INSERT INTO documents VALUES (1, repeat('x', 4000000))")
        for value in ("repeat(body, 200)", "replace(left(body, 900), 'x', left(body, 900000))",
                      "regexp_replace(left(body, 9000), 'x', left(body, 90000), 'g')",
                      "concat(" + "body, " * 99 + "body)", "body, " * 99 + "body"):
            for sql in (f"SELECT {value} FROM documents",
                        f"COPY (SELECT {value} FROM documents) TO STDOUT"):
                with self.subTest(sql[:50]):
                    error = self.refusal(self.connection.cursor().copy_expert, sql, io.StringIO())
                    self.assertEqual(error.pgcode, "53200", error)
        self.assertEqual(self.run_sql("SELECT length(body) FROM documents"), [(4000000,)])
        self.assertEqual([module.pid for module in self.system.modules()], pids)


class Crowd(WideTest):
    CLIENTS, SIZE = 24, 6_000_000

    def test_rows_that_do_not_fit_together_take_turns(self):
        def use(number):
            body = random.Random(number).randbytes(self.SIZE // 2).hex()
            where = f"WHERE id = {number}"
            return self.system.query(f"INSERT INTO documents VALUES ({number}, '{body}')",
                                     f"UPDATE documents SET body = body {where}",
                                     f"SELECT body FROM documents {where}") == [(body,)]

        with ThreadPoolExecutor(self.CLIENTS) as pool:
            self.assertEqual(list(pool.map(use, range(self.CLIENTS))), [True] * self.CLIENTS)
        if IS_SANITIZED:
            raise unittest.SkipTest("a sanitizer's own memory is resident too")
        for module in self.system.modules():
            self.assertLess(module.peak_mb(), LIMIT_MB * 1.25)
