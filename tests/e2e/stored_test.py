"""Systems and checkpoints that earlier builds wrote keep opening.

Run as a program with NAME, this makes tests/fixtures/NAME.tar.xz from NAME.sql.
"""

import re
import shutil
import sys
import tarfile
import unittest

import psycopg2

from harness import ROOT, System, omega, query

FIXTURES = ROOT / "tests/fixtures"
RELATIONS = ["kinds", "items", "events", "stock", "totals", "kept_totals"]
LEFT_OUT = re.compile(r"/(ballast|lock|module\.log|password|secret)$")


def statements(name):
    return (FIXTURES / f"{name}.sql").read_text().split(";\n")[:-1]


def write_secrets(folder):
    """Packets on the disks are signed with the secret, so it is the same each time."""
    for name in ("secret", "password"):
        (folder / name).write_text("0" * 64 + "\n")
        (folder / name).chmod(0o600)


def contents(system):
    return [sorted(omega("sql", system.dir, "--csv", "-c", f"TABLE shop.{name}").stdout.split("\n"))
            for name in RELATIONS]


def make_fixture(name):
    def without_owner(member):
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return None if LEFT_OUT.search(member.name) else member

    with System("2x2") as system, tarfile.open(FIXTURES / f"{name}.tar.xz", "x:xz") as archive:
        omega("down", system.dir)
        write_secrets(system.dir)
        system.up()
        omega("packet", "set", system.dir, "checkpoint_keep=5")
        omega("packet", "stats", system.dir)
        system.query(*statements(name)[:-2])
        omega("down", system.dir)
        system.up()
        system.query(*statements(name)[-2:])  # These are in the log alone.
        omega("checkpoint", system.dir, "--to", system.root / "checkpoint")
        system.kill(system.modules())
        for folder in ("system", "checkpoint"):
            archive.add(system.root / folder, folder, filter=without_owner)


class FormatOne(unittest.TestCase):
    name = "format-1"

    @classmethod
    def setUpClass(cls):
        with System("1x1") as fresh:
            fresh.query(*statements(cls.name))
            cls.expected = contents(fresh)

    def setUp(self):
        self.system = System()
        self.system.options = []
        self.addCleanup(self.system.remove)
        with tarfile.open(FIXTURES / f"{self.name}.tar.xz") as archive:
            archive.extractall(self.system.root)

    def check_and_use(self):
        system = self.system
        self.assertEqual(contents(system), self.expected)
        self.assertEqual(
            [system.query(sql) for sql in (
                "SELECT label, added FROM shop.items WHERE id = 7",
                "SELECT count(*) FROM shop.items WHERE day = '2020-01-03'",
                "SELECT place FROM shop.stock"
                " WHERE day = '2022-01-07' AND place = 'place 1' AND price = 1.5",
                "SELECT obj_description('shop.items'::regclass)",
                "INSERT INTO shop.events DEFAULT VALUES RETURNING number > 50, what")],
            [[("changed last", 42)], [(2,)], [("place 1",)], [("all that is for sale",)],
             [(True, "nothing")]])
        for sqlstate, values in [("23505", "9, 'a', 'new', 1"), ("23505", "0, 'a', 'label 9', 1"),
                                 ("23503", "0, 'z', 'new', 1"), ("23514", "0, 'a', 'new', -1")]:
            with self.assertRaises(psycopg2.Error) as caught:
                system.query(f"INSERT INTO shop.items VALUES ({values})")
            self.assertEqual(caught.exception.pgcode, sqlstate)
        as_reader = re.sub(r"//.*@", "//reader:only%20for%20this%20test@", system.url)
        self.assertEqual(query(as_reader, "SELECT count(*) FROM shop.totals"), [(3,)])
        self.assertEqual(system.query("DELETE FROM shop.kinds", "VACUUM",
                                      "SELECT count(*) FROM shop.items"), [(196,)])

    def test_the_system_opens(self):
        config = self.system.dir / "omega.conf"
        ports = iter(range(self.system.port, self.system.port + 99))
        config.write_text(re.sub(r"(?<=_port = )\d+", lambda _: str(next(ports)),
                                 config.read_text()))
        write_secrets(self.system.dir)
        self.system.up()
        self.assertEqual(self.system.query("SELECT name, value, count(*)"
                                           " FROM omega.distributed_settings GROUP BY 1, 2"),
                         [("checkpoint_keep", "5", 4)])
        self.check_and_use()
        for module in self.system.modules():
            self.assertNotIn("rebuilt", (self.system.dir / module.name / "module.log").read_text())

    def test_the_checkpoint_restores(self):
        shutil.rmtree(self.system.dir)
        omega("restore", self.system.root / "checkpoint", self.system.dir,
              f"--port={self.system.port}")
        self.system.up()
        self.check_and_use()


if __name__ == "__main__":
    make_fixture(sys.argv[1])
