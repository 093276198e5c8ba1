"""omega checkpoint and omega restore, the schedule, and the views of checkpoints."""

import re
import unittest
from pathlib import Path

from bank import Transfers, audit, open_bank
from harness import System, SystemTest, omega, wait_until

ROWS = 20_000


def restore(folder: Path, *options: str) -> System:
    """A system that is not started yet."""
    copy = System()
    omega("restore", folder, copy.dir, f"--port={copy.port}", *options)
    copy.options = []
    return copy


def files_and_fetched(report: str) -> tuple[int, int]:
    found = re.search(r"(\d+) files, .* Fetched (\d+) of them", report)
    assert found, report
    return int(found[1]), int(found[2])


class CheckpointTest(SystemTest):
    shape = "2x2"

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        open_bank(cls.system.url)
        cls.system.query("CREATE TABLE t (id int PRIMARY KEY)")
        omega("load", cls.system.dir, "t",
              cls.system.write("t.csv", "".join(f"{i}\n" for i in range(ROWS))))

    def take(self, name: str, *options: str) -> Path:
        folder = self.system.root / name
        omega("checkpoint", self.system.dir, "--to", folder, *options)
        return folder

    def test_each_checkpoint_of_a_folder_restores_to_its_own_moment(self) -> None:
        folder, moments, counts = self.system.root / "moments", [], []
        with Transfers(self.system.url) as transfers:
            for module in self.system.modules()[:2]:
                before = set(transfers.acknowledged)
                done = omega("checkpoint", module.url, "--to", folder, "--keep=2")
                moments.append((before, next(transfers.numbers)))
                counts.append(files_and_fetched(done.stdout))
                transfers.await_progress()
        self.assertEqual(counts[0][0], counts[0][1])
        self.assertLess(counts[1][1], counts[1][0] / 2)
        self.assertEqual(omega("checkpoint", "--verify", folder).stdout.count("is whole"), 2)
        for number, (before, first_later) in enumerate(moments, 1):
            with restore(folder, f"--number={number}") as copy:
                stored = audit(copy.url)
                self.assertLessEqual(before, stored)
                self.assertLess(max(stored), first_later)
                self.assertEqual(copy.query("UPDATE accounts SET balance = 0",
                                            "INSERT INTO t VALUES (-1)", "SELECT count(*) FROM t"),
                                 [(ROWS + 1,)])

    def test_the_view_shows_each_clusters_place_in_its_log(self) -> None:
        self.take("viewed")
        rows = self.system.query(
            "SELECT cluster, participants, log_index > 0, messages_in_flight = (SELECT count(*)"
            "   FROM omega.checkpoint_messages m JOIN omega.modules ON module = receiver"
            "   WHERE checkpoint = id AND modules.cluster = c.cluster)"
            " FROM omega.checkpoints c WHERE id = (SELECT max(id) FROM omega.checkpoints)"
            " ORDER BY 1")
        self.assertEqual(rows, [(0, 4, True, True), (1, 4, True, True)])

    def test_damage_is_named_and_nothing_is_restored(self) -> None:
        folder = self.take("damaged")
        missing, damaged = sorted(folder.glob("files/*.seg"))[:2]
        missing.unlink()
        content = bytearray(damaged.read_bytes())
        content[len(content) // 2] ^= 1
        damaged.write_bytes(content)
        target = self.system.root / "never"
        for words in (("checkpoint", "--verify", folder), ("restore", folder, target)):
            complaint = omega(*words, status=1).stderr
            self.assertIn(f'{missing.name}" is missing', complaint)
            self.assertIn(f'{damaged.name}" is damaged', complaint)
        self.assertFalse(target.exists())
        omega("checkpoint", "--verify", self.take("damaged"))

    def test_nothing_is_overwritten(self) -> None:
        folder = self.take("kept")
        self.assertIn("holds a system already",
                      omega("restore", folder, self.system.dir, status=1).stderr)
        self.assertIn("which is no checkpoint",
                      omega("checkpoint", self.system.dir, "--to", self.system.root,
                            status=1).stderr)
        self.assertEqual(self.system.query("SELECT count(*) FROM t"), [(ROWS,)])


class ScheduleTest(unittest.TestCase):
    def test_the_latest_checkpoints_are_kept(self) -> None:
        system = System("1x1", ["checkpoint_interval_s=1", "checkpoint_keep=2"])
        folder = system.root / "scheduled"
        system.options.append(f"--set=checkpoint_folder={folder}")
        with system:
            system.query("CREATE TABLE t AS SELECT 7 AS n")
            count = "SELECT count(*) FROM omega.checkpoints WHERE scheduled"
            wanted = max(system.query(count)[0][0] + 2, 3)
            wait_until(lambda: system.query(count)[0][0] >= wanted, "checkpoints are taken")
            omega("down", system.dir)
            self.assertEqual(omega("checkpoint", "--verify", folder).stdout.count("is whole"), 2)
            with restore(folder) as copy:
                self.assertEqual(copy.query("SELECT n FROM t"), [(7,)])
