"""Statements that are too large or too slow are refused or stopped, and ordinary ones are not."""

from concurrent.futures import ThreadPoolExecutor

import psycopg2

from harness import PATIENCE_SECONDS, SystemTest

# Each would take minutes inside one batch of rows, or inside one call.
SLOW = [
    "SELECT count(*) FROM generate_series(1, 100000) AS x "
    "WHERE repeat('a', 20) || 'c' || x || 'b' ~ '^(a+)+b$'",
    "SELECT repeat('a', 5000000) LIKE '%' || repeat('a_', 500000) || 'b%'",
    "SELECT count(*) FROM long WHERE body LIKE '%' || repeat('a_', 500000) || 'b%'",
    "UPDATE long SET body = '' WHERE id = 1 AND body LIKE '%' || repeat('a_', 500000) || 'b%'",
    "SELECT repeat('a', 400000) || 'dc' ~ '(?:a|b)(?=[ab]*c)[ab]'",
    "SELECT ltrim(repeat('a', 9000000), repeat('b', 9000000) || 'a')",
    "SELECT translate(repeat('a', 9000000), repeat('b', 9000000), 'c')",
    "SELECT array_agg(x) @> array_agg(x) FROM generate_series(1, 300000) AS x",
    "SELECT jsonb_agg(x) @> jsonb_agg(x) FROM generate_series(1, 200000) AS x",
]


def listed(pattern, count):
    return ", ".join(pattern.format(number) for number in range(count))


class Limits(SystemTest):
    shape = "1x1"
    settings = ["memory_limit=256MB"]

    def assert_fails(self, sqlstate, *statements):
        pool = ThreadPoolExecutor()
        self.addCleanup(pool.shutdown, wait=False)
        with self.assertRaises(psycopg2.Error) as caught:
            pool.submit(self.system.query, *statements).result(PATIENCE_SECONDS)
        self.assertEqual(caught.exception.pgcode, sqlstate)

    def test_a_timeout_stops_an_expression_that_is_slow_by_itself(self):
        self.create_table("long", "id int PRIMARY KEY, body text")
        self.system.query("INSERT INTO long VALUES (1, repeat('a', 5000000))")
        for sql in SLOW:
            with self.subTest(sql):
                self.assert_fails("57014", "SET statement_timeout = '400ms'", sql)

    def test_a_timeout_stops_the_parser(self):
        # Run to its end, the parser would find the last word wrong.
        sql = f"SELECT 1 IN ({listed('{}', 200000)}) FROM"
        self.assert_fails("42601", sql)
        for _ in range(3):
            self.assert_fails("57014", "SET statement_timeout = 1", sql)
        self.assert_fails("42601", sql)

    def test_more_long_texts_than_parsing_threads_each_get_their_own_answer(self):
        def ask(number):
            return self.system.query(*[f"SELECT {number} /* {' ' * 70000} */"] * 10)

        with ThreadPoolExecutor(32) as pool:
            self.assertEqual(list(pool.map(ask, range(32))), [[(n,)] for n in range(32)])

    def test_what_is_past_a_limit_is_refused(self):
        series = "SELECT 1 FROM generate_series(1, 2) AS x "
        for sqlstate, sql in [
            ("54000", "SELECT 1 IN (" + "1," * 3000000 + "1)"),
            ("53200", "SELECT 1 IN (" + "1," * 1000000 + "1)"),
            ("53200", r"SELECT E'''\'', $a$'$a$, 1 /* /* ' */ */ IN (" + "1," * 1000000 + "1)"),
            ("53200", series + "WHERE " + " OR ".join(f"x = x + {n}" for n in range(150000))),
            ("54001", "SELECT 1" + " + 1" * 1001),
            ("54001", "SELECT '" + "[" * 1001 + "]" * 1001 + "'::jsonb"),
            ("54001", "SELECT 1" + " UNION ALL SELECT 1" * 900),
            ("54011", "SELECT " + listed("{}", 1665)),
            ("54011", series + "GROUP BY " + listed("x + {}", 20000)),
            ("54011", series + "ORDER BY " + listed("x + {}", 20000)),
            ("54011", "CREATE TABLE wide (" + listed("c{} int", 1601) + ")"),
            ("54000", "SELECT repeat(repeat('x', 1000000), 1000000)"),
        ]:
            with self.subTest(sql[:60]):
                self.assert_fails(sqlstate, sql)

    def test_long_lists_and_long_texts_are_ordinary(self):
        self.assertEqual(self.system.query(f"SELECT 49999 IN ({listed('{}', 50000)})"), [(True,)])
        words = "a, " * 1500000
        for quoted in (f"'{words}'", f"E'{words}'", f"$x${words}$x$ /* {words} */"):
            self.assertEqual(self.system.query(f"SELECT length({quoted})"), [(len(words),)])
