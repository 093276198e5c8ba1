"""omega up, down, url and status."""

import json
import os
import re
import signal
import socket
import subprocess
import unittest
from pathlib import Path

from harness import OMEGA, PATIENCE_SECONDS, System, SystemTest, omega, query


class CommandLine(unittest.TestCase):
    def test_every_command_has_help_with_examples(self) -> None:
        names = re.findall(r"(?m)^  ([a-z]+(?: [a-z]+)?)  ", omega("--help").stdout)
        self.assertIn("up", names)
        for name in names:
            self.assertRegex(omega(*name.split(), "--help").stdout, f"(?s)Examples.*omega {name}")

    def test_version(self) -> None:
        self.assertRegex(omega("--version").stdout, r"^omega \d+\.\d+\.\d+\n$")

    def test_misuse_exits_with_2_and_names_the_fault(self) -> None:
        for line, fault in [("", "Usage"), ("fly", "fly"), ("up", "DIR"), ("url a b", '"b"'),
                            ("up a --wings", "--wings"), ("up a --port", "needs a value"),
                            ("up a --modules 0", "--modules must be"),
                            ("up a --set election=coin", "chang-roberts")]:
            with self.subTest(line):
                self.assertIn(fault, omega(*line.split(), status=2).stderr)

    def test_a_folder_without_a_system_is_named(self) -> None:
        for command in ("down", "url", "status", "sql"):
            self.assertIn('no system in "/nowhere"', omega(command, "/nowhere", status=1).stderr)


class Making(unittest.TestCase):
    def setUp(self) -> None:
        self.system = System("1x3")
        self.addCleanup(self.system.remove)

    def refusal(self, *options: str) -> str:
        message = omega("up", self.system.dir, *self.system.options, *options, status=1).stderr
        self.assertFalse((self.system.dir / "omega.conf").exists())
        return message

    def test_quorums_that_do_not_intersect_are_refused(self) -> None:
        self.assertIn("do not always intersect", self.refusal("--set=read_quorum=1"))

    def test_a_port_in_use_is_named(self) -> None:
        with socket.create_server(("127.0.0.1", self.system.port + 1)):
            self.assertIn(f"port {self.system.port + 1}", self.refusal())

    def test_a_folder_of_other_files_is_left_alone(self) -> None:
        self.system.dir.mkdir()
        (self.system.dir / "thesis.tex").touch()
        self.assertIn("holds other files", self.refusal())


class Running(SystemTest):
    settings = ("disks=2",)

    def test_status_describes_every_module(self) -> None:
        modules = self.system.modules(state="up")
        self.assertEqual([module.name for module in modules],
                         ["c0m0", "c0m1", "c0m2", "c1m0", "c1m1", "c1m2"])
        self.assertEqual([m.cluster for m in modules if m.role == "coordinator"], [0, 1])
        for module in modules:
            self.assertEqual(query(module.url, "SELECT 1"), [(1,)])
            self.assertEqual([Path(disk).is_dir() for disk in module.disk], [True, True])

    def test_status_of_a_url_shows_no_password(self) -> None:
        text = omega("status", self.system.modules()[0].url, "--json").stdout
        self.assertEqual(len(json.loads(text)["modules"]), 6)
        self.assertNotIn((self.system.dir / "password").read_text().strip(), text)

    def test_url_lists_every_module_and_a_coordinator_first(self) -> None:
        addresses = re.findall(r"127\.0\.0\.1:\d+", self.system.url)
        self.assertEqual(len(set(addresses)), 6)
        self.assertIn(addresses[0], self.system.modules(role="coordinator")[0].url)

    def test_secrets_are_private(self) -> None:
        for path in (self.system.dir / "password", self.system.dir / "secret"):
            self.assertEqual(path.stat().st_mode & 0o077, 0)
            for module in self.system.modules():
                command = Path(f"/proc/{module.pid}/cmdline").read_text()
                self.assertNotIn(path.read_text().strip(), command)

    def test_up_starts_only_what_is_missing(self) -> None:
        before = {module.pid for module in self.system.modules()}
        victim = self.system.modules(role="follower")[0]
        self.system.kill([victim])
        self.assertEqual([m.name for m in self.system.modules(state="down")], [victim.name])
        omega("up", self.system.dir, *self.system.options)
        after = {module.pid for module in self.system.modules(state="up")}
        self.assertEqual((before - after, len(after)), ({victim.pid}, 6))

    def test_up_does_not_change_a_system(self) -> None:
        done = omega("up", self.system.dir, "--clusters=3", status=2)
        self.assertIn("other options", done.stderr)

    def test_a_client_with_no_other_module_outwaits_one_that_has_others(self) -> None:
        frozen, other = self.system.modules(role="follower")[:2]
        frozen_first = other.url.replace("@", re.findall(r"@[\d.:]+", frozen.url)[0] + ",")
        os.kill(frozen.pid, signal.SIGSTOP)
        with subprocess.Popen([OMEGA, "sql", frozen.url, "--csv", "-c", "SELECT 7 AS n"],
                              stdout=subprocess.PIPE, text=True) as lone:
            try:
                for _ in range(2):
                    omega("sql", frozen_first, "-c", "SELECT 1")
            finally:
                os.kill(frozen.pid, signal.SIGCONT)
            self.assertEqual(lone.communicate(timeout=PATIENCE_SECONDS)[0], "n\n7\n")
        self.system.up()

    def test_a_frozen_module_is_down_and_can_be_stopped(self) -> None:
        self.addCleanup(self.system.up)
        victim = self.system.modules(role="follower")[0]
        os.kill(victim.pid, signal.SIGSTOP)
        self.assertEqual([m.pid for m in self.system.modules(state="down")], [victim.pid])
        omega("down", self.system.dir)
        self.assertEqual(len(self.system.modules(state="down", pid=None)), 6)
        self.assertIn("omega up", omega("sql", self.system.dir, "-c", "", status=1).stderr)


class Blackout(unittest.TestCase):
    def test_finished_loads_come_back_and_nothing_of_an_unfinished_one(self) -> None:
        with System() as system:
            system.query("CREATE TABLE t (id int PRIMARY KEY, note text)")
            for first in (0, 50_000):
                rows = "".join(f"{i}|note {i}\n" for i in range(first, first + 50_000))
                omega("load", system.dir, "t", system.write("t.tbl", rows))

            # Once the pipe has taken these rows the server has nearly all of them, but no end.
            command = [OMEGA, "sql", str(system.dir), "-c", "COPY t FROM STDIN"]
            with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL,
                                  text=True) as unfinished:
                print(*(f"{i}\tnote" for i in range(100_000, 900_000)), sep="\n",
                      file=unfinished.stdin, flush=True)
                system.kill(system.modules())
                unfinished.communicate(timeout=PATIENCE_SECONDS)
            self.assertEqual(unfinished.returncode, 1)

            system.up()
            for module in system.modules():
                self.assertEqual(query(module.url, "SELECT count(*), sum(id) FROM t"),
                                 [(100_000, sum(range(100_000)))])

    def test_up_straight_after_a_kill_waits_for_the_dying(self) -> None:
        with System("1x3") as system:
            old = {module.pid for module in system.modules()}
            for pid in old:
                os.kill(pid, signal.SIGKILL)
            system.up()
            self.assertEqual(len(system.modules(state="up")), 3)
            self.assertTrue(old.isdisjoint(module.pid for module in system.modules()))
