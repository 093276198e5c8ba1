"""A 2x3 system from `omega init`, on six hosts whose links are cut and healed.

hosts_test.py runs this as root, with the path of `omega` as its argument.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

os.environ["OMEGA"] = sys.argv.pop()

from harness import OMEGA, PATIENCE_SECONDS, omega, wait_until  # noqa: E402
from network import Network  # noqa: E402

NAMES = [f"c{cluster}m{member}" for cluster in range(2) for member in range(3)]
TOTALS = "SELECT count(*), sum(id) FROM t"


def totals(count: int) -> str:
    return f"{count},{count * (count + 1) // 2}"


def insert(first: int, last: int) -> str:
    return f"INSERT INTO t SELECT * FROM generate_series({first}, {last})"


class Partitions(unittest.TestCase):
    def setUp(self) -> None:
        self.network = Network(len(NAMES))
        self.host = dict(zip(NAMES, self.network.hosts))
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="omega-test-")))
        self.site = self.root / "site"
        hosts = self.network.hosts
        (self.root / "topology").write_text(
            f"[topology]\ncluster = {' '.join(hosts[:3])}\ncluster = {' '.join(hosts[3:])}\n"
            f"data = {self.root}/data\n[settings]\nthreads = 1\nmemory_limit = 256MB\n")
        omega("init", self.root / "topology", "--out", self.site)
        for name in NAMES:
            self.start(name)
        self.await_whole()

    def start(self, name: str) -> None:
        folder = shutil.copytree(self.site / "hosts" / self.host[name], self.root / name)
        module = subprocess.Popen([*self.network.on(self.host[name]), OMEGA, "module", "--config",
                                   f"{folder}/omega.conf", "--name", name])
        self.addCleanup(module.wait)
        self.addCleanup(module.kill)

    def modules(self) -> list[dict[str, str]]:
        return json.loads(omega("status", self.site, "--json").stdout)["modules"]

    def coordinators(self) -> list[str]:
        return [each["name"] for each in self.modules()
                if (each["state"], each["role"]) == ("up", "coordinator")]

    def await_whole(self) -> None:
        wait_until(lambda: all(each["state"] == "up" for each in self.modules())
                   and len(self.coordinators()) == 2, "every module is up")

    def sql(self, name: str, *statements: str) -> subprocess.CompletedProcess[str]:
        """From the module's own host, and through that module."""
        return subprocess.run(
            [*self.network.on(self.host[name]), OMEGA, "sql", self.urls[name], "--csv",
             *(f"--command={each}" for each in statements)],
            capture_output=True, text=True, timeout=PATIENCE_SECONDS)

    def succeed(self, name: str, statement: str) -> str:
        done = self.sql(name, statement)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.strip().rpartition("\n")[2]

    def assert_gets_no_answer(self, name: str, statement: str) -> None:
        done = self.sql(name, "SET statement_timeout = '1s'", statement)
        self.assertEqual((done.returncode, done.stdout), (1, ""), done.stderr)
        self.assertIn("ERROR", done.stderr)

    def test_cut_and_heal(self) -> None:
        self.urls = {each["name"]: each["url"] for each in self.modules()}
        self.succeed("c0m0", "CREATE TABLE t (id int PRIMARY KEY)")
        self.succeed("c1m2", insert(1, 1000))

        old = self.coordinators()[0]
        self.network.cut_off(self.host[old])
        wait_until(lambda: len(set(self.coordinators()) - {old}) == 2, "another is elected")
        self.succeed("c1m0", insert(1001, 2000))
        self.assertEqual(self.succeed("c1m1", TOTALS), totals(2000))
        self.assert_gets_no_answer(old, TOTALS)
        self.network.heal()
        self.await_whole()
        self.assertEqual(self.succeed(old, TOTALS), totals(2000))

        self.network.cut_off(*self.network.hosts[3:])
        self.assert_gets_no_answer("c0m0", TOTALS)
        self.assert_gets_no_answer("c1m0", insert(5001, 6000))
        self.network.heal()
        self.await_whole()
        wait_until(lambda: self.sql("c1m0", TOTALS).returncode == 0, "the clusters meet again")
        self.succeed("c1m0", insert(2001, 3000))
        for name in NAMES:
            self.assertEqual(self.succeed(name, TOTALS), totals(3000))


if __name__ == "__main__":
    unittest.main()
