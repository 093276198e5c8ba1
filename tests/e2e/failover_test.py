"""Planned stops, repair, forced recovery and changes of membership, on real processes."""

import os
import shutil
import signal
import threading
import unittest
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg2

from harness import Module, System, connect, execute, omega, query, wait_until

ROWS = 100_000
TOTAL = "SELECT count(*), sum(id) FROM t"
ANSWER = [(ROWS, ROWS * (ROWS - 1) // 2)]
ACCOUNTS = 32


def fill(system: System) -> None:
    system.query("CREATE TABLE t (id int PRIMARY KEY)",
                 "CREATE TABLE accounts (id int PRIMARY KEY, n int)",
                 "INSERT INTO accounts VALUES " + ",".join(f"({i},0)" for i in range(ACCOUNTS)))
    omega("load", system.dir, "t", system.write("t.csv", "".join(f"{i}\n" for i in range(ROWS))))


def lose(system: System, victims: Sequence[Module], disks: slice = slice(None)) -> None:
    system.kill(victims)
    for victim in victims:
        for directory in victim.disk[disks]:
            shutil.rmtree(directory)


def names(modules: Sequence[Module]) -> list[str]:
    return [module.name for module in modules]


class FailoverTest(unittest.TestCase):
    @contextmanager
    def undisturbed_client(self, url: str) -> Iterator[None]:
        """Runs short transactions and scans meanwhile, none of which may fail."""
        is_done, failures, commits = threading.Event(), [], []

        def work() -> None:
            with closing(connect(url)) as connection:
                while not is_done.wait(0.002):
                    try:
                        execute(connection, "BEGIN")
                        for account in (len(commits), len(commits) + 1):
                            execute(connection, "UPDATE accounts SET n = n + 1"
                                                f" WHERE id = {account % ACCOUNTS}")
                        execute(connection, "COMMIT")
                        commits.append(1)
                        if len(commits) % 10 == 0:
                            self.assertEqual(execute(connection, TOTAL), ANSWER)
                    except (psycopg2.Error, AssertionError) as error:
                        failures.append(error)
                        return

        [(before,)] = query(url, "SELECT sum(n) FROM accounts")
        thread = threading.Thread(target=work)
        thread.start()
        try:
            wait_until(lambda: commits or failures, "the client has begun")
            yield
        finally:
            is_done.set()
            thread.join()
        self.assertEqual(failures, [])
        self.assertEqual(query(url, "SELECT sum(n) FROM accounts"), [(before + 2 * len(commits),)])

    def test_a_rolling_restart_fails_no_transaction_on_another_module(self) -> None:
        with System("2x3") as system:
            fill(system)
            gateway = system.modules(cluster=0, role="follower")[0]
            with self.undisturbed_client(gateway.url):
                for module in system.modules()[::-1]:
                    if module.name != gateway.name:
                        os.kill(module.pid, signal.SIGTERM)
                        wait_until(lambda: not system.modules(pid=module.pid), "it has stopped")
                        system.up()
            elections = system.query("SELECT DISTINCT algorithm FROM omega.elections")
            self.assertEqual(elections, [("bully",)])

    def test_one_lost_directory_is_rebuilt(self) -> None:
        with System("1x3", ["disks=2"]) as system:
            fill(system)
            for disk in (0, 1):
                victim = system.modules()[disk]
                lose(system, [victim], slice(disk, disk + 1))
                system.up()
                self.assertTrue(list(Path(victim.disk[disk]).rglob("*.seg")))
            system.kill(system.modules()[2:])
            self.assertEqual(system.query(TOTAL), ANSWER)

    def test_directories_that_all_went_missing_cost_nothing_once_they_are_back(self) -> None:
        with System("1x2", ["disks=2"]) as system:
            fill(system)
            modules = system.modules()
            system.kill(modules)
            for module in modules:
                os.rename(module.disk[1], module.disk[1] + ".away")
            self.assertIn("too few modules are up", omega("up", system.dir, status=1).stderr)
            omega("down", system.dir)
            for module in modules:
                shutil.rmtree(module.disk[1])
                os.rename(module.disk[1] + ".away", module.disk[1])
            system.up()
            self.assertEqual(system.query(TOTAL), ANSWER)

    def test_a_lost_majority_is_recovered_only_when_confirmed(self) -> None:
        with System("2x3") as system:
            fill(system)
            recover = ("recover", system.dir, "--cluster", 1)
            self.assertIn("needs no recovery", omega(*recover, "--yes", status=1).stderr)
            [survivor] = system.modules(cluster=1, role="coordinator")
            others = system.modules(cluster=1, role="follower")
            system.kill([survivor, *others])
            self.assertIn("disks are sound", omega(*recover, "--yes", status=1).stderr)
            for module in others:
                shutil.rmtree(module.disk[0])
            refused = omega(*recover, status=1)
            self.assertIn(f"had not reached {survivor.name} is lost", refused.stdout)
            self.assertIn("nothing was changed", refused.stderr)
            omega(*recover, "--yes")
            system.kill(system.modules(name=survivor.name))
            self.assertEqual(system.query("UPDATE accounts SET n = 1", TOTAL), ANSWER)

    def test_a_lone_module_with_a_damaged_log_starts_only_once_recovered(self) -> None:
        with System("1x1") as system:
            system.query("CREATE TABLE t (word text)", "INSERT INTO t VALUES ('kept')",
                         "INSERT INTO t VALUES ('rots')")
            [module] = system.modules()
            system.kill([module])
            path = min(Path(module.disk[0], "log").iterdir())
            data = bytearray(path.read_bytes())
            data[len(data.rstrip(b"\0")) - 1] ^= 1
            path.write_bytes(data)
            self.assertIn("is damaged", omega("up", system.dir, status=1).stderr)
            omega("recover", system.dir, "--cluster", 0, "--yes")
            self.assertIn(("kept",), system.query("INSERT INTO t VALUES ('new')", "TABLE t"))

    def test_modules_are_added_replaced_and_removed_while_clients_work(self) -> None:
        with System("2x3") as system:
            fill(system)
            with (system.dir / "omega.conf").open("a") as config:
                config.write("# The owner's note.\n")
            with self.undisturbed_client(system.modules(cluster=0)[0].url):
                omega("add-module", system.dir, "--cluster", 1)
                for command in ("replace-module", "remove-module"):
                    coordinator = system.modules(cluster=1, role="coordinator")[0]
                    omega(command, system.dir, coordinator.name)
            lose(system, system.modules(cluster=1)[:1])
            omega("replace-module", system.dir, system.modules(state="down")[0].name)
            left = names(system.modules(state="up"))
            self.assertEqual(len(left), 6)
            self.assertIn("c1m5", left)
            self.assertEqual(system.query("SELECT module FROM omega.modules ORDER BY 1"),
                             [(name,) for name in left])
            self.assertIn("owner's note", (system.dir / "omega.conf").read_text())

            system.kill(system.modules())
            system.up()
            self.assertEqual(names(system.modules()), left)
            [newest] = system.modules(name="c1m5")
            self.assertEqual(query(newest.url, "UPDATE accounts SET n = 0", TOTAL), ANSWER)
            work = query(newest.url, "SET omega.work_stealing = off", TOTAL,
                         "SELECT min(rows_scanned) > 0 FROM omega.last_query_work")
            self.assertEqual(work, [(True,)])

    def test_the_only_module_can_be_replaced_but_not_removed(self) -> None:
        with System("1x1") as system:
            fill(system)
            self.assertIn("only copy", omega("remove-module", system.dir, "c0m0", status=1).stderr)
            self.assertIn("no cluster 1",
                          omega("add-module", system.dir, "--cluster", 1, status=1).stderr)
            omega("replace-module", system.dir, "c0m0")
            self.assertIn("no module", omega("remove-module", system.dir, "c0m0", status=1).stderr)
            self.assertEqual(names(system.modules()), ["c0m1"])
            self.assertEqual(system.query("UPDATE accounts SET n = 1", TOTAL), ANSWER)
