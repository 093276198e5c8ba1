"""omega gen tpch."""

import re
import tempfile
import unittest
from collections import Counter, defaultdict
from decimal import Decimal
from pathlib import Path

from harness import System, omega

Tables = dict[str, list[list[str]]]


class Generate(unittest.TestCase):
    def write(self, *options: str) -> Path:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory())) / "new"
        omega("gen", "tpch", "--scale=0.01", "--out", folder, *options)
        return folder

    def read(self, *options: str) -> Tables:
        return {path.stem: [line.split("|") for line in path.read_text().splitlines()]
                for path in self.write(*options).glob("*.tbl")}

    def test_only_the_seed_changes_the_files(self) -> None:
        one = self.read("--skew=2", "--threads=1")
        self.assertTrue(one == self.read("--skew=2", "--threads=5"))
        self.assertTrue(one["orders"] != self.read("--skew=2", "--seed=1")["orders"])

    def test_sizes_keys_and_correlations_hold_at_any_skew(self) -> None:
        for skew in ("0", "1", "2"):
            with self.subTest(skew):
                tables = self.read(f"--skew={skew}")
                self.check_lines(tables)
                self.assertAlmostEqual(len(tables.pop("lineitem")), 60_000, delta=1500)
                self.assertEqual({name: len(rows) for name, rows in tables.items()},
                                 {"region": 5, "nation": 25, "supplier": 100, "customer": 1500,
                                  "part": 2000, "partsupp": 8000, "orders": 15_000})

    def check_lines(self, tables: Tables) -> None:
        supplies = {(row[0], row[1]) for row in tables["partsupp"]}
        prices = {row[0]: Decimal(row[7]) for row in tables["part"]}
        self.assertEqual(len(supplies), 8000)
        lines = defaultdict(list)
        for line in tables["lineitem"]:
            lines[line[0]].append(line)
            self.assertIn((line[1], line[2]), supplies)
            self.assertEqual(Decimal(line[5]), int(line[4]) * prices[line[1]])
            self.assertEqual(line[9] == "O", line[10] > "1995-06-17")
            self.assertEqual(line[8] == "N", line[12] > "1995-06-17")
        self.assertEqual(list(lines), [order[0] for order in tables["orders"]])
        for key, customer, status, total, day, *_ in tables["orders"]:
            self.assertTrue(1 <= int(customer) <= 1500 and int(customer) % 3 != 0)
            self.assertEqual({line[9] for line in lines[key]}, set(status.replace("P", "OF")))
            self.assertTrue(all(day < line[10] < line[12] for line in lines[key]))
            charged = sum(Decimal(line[5]) * (1 - Decimal(line[6])) * (1 + Decimal(line[7]))
                          for line in lines[key])
            self.assertTrue(0 <= charged - Decimal(total) < Decimal("0.01") * len(lines[key]))

    def test_comments_hold_the_phrases_that_queries_look_for(self) -> None:
        tables = self.read()
        special = sum(bool(re.search("special.*requests", row[8])) for row in tables["orders"])
        self.assertTrue(50 < special < 500, special)
        self.assertRegex("\n".join(row[6] for row in tables["supplier"]), "Customer.*Complaints")

    def test_skew_concentrates_orders_customers_dates_parts_and_suppliers(self) -> None:
        uniform, skewed = self.read(), self.read("--skew=2")
        for table, column in [("lineitem", 0), ("lineitem", 1), ("lineitem", 2), ("orders", 1),
                              ("orders", 4)]:
            shares = [max(Counter(row[column] for row in rows).values()) / len(rows)
                      for rows in (uniform[table], skewed[table])]
            self.assertTrue(shares[0] < 0.02 and shares[1] > 0.4, (table, column, shares))

    def test_the_files_load_and_skew_makes_fragments_uneven(self) -> None:
        folder = self.write("--skew=2")
        with System("2x1") as system:
            omega("sql", system.dir, "-f", folder / "schema.sql")
            for path in folder.glob("*.tbl"):
                omega("load", system.dir, path.stem, path)
            [(most, total)] = system.query("SELECT max(row_count), sum(row_count) "
                                           "FROM omega.fragments WHERE table_name = 'lineitem'")
        self.assertEqual(total, (folder / "lineitem.tbl").read_text().count("\n"))
        self.assertGreater(most / total, 0.4)
