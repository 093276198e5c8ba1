"""Queries over tables large enough to be planned, spread and spilled as real ones are."""

import io
import operator
import os
import random
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal
from pathlib import Path

from psycopg2.errors import QueryCanceled

from harness import IS_SANITIZED, Row, SystemTest, connect, execute, wait_until


class BigTest(SystemTest):
    def plan(self, sql: str) -> str:
        return "\n".join(row[0] for row in self.system.query(f"EXPLAIN {sql}"))


class Plans(BigTest):
    shape = "2x2x4"
    ROWS = 240_000

    @staticmethod
    def buyer(sale: int) -> int:
        return 7 if sale % 10 < 7 else sale // 2

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.system.query(
            "CREATE TABLE sales (id int PRIMARY KEY, buyer int, item int, amount int)",
            "CREATE TABLE buyers (id int PRIMARY KEY, number int, tier int)",
            "CREATE TABLE items (id int PRIMARY KEY, kind int)",
            "INSERT INTO sales SELECT n, CASE WHEN n % 10 < 7 THEN 7 ELSE n / 2 END, n % 40000,"
            f" n % 13 FROM generate_series(0, {cls.ROWS - 1}) n",
            f"INSERT INTO buyers SELECT n, n * 2 + 1, n % 3 FROM generate_series(0, {cls.ROWS}) n",
            "INSERT INTO items SELECT n, n % 1000 FROM generate_series(0, 49999) n")

    def test_a_hot_join_key_is_spread(self) -> None:
        sql = ("SELECT tier, count(*), count(DISTINCT s.id) FROM sales s"
               " LEFT JOIN buyers b ON b.number = s.buyer GROUP BY 1 ORDER BY 1")
        self.assertIn("spreading 1 hot key", self.plan(sql))
        self.assertIn("copying 1 hot key", self.plan(sql))
        tiers = Counter((buyer - 1) // 2 % 3 if buyer % 2 else None
                        for buyer in map(self.buyer, range(self.ROWS)))
        self.assertEqual(self.system.query(sql),
                         [(tier, tiers[tier], tiers[tier]) for tier in (0, 1, 2, None)])

    def test_a_small_relation_sifts_a_correlated_aggregate(self) -> None:
        sql = ("SELECT count(*) FROM sales s JOIN items i ON i.id = s.item WHERE kind = 5"
               " AND amount = (SELECT max(amount) FROM sales WHERE item = i.id)")
        self.assertIn("shown above", self.plan(sql))
        amounts = [[sale % 13 for sale in range(item, self.ROWS, 40000)]
                   for item in range(5, 40000, 1000)]
        self.assertEqual(self.system.query(sql), [(sum(a.count(max(a)) for a in amounts),)])

    def test_an_aggregate_goes_below_a_left_join(self) -> None:
        sql = ("SELECT kind % 2, count(amount), sum(amount), min(amount) FROM items i"
               " LEFT JOIN sales ON item = i.id GROUP BY 1 ORDER BY 1")
        self.assertRegex(self.plan(sql), r"(?s)join.*ggregate.* by item")
        self.assertEqual(self.system.query(sql),
                         [(odd, self.ROWS // 2, sum(n % 13 for n in range(odd, self.ROWS, 2)), 0)
                          for odd in (0, 1)])

    def test_the_written_order_of_joins_does_not_matter(self) -> None:
        conditions = "WHERE b.id = s.buyer AND i.id = s.item AND kind = 7"
        sqls = [f"SELECT count(*) FROM {tables} {conditions}"
                for tables in ("buyers b, items i, sales s", "sales s, items i, buyers b")]
        self.assertEqual(self.plan(sqls[0]).count("join on"), 2)
        self.assertEqual([self.system.query(sql) for sql in sqls], [[(self.ROWS // 1000,)]] * 2)


class Ranges(BigTest):
    """A scan changes how it tests ranges after its first batches."""
    shape = "1x1x1"
    SPANS = {"tiny": 100, "small": 30_000, "plain": 2 * 10**9, "big": 9 * 10**18, "price": 500}
    COMPARISONS = {"<": operator.lt, "<=": operator.le, "=": operator.eq, ">": operator.gt,
                   ">=": operator.ge, "<>": operator.ne}

    def draw(self, rng: random.Random, column: str, digits: int) -> int | Decimal:
        value = rng.randint(-self.SPANS[column], self.SPANS[column])
        return Decimal(value).scaleb(-digits) if column == "price" else value

    def test_conjunctions_over_every_width_with_nulls_and_deleted_rows(self) -> None:
        rng, rows = random.Random(1), []
        self.create_table("points", "id int PRIMARY KEY, tiny int, small int, plain int,"
                          " big bigint, price numeric")
        for digits in range(3):  # Each load has another scale.
            loaded = [{"id": len(rows) + n} | {
                column: None if digits and rng.random() < 0.05 else self.draw(rng, column, digits)
                for column in self.SPANS} for n in range(20_000)]
            text = "".join(",".join("" if value is None else str(value) for value in row.values())
                           + "\n" for row in loaded)
            with closing(connect(self.system.url)) as connection:
                connection.cursor().copy_expert("COPY points FROM STDIN CSV", io.StringIO(text))
            rows += loaded
        self.system.query("DELETE FROM points WHERE id % 17 = 0 AND id > 30000")
        rows = [row for row in rows if row["id"] % 17 or row["id"] <= 30000]
        for _ in range(60):
            terms, passed = [], rows
            for column in rng.choices(list(self.SPANS), k=rng.randint(1, 6)):
                sign = rng.choices(list(self.COMPARISONS), weights=(4, 4, 1, 4, 4, 1))[0]
                bound = rng.choice(passed or rows)[column] or self.draw(rng, column, 3)
                terms.append(f"{column} {sign} {bound}")
                passed = [row for row in passed
                          if row[column] is not None and self.COMPARISONS[sign](row[column], bound)]
            if rng.random() < 0.3:
                terms.append("id % 3 = 0")
                passed = [row for row in passed if row["id"] % 3 == 0]
            sql = "SELECT count(*), coalesce(sum(id), 0) FROM points WHERE " + " AND ".join(terms)
            self.assertEqual(self.system.query(sql),
                             [(len(passed), sum(row["id"] for row in passed))], sql)


@unittest.skipIf(IS_SANITIZED, "a sanitizer's own memory is resident too")
class ResidentMemory(BigTest):
    shape = "1x1x2"
    LIMIT_MB = 192
    settings = (f"memory_limit={LIMIT_MB}MB",)
    ROWS = 2_000_000

    def test_connections_the_cache_and_spilling_queries_together_keep_the_limit(self) -> None:
        for _ in range(150):
            execute(self.enterContext(closing(connect(self.system.url))), "SELECT 1")
        self.system.query("CREATE TABLE wide AS SELECT lpad(n::text, 60, '0') label"
                          f" FROM generate_series(1, {self.ROWS}) n")
        for rows in ("(SELECT DISTINCT label FROM wide) s", "wide a JOIN wide b USING (label)",
                     "(SELECT rank() OVER (ORDER BY label) r FROM wide) s WHERE r > 0"):
            self.assertEqual(self.system.query(f"SELECT count(*) FROM {rows}"), [(self.ROWS,)])
        [module] = self.system.modules()
        # The kernel's counts lag.
        self.assertLess(module.peak_mb(), self.LIMIT_MB * 1.05)


class WideRows(BigTest):
    shape = "1x2x1"
    settings = ("memory_limit=96MB",)
    ROWS, SIZE = 1200, 100_000

    @classmethod
    def document(cls, number: int) -> str:
        return random.Random(number).randbytes(cls.SIZE // 2).hex()

    def assert_holds_documents(self) -> None:
        self.assertEqual(
            self.system.query("SELECT count(DISTINCT body), sum(length(body)) FROM documents"),
            [(self.ROWS, self.ROWS * self.SIZE)])
        self.assertEqual(self.system.query("SELECT body FROM documents WHERE id = 77"),
                         [(self.document(77),)])

    def test_more_than_fit_in_memory_are_inserted_one_by_one(self) -> None:
        self.create_table("documents", "id int PRIMARY KEY, body text")
        with closing(connect(self.system.url)) as connection:
            for number in range(self.ROWS):
                execute(connection,
                        f"INSERT INTO documents VALUES ({number}, '{self.document(number)}')")
        self.assert_holds_documents()

    def test_few_that_do_not_fit_are_loaded_in_bulk(self) -> None:
        self.create_table("documents", "id int PRIMARY KEY, body text")
        text = "".join(f"{number}\t{self.document(number)}\n" for number in range(self.ROWS))
        with closing(connect(self.system.url)) as connection:
            connection.cursor().copy_expert("COPY documents FROM STDIN", io.StringIO(text))
        self.assert_holds_documents()

    def test_long_values_of_every_kind_can_be_sampled(self) -> None:
        self.create_table("long", "t text, b bytea, j jsonb, a int[], n numeric")
        self.system.query(
            "INSERT INTO long SELECT repeat('x', n) || repeat('€', 400), repeat('é', 400)::bytea,"
            " to_jsonb(repeat('j', 900)), ('{' || repeat('1,', 400) || '2}')::int[],"
            " repeat('9', 900)::numeric FROM generate_series(0, 2) n")
        sql = ("SELECT count(*) FROM long WHERE upper(t) LIKE '%€' AND length(b) = 800"
               " AND jsonb_typeof(j) = 'string' AND 2 = ANY (a) AND n > 1e899")
        self.assertEqual(self.system.query(sql), [(3,)])
        self.system.query("VACUUM long", "ALTER TABLE long ADD c int")
        self.assertEqual(self.system.query(sql), [(3,)])


class LittleMemory(BigTest):
    shape = "1x2x1"
    settings = ("memory_limit=64MB",)
    ROWS = 400_000  # Of 128 bytes each, where queries have about 20 MB.

    @classmethod
    def label(cls, number: int) -> str:
        return f"{number:0100}"

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.system.query(
            "CREATE TABLE wide (id int PRIMARY KEY, zero int, label text)",
            f"INSERT INTO wide SELECT n, 0, lpad((n * 1009 % {cls.ROWS})::text, 100, '0')"
            f" FROM generate_series(0, {cls.ROWS - 1}) n")

    def answers(self) -> dict[str, list[Row]]:
        last = self.label(self.ROWS - 1)
        return {
            "SELECT count(*) FROM (SELECT label FROM wide GROUP BY label) g": [(self.ROWS,)],
            "SELECT count(*) FROM (SELECT repeat(label, 5) FROM wide OFFSET 1) s":
                [(self.ROWS - 1,)],
            "SELECT count(*) FROM wide a JOIN wide b USING (label)": [(self.ROWS,)],
            f"SELECT label FROM wide ORDER BY label OFFSET {self.ROWS - 1}": [(last,)],
            "SELECT count(*), max(a.label), max(b.label) FROM wide a"
            " FULL JOIN wide b ON a.zero = b.id": [(2 * self.ROWS - 1, last, last)],
            "SELECT max(n), max(label) FROM (SELECT label, row_number() OVER"
            " (PARTITION BY id % 100 ORDER BY label) n FROM wide) w": [(self.ROWS // 100, last)],
            "SELECT count(*) FROM (SELECT label, row_number() OVER w n, lag(label, 99999) OVER w b,"
            " max(label) OVER w so_far, min(label) OVER (w ROWS BETWEEN CURRENT ROW AND UNBOUNDED"
            " FOLLOWING) rest FROM wide WINDOW w AS (ORDER BY label)) w WHERE label::int = n - 1"
            " AND b::int = n - 100000 AND so_far = label AND rest = label": [(self.ROWS - 99999,)],
        }

    def spill_files(self) -> list[str]:
        return [target for module in self.system.modules()
                for link in Path(f"/proc/{module.pid}/fd").iterdir()
                if ".spill" in (target := os.path.realpath(link))]

    def test_statements_that_each_need_all_of_it_run_together(self) -> None:
        answers = self.answers()
        with ThreadPoolExecutor(len(answers)) as pool:
            self.assertEqual(dict(zip(answers, pool.map(self.system.query, answers))), answers)

    def test_percentiles_and_modes_of_more_values_than_fit(self) -> None:
        self.assertEqual(
            self.system.query("SELECT percentile_disc(0.25) WITHIN GROUP (ORDER BY label || label),"
                              " mode() WITHIN GROUP (ORDER BY label DESC) FROM wide"),
            [(self.label(self.ROWS // 4 - 1) * 2, self.label(self.ROWS - 1))])

    def test_loads_that_each_want_a_third_of_it_run_together(self) -> None:
        text = "".join(f"{n}\t{self.label(n)}\n" for n in range(self.ROWS // 4))
        self.create_table("loaded", "id int, label text")

        def load(_: int) -> None:
            with closing(connect(self.system.url)) as connection:
                connection.cursor().copy_expert("COPY loaded FROM STDIN", io.StringIO(text))

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(load, range(8)))
        self.assertEqual(self.system.query("SELECT count(*) FROM loaded"), [(2 * self.ROWS,)])

    def test_more_plain_scans_than_can_stream_run_together(self) -> None:
        sql = "DECLARE c CURSOR WITH HOLD FOR SELECT * FROM wide WHERE id % 4 = 0"
        with ThreadPoolExecutor(16) as pool:
            counts = pool.map(lambda _: len(self.system.query(sql, "MOVE 99000 c", "FETCH ALL c")),
                              range(16))
            self.assertEqual(list(counts), [self.ROWS // 4 - 99000] * 16)

    def test_a_side_that_does_not_fit_is_not_given_to_every_module(self) -> None:
        plan = self.plan("SELECT count(*) FROM wide a JOIN wide b USING (label)")
        self.assertEqual(plan.count("Repartition"), 2, plan)

    def test_spill_files_go_when_a_statement_is_cut_short(self) -> None:
        endless = ("SELECT max(label), max(n) FROM (SELECT label, generate_series(1, 1000000000) n"
                   " FROM (SELECT label FROM wide ORDER BY 1 OFFSET 1) s) t")
        with closing(connect(self.system.url)) as connection, ThreadPoolExecutor() as pool:
            running = pool.submit(execute, connection, endless)
            wait_until(self.spill_files, "rows are spilled")
            connection.cancel()
            self.assertIsInstance(running.exception(), QueryCanceled)
        wait_until(lambda: not self.spill_files(), "the spill files are closed")

    def test_a_statement_that_waits_its_turn_outlasts_a_merge(self) -> None:
        def segments() -> set[Path]:
            return set(self.system.dir.glob("c0m?/disk0/data/*.seg"))

        def running(text: str) -> int:
            return self.system.query("SELECT count(*) FROM pg_stat_activity WHERE state = 'active'"
                                     f" AND query LIKE '{text}%'")[0][0]

        self.system.query("VACUUM wide")
        others = segments()
        self.create_table("small", "id int PRIMARY KEY")
        self.system.query("INSERT INTO small VALUES (1), (2)", "VACUUM small")
        wait_until(lambda: len(segments() - others) >= 2, "the table has files")
        merged_away = segments() - others
        self.system.query("DELETE FROM small WHERE id = 1", "INSERT INTO small VALUES (4)")
        endless = "SELECT max(id + n) FROM wide, generate_series(id, 2000000000) n"
        hogs = [self.enterContext(closing(connect(self.system.url))) for _ in range(2)]
        with ThreadPoolExecutor() as pool:
            try:
                for hog in hogs:
                    pool.submit(execute, hog, endless)
                wait_until(lambda: running("SELECT max") == 2, "both turns are taken")
                waiting = pool.submit(self.system.query, "SELECT sum(id) FROM small")
                wait_until(lambda: running("SELECT sum") or waiting.done(), "it waits")
                self.system.query("INSERT INTO small VALUES (1)", "VACUUM small")
                wait_until(lambda: merged_away - segments(), "a merged file is gone")
            finally:
                for hog in hogs:
                    hog.cancel()
            self.assertIn(waiting.result(), ([(6,)], [(7,)]))
