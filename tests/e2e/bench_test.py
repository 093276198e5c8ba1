"""omega bench and omega drill, at sizes that say nothing about speed."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest.mock import patch

from harness import OMEGA, omega, wait_until

TINY = ("--scale=0.01", "--runs=1")


class ScratchTest(unittest.TestCase):
    def setUp(self) -> None:
        self.files = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(patch.dict(os.environ, TMPDIR=str(self.scratch)))

    def report(self, *words: object) -> str:
        text = omega(*words).stdout
        self.assertEqual(list(self.scratch.iterdir()), [])
        return text


class Benchmarks(ScratchTest):
    def test_scan_reports_rates_beside_the_bandwidth(self) -> None:
        self.assertRegex(self.report("bench", "scan", *TINY),
                         r"(?s)bandwidth: [\d.]+ .B/s.* filter and sum .* [\d.]+ .B \| +\d+%")

    def test_skew_draws_a_bar_for_each_module_of_each_rival(self) -> None:
        text = self.report("bench", "skew", *TINY, "--skews=0,3", "--modules=2")
        self.assertEqual(text.count("| c0m"), 2 * (2 + 2 + 1))
        self.assertRegex(text.partition("skew 3")[2], r"(?s) SN .* [789]\d% \| █.* CE ")

    def test_tpch_runs_the_built_in_queries(self) -> None:
        text = self.report("bench", "tpch", *TINY, "--skews=0,2")
        self.assertEqual((text.count("brand_margins"), text.count("geometric mean")), (2, 2))

    def test_tpch_names_the_query_of_a_folder_that_fails(self) -> None:
        (self.files / "first.sql").write_text("SELECT count(*) FROM nation;")
        (self.files / "second.sql").write_text("SELECT nope FROM nation;")
        done = omega("bench", "tpch", *TINY, "--modules=1", "--queries", self.files, status=1)
        self.assertIn('query second: column "nope"', done.stderr)

    def test_churn_finds_every_update_after_a_restart(self) -> None:
        text = self.report("bench", "churn", "--scale=0.01", "--updates=2000", "--runs=1")
        self.assertIn("2,000 updates", text)
        self.assertIn("The table holds every update.", text)

    def test_oltp_accounts_for_every_commit(self) -> None:
        text = self.report("bench", "oltp", "--seconds=1", "--accounts=50", "--clusters=2")
        self.assertRegex(text, r"(?s) transfer +\| +[1-9].*add up")

    def test_checkpoint_compares_throughput(self) -> None:
        text = self.report("bench", "checkpoint", "--seconds=1", "--accounts=50", "--modules=1")
        self.assertRegex(text, r"(?s)Took [1-9]\d* checkpoints.* is \d+% of normal.*add up")

    def test_coord_finds_the_textbook_costs(self) -> None:
        text = self.report("bench", "coord", "--members=9")
        self.assertRegex(text, r" ricart-agrawala +\| +16\.0 \| +2\.0 \| +16\.0 \| +1\.0")
        self.assertRegex(text, r" lamport +\| +24\.0 \| +2\.0 ")
        self.assertRegex(text, r" hirschberg-sinclair +\| +[1-9]")

    def test_a_run_that_is_killed_leaves_nothing(self) -> None:
        with subprocess.Popen([OMEGA, "bench", "oltp", "--seconds=1000", "--accounts=50"],
                              stderr=subprocess.PIPE, text=True) as run:
            assert run.stderr is not None
            self.assertIn("Running", run.stderr.readline())
            pids = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
            run.kill()
        self.assertEqual(len(pids), 4)  # Three modules and the janitor.
        wait_until(lambda: not any(self.scratch.iterdir()), "the scratch folder is gone")
        wait_until(lambda: not any(Path(f"/proc/{pid}/cwd").exists() for pid in pids),
                   "its processes have ended")


class Drills(ScratchTest):
    def test_the_system_survives_every_fault(self) -> None:
        for fault in ("follower", "coordinator", "all", "freeze", "partition", "one-way",
                      "slow-disk", "wipe", "checkpoint", "rebalance"):
            with self.subTest(fault):
                report = self.report("drill", "--fault", fault, "--seconds=1", "--ledger=5")
                self.assertIn("PASSED", report)
                self.assertRegex(report, r"descriptors.*\n.*\n.* [MG]B\W+[1-9]\d+\W.* MB")

    def test_a_lost_commit_fails_the_drill_and_its_page(self) -> None:
        page = self.files / "drill.html"
        done = omega("drill", "--fault=tamper", "--seconds=1", "--html", page, status=1)
        for text in (done.stdout, page.read_text()):
            self.assertIn("FAILED", text)
            self.assertIn("is missing from the ledger", text)
        self.assertIn("<svg", page.read_text())
        self.assertEqual(len(list(self.scratch.glob("*/system/*/module.log"))), 6)
