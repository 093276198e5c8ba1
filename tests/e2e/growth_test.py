"""add-cluster, rebalance and remove-cluster, on systems that are in use."""

import io
import itertools
import subprocess
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg2

from bank import Transfers, audit, open_bank
from harness import OMEGA, PATIENCE_SECONDS, System, SystemTest, connect, execute, omega, query

ROWS = 20_000
SHUTTLE_STEPS = 3
# With one cluster, each module reads the small table whole. With more, that would lose rows.
JOIN = ("SELECT count(*), sum(t.id), count(DISTINCT note) FROM t"
        " JOIN kinds ON kinds.id = t.kind JOIN notes ON notes.id = kinds.id")
ANSWER = [(ROWS, ROWS * (ROWS - 1) // 2, 10)]
PLACES = "SELECT cluster, state, fragments FROM omega.clusters ORDER BY 1"


def fill(system: System) -> None:
    system.query("CREATE TABLE t (id int PRIMARY KEY, kind int, tag int UNIQUE)",
                 "CREATE TABLE kinds (id int PRIMARY KEY)",
                 "CREATE TABLE notes (id int PRIMARY KEY, note text) WITH (replicated = true)",
                 "INSERT INTO kinds SELECT generate_series(0, 9)",
                 "INSERT INTO notes SELECT id, 'n' || id FROM kinds")
    omega("load", system.dir, "t",
          system.write("t.csv", "".join(f"{i},{i % 10},{-i}\n" for i in range(ROWS))))


class GrowthTest(unittest.TestCase):
    def expect_answers(self, system: System) -> None:
        for module in system.modules():
            self.assertEqual(query(module.url, JOIN), ANSWER)
            self.assertRaises(psycopg2.errors.UniqueViolation, query, module.url,
                              "INSERT INTO t VALUES (-1, 0, -77)")

    def test_a_system_grows_and_shrinks_unnoticed_and_restores_in_its_new_shape(self) -> None:
        with System("1x2") as system, closing(connect(system.url)) as reader:
            fill(system)
            open_bank(system.url)
            execute(reader, "BEGIN ISOLATION LEVEL REPEATABLE READ")
            self.assertEqual(execute(reader, JOIN), ANSWER)
            with Transfers(system.url) as transfers:
                self.assertIn("Would add cluster 1",
                              omega("add-cluster", system.dir, "--dry-run").stdout)
                omega("add-cluster", system.dir)
                omega("add-cluster", system.dir, "--modules=1")
                self.expect_answers(system)
                self.assertIn("Would move 2", omega("rebalance", system.dir, "--dry-run").stdout)
                self.assertEqual(system.query(PLACES),
                                 [(0, "member", 32), (1, "member", 0), (2, "member", 0)])
                self.assertIn("1 of 2", omega("rebalance", system.url).stderr)
                for _, _, fragments in system.query(PLACES):
                    self.assertIn(fragments, range(9, 14))
                self.expect_answers(system)
                omega("remove-cluster", system.dir, 1)
                transfers.await_progress()
            self.assertEqual(execute(reader, "SELECT count(*) FROM ledger"), [(0,)])
            self.assertEqual(execute(reader, JOIN), ANSWER)
            self.assertEqual([module.name for module in system.modules()], ["c0m0", "c0m1", "c2m0"])
            self.expect_answers(system)
            self.assertEqual(audit(system.url), set(transfers.acknowledged))

            omega("checkpoint", system.dir, "--to", system.root / "backup")
            copy = System()
            copy.options = []
            omega("restore", system.root / "backup", copy.dir, f"--port={copy.port}")
            with copy:
                self.assertEqual(copy.query(PLACES), system.query(PLACES))
                self.expect_answers(copy)
                self.assertEqual(audit(copy.url), set(transfers.acknowledged))

    def test_a_rebalance_that_is_killed_with_every_module_resumes(self) -> None:
        with System("1x1") as system:
            fill(system)
            omega("add-cluster", system.dir)
            with subprocess.Popen([OMEGA, "rebalance", system.dir], stderr=subprocess.PIPE,
                                  stdout=subprocess.DEVNULL, text=True) as run:
                assert run.stderr is not None
                self.assertIn("1 of 1", run.stderr.readline())
                system.kill(system.modules())
                run.kill()
            system.up()
            self.expect_answers(system)
            omega("rebalance", system.dir)
            self.assertIn(system.query(PLACES)[0][2], range(14, 19))
            self.expect_answers(system)


def shuttle(url: str, moved: threading.Semaphore, is_done: threading.Event) -> None:
    """Takes four fragments from one cluster to the other and back, again and again."""
    with closing(connect(url)) as connection:
        for turn in itertools.takewhile(lambda _: not is_done.is_set(), itertools.count()):
            lap, fragment = divmod(turn, 4)
            execute(connection,
                    f"SELECT omega.move_fragment({fragment}, {(lap + fragment + 1) % 2})")
            moved.release()


class ShuttleTest(unittest.TestCase):
    def test_every_kind_of_write_meets_fragments_that_come_and_go(self) -> None:
        moved, is_done = threading.Semaphore(0), threading.Event()
        with System("2x2") as system, ThreadPoolExecutor() as background, \
                closing(connect(system.modules()[-1].url)) as connection:
            execute(connection, "CREATE TABLE t (id int PRIMARY KEY, n int, tag serial UNIQUE)")
            shuttling = background.submit(shuttle, system.url, moved, is_done)
            rows: dict[int, int] = {}
            try:
                for step in range(SHUTTLE_STEPS):
                    new = range(step * 1000, (step + 1) * 1000)
                    connection.cursor().copy_expert("COPY t (id, n) FROM STDIN",
                                                    io.StringIO("".join(f"{i}\t0\n" for i in new)))
                    rows.update(dict.fromkeys(new, 0))
                    rows = {i: n + (i % 3 == 0) for i, n in rows.items() if i % 17 != step % 17}
                    for sql in ("UPDATE t SET n = n + 1 WHERE id % 3 = 0",
                                f"DELETE FROM t WHERE id % 17 = {step % 17}",
                                f"ALTER TABLE t ADD c{step} int DEFAULT {step}",
                                "VACUUM t" if step % 2 else "BEGIN; ALTER TABLE t ADD gone text;"
                                                            "UPDATE t SET gone = 'x'; ROLLBACK"):
                        while moved.acquire(blocking=False):
                            pass
                        execute(connection, sql)
                        self.assertTrue(moved.acquire(timeout=PATIENCE_SECONDS))
                    self.assertEqual(
                        execute(connection, "SELECT count(*), count(DISTINCT tag), sum(n),"
                                            f" sum(c{step}) FROM t"),
                        [(len(rows), len(rows), sum(rows.values()), step * len(rows))])
            finally:
                is_done.set()
                shuttling.result()
            system.kill(system.modules())
            system.up()
            self.assertEqual(system.query("SELECT id, n FROM t ORDER BY id"), sorted(rows.items()))


class RefusalTest(SystemTest):
    shape = "2x1"

    def test_commands_name_what_is_wrong(self) -> None:
        for cluster, status, complaint in ((0, 1, "cluster 0 cannot be removed"),
                                           (5, 1, "has no cluster 5"), ("x", 2, 'not "x"')):
            self.assertIn(complaint,
                          omega("remove-cluster", self.system.dir, cluster, status=status).stderr)
        self.assertIn("No move", omega("rebalance", self.system.dir).stdout)

    def test_functions_name_what_is_wrong(self) -> None:
        url = self.system.modules(cluster=0)[0].url
        for sql, complaint in (("SELECT omega.move_fragment(32, 0)", "from 0 to 31"),
                               ("SELECT omega.move_fragment(0, -1)", "no cluster -1"),
                               ("SELECT omega.retire_cluster(1)", "still holds fragments"),
                               ("BEGIN; SELECT omega.move_fragment(0, 1)", "transaction block")):
            self.assertRaisesRegex(psycopg2.Error, complaint, query, url, sql)

    def test_a_move_waits_for_a_writer_until_lock_timeout(self) -> None:
        self.create_table("held", "id int PRIMARY KEY")
        with closing(connect(self.system.url)) as writer:
            execute(writer, "BEGIN; LOCK TABLE held")
            self.assertRaises(psycopg2.errors.LockNotAvailable, self.system.query,
                              "SET lock_timeout = 200", "SELECT omega.move_fragment(0, 1)")
        self.assertEqual(self.system.query(PLACES), [(0, "member", 16), (1, "member", 16)])
