"""Disks that fill up, and disks that a newer version wrote."""

import errno
import io
import os
import subprocess
import unittest
from contextlib import closing
from pathlib import Path

import psycopg2

from harness import System, connect, omega, query, wait_until

MB = 1 << 20


class SmallDisk:
    """A file system in memory, in a mount namespace that ends with its holder."""

    def __init__(self, mount_point, megabytes):
        mount_point.mkdir()
        script = f'mount -t tmpfs -o size={megabytes}m none "$0" && echo ready && exec cat'
        self.holder = subprocess.Popen(["unshare", "-rm", "sh", "-c", script, mount_point],
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.is_mounted = self.holder.stdout.readline() == b"ready\n"
        self.path = Path(f"/proc/{self.holder.pid}/root{mount_point}")

    def close(self):
        self.holder.communicate()

    def free(self):
        status = os.statvfs(self.path)
        return status.f_bavail * status.f_frsize

    def fill(self, left):
        """Takes the free space, as another program might."""
        with open(self.path / "filler", "ab", buffering=0) as file:
            try:
                while (excess := self.free() - left) > 0:
                    file.write(bytes(min(excess, MB)))
            except OSError as error:
                assert error.errno == errno.ENOSPC


def sqlstate(url, *statements):
    try:
        query(url, *statements)
    except psycopg2.Error as error:
        return error.pgcode or str(error)
    return None


class FullDisk(unittest.TestCase):
    def start(self, shape, *settings):
        """The system's c0m0 is on the small disk."""
        self.system = System(shape, settings)
        self.disk = self.enterContext(closing(SmallDisk(self.system.root / "small", 100)))
        self.enterContext(self.system)
        if not self.disk.is_mounted:
            self.skipTest("this user may not make a mount namespace")
        omega("down", self.system.dir)
        subprocess.run(["cp", "-a", self.system.dir / "c0m0/disk0", self.disk.path], check=True)
        config = self.system.dir / "omega.conf"
        config.write_text(config.read_text().replace(
            "[module c0m0]\n", f"[module c0m0]\ndisk = {self.disk.path}/disk0\n"))
        self.system.up()
        self.pids = [module.pid for module in self.system.modules()]
        self.url = self.system.modules()[0].url
        query(self.url, "CREATE TABLE t (id int PRIMARY KEY, body text UNIQUE)",
              "CREATE TABLE spare (id int PRIMARY KEY, body text)",
              "INSERT INTO t SELECT x, x::text FROM generate_series(1, 1000) AS x",
              "INSERT INTO spare VALUES (0, '')")

    def wait_until_rows_get(self, expected):
        wait_until(lambda: sqlstate(self.url, "BEGIN", "INSERT INTO t VALUES (0, '')") == expected,
                   f"an insert gets {expected}")

    def assert_no_module_ended(self):
        self.assertEqual([module.pid for module in self.system.modules()], self.pids)

    def copy(self, first, count):
        rows = "".join(f"{first + row}\t{os.urandom(500).hex()}\n" for row in range(count))
        with closing(connect(self.url)) as connection:
            connection.cursor().copy_expert("COPY spare FROM STDIN", io.StringIO(rows), size=MB)

    def test_rows_are_refused_while_reads_deletes_and_drops_work_until_there_is_room(self):
        self.start("1x3")
        self.disk.fill(left=20 * MB)
        self.wait_until_rows_get("53100")
        for sql in ("INSERT INTO spare VALUES (1, 'keyed')", "UPDATE spare SET body = 'all'",
                    "UPDATE spare SET body = 'keyed' WHERE id = 0",
                    "INSERT INTO spare SELECT x, '' FROM generate_series(1, 100000) AS x"):
            self.assertEqual(sqlstate(self.url, sql), "53100", sql)
        self.assertRaisesRegex(psycopg2.Error, "nearly full", self.copy, 1, 10)

        self.disk.fill(left=0)
        wait_until(lambda: not (self.disk.path / "disk0/ballast").exists(), "space is given up")
        query(self.url, "DELETE FROM t WHERE id = 1", "DELETE FROM t WHERE id > 500")
        self.assertEqual(query(self.url, "DROP TABLE spare", "SELECT count(*) FROM t"), [(499,)])
        query(self.url, "TRUNCATE t")
        (self.disk.path / "filler").unlink()
        self.wait_until_rows_get(None)
        self.assert_no_module_ended()

    def test_a_disk_that_loads_have_filled_is_freed_by_a_drop(self):
        self.start("1x1")
        self.disk.fill(left=50 * MB)
        loads = 0
        with self.assertRaises(psycopg2.Error) as caught:
            for loads in range(20):
                self.copy(1 + loads * 5000, 5000)
        self.assertEqual(caught.exception.pgcode, "53100")
        self.assertEqual(query(self.url, "SELECT count(*) FROM spare"), [(1 + loads * 5000,)])
        query(self.url, "DROP TABLE spare")
        wait_until(lambda: self.disk.free() > 40 * MB, "the table's files are gone")
        self.wait_until_rows_get(None)
        self.assert_no_module_ended()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*")
            if path.is_file() and path.name != "lock"}


class NewerFormat(unittest.TestCase):
    def test_the_disk_is_refused_by_name_and_left_untouched(self):
        system = self.enterContext(System("1x3"))
        system.query("CREATE TABLE t AS SELECT 1 AS id")
        victim = system.modules()[0]
        system.kill([victim])
        mark = Path(victim.disk[0]) / "mark"
        mark.write_text(mark.read_text().replace("format 1:", "format 2:"))
        before = contents(mark.parent)
        self.assertIn("has disk format 2, but this version of Omega reads format 1",
                      omega("up", system.dir, status=1).stderr)
        self.assertEqual(contents(mark.parent), before)
