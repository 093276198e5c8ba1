"""Every file in tests/slt gives the same answers on every shape."""

import re
from collections.abc import Callable
from pathlib import Path

import slt
from harness import ROOT, SystemTest

REPORTS_SHOWN = 5


class SltTest(SystemTest):
    """Each subclass gets a test for each file."""

    prologue = "SELECT 1"

    def __init_subclass__(cls) -> None:
        for path in sorted((ROOT / "tests/slt").rglob("*.slt")):
            name = re.sub(r"\W", "_", str(path.relative_to(ROOT / "tests/slt").with_suffix("")))
            setattr(cls, f"test_{name}", cls.make_test(path))

    @staticmethod
    def make_test(path: Path) -> Callable[["SltTest"], None]:
        def test(self: SltTest) -> None:
            reports = slt.run_file(self.system.url, path, self.prologue)
            if reports:
                self.fail("\n\n".join([f"{len(reports)} records failed", *reports[:REPORTS_SHOWN]]))
        return test


class OneModule(SltTest):
    shape = "1x1x2"


class TwoClustersOfThree(SltTest):
    shape = "2x3"


class ThreeClustersOnPortableCode(SltTest):
    shape = "3x1"
    settings = ("io_method=poll",)
    prologue = "SET omega.simd = off"


class TwoModulesThatSpillAtEveryChance(SltTest):
    shape = "1x2"
    prologue = "SET omega.spilling = forced"


class Runner(SystemTest):
    shape = "1x1"

    def test_reports_every_kind_of_mismatch(self) -> None:
        wrong = ["query I\nSELECT 1\n----\n2", "query I\nSELECT 1\n----",
                 "query T\nSELECT ''\n----\nNULL", "statement ok\nSELECT 1 / 0",
                 "statement error\nSELECT 1", "statement error 42601\nSELECT 1 / 0"]
        right = ["query IT\nSELECT 1.50, NULL\n----\n1.50\tNULL", "statement error\nSELECT 1 / 0"]
        path = self.system.write("mixed.slt", "\n\n".join(wrong + right))
        self.assertEqual(len(slt.run_file(self.system.url, path, "SELECT 1")), len(wrong))
