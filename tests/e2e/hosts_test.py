"""What real hosts need: omega init, clear errors, rotating logs, and a network that fails."""

import configparser
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from harness import OMEGA, PATIENCE_SECONDS, System, omega, wait_until

LOG_LIMIT = 10 << 20


class Init(unittest.TestCase):
    def setUp(self) -> None:
        root = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="omega-test-")))
        self.topology, self.site = root / "topology.conf", root / "site"

    def init(self, text: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        self.topology.write_bytes(text.encode())
        return omega("init", self.topology, "--out", self.site, status=status)

    def test_each_host_gets_the_same_configuration_and_private_secrets(self) -> None:
        done = self.init("\ufeff[topology]\r\ncluster = a b, c  # Paris\r\n  cluster = c d d\r\n"
                         "port = 7000\r\ndata = /x\r\n[settings]\r\nmemory_limit = 8GB\r\n")
        self.assertRegex(done.stdout, r" c +\| omega@c1m0 \| +7003 ")
        self.assertIn("c1m1 and c1m2 hold the same data", done.stderr)
        hosts = sorted((self.site / "hosts").iterdir())
        self.assertEqual([host.name for host in hosts], list("abcd"))
        for name in ("omega.conf", "secret", "password"):
            self.assertEqual({((host / name).read_text(), (host / name).stat().st_mode & 0o777)
                              for host in hosts}, {((self.site / name).read_text(), 0o600)})
        config = configparser.ConfigParser()
        config.read(hosts[0] / "omega.conf")
        self.assertEqual(config["settings"]["memory_limit"], "8GB")
        self.assertEqual(dict(config["module c1m2"]), {
            "cluster": "1", "host": "d", "client_port": "7003", "peer_port": "7004",
            "status_port": "7005", "disk": "/x/c1m2/disk0"})

    def test_a_mistake_is_named_with_its_line_and_nothing_is_made(self) -> None:
        for line, fault in [("clusters = a", "line 3: [topology] has no key"),
                            ("cluster =", "line 3: a cluster needs"),
                            ("cluster = ../a", 'line 3: "../a" is neither'),
                            ("cluster = a:5500", 'line 3: host "a:5500" has a port'),
                            ("data = here", "line 3: data must be an absolute path"),
                            ("port = 65535", "would pass 65535"),
                            ("a b c", "line 3: expected NAME = VALUE"),
                            ("[settings]\nelection = coin", "line 4: election must be one of"),
                            ("[settings]\nwrite_quorum = 1", "do not always intersect")]:
            with self.subTest(line):
                message = self.init(f"[topology]\ncluster = a b c\n{line}\n", status=1).stderr
                self.assertIn(str(self.topology), message)
                self.assertIn(fault, message)
                self.assertFalse(self.site.exists())

    def test_a_site_is_never_overwritten_but_gains_hosts(self) -> None:
        self.init("[topology]\ncluster = a\n")
        secret = (self.site / "secret").read_text()
        self.assertIn("holds a system already", self.init("[topology]\ncluster = b\n", 1).stderr)
        self.assertIn("no module has the host", omega("init-host", self.site, "b", status=1).stderr)
        with open(self.site / "omega.conf", "a") as config:
            config.write("[module c0m1]\ncluster = 0\nhost = b\nclient_port = 1\npeer_port = 2\n")
        omega("init-host", self.site, "b")
        self.assertEqual((self.site / "hosts/b/secret").read_text(), secret)
        self.assertIn("c0m1", (self.site / "hosts/b/omega.conf").read_text())

    def test_local_commands_leave_other_hosts_alone(self) -> None:
        self.init("[topology]\ncluster = 192.0.2.1\n")
        for command in ("up", "down"):
            self.assertIn("omega@c0m0", omega(command, self.site, status=1).stderr)


class Module(unittest.TestCase):
    def setUp(self) -> None:
        self.system = self.enterContext(System("1x1"))
        self.config = self.system.dir / "omega.conf"

    def refusal(self) -> str:
        return omega("module", "--config", self.config, "--name", "c0m0", status=1).stderr

    def test_a_wrong_setting_and_a_port_in_use_are_named(self) -> None:
        omega("down", self.system.dir)
        with socket.create_server(("127.0.0.1", self.system.port)):
            self.assertIn(f"port {self.system.port} on 127.0.0.1 is in use", self.refusal())
        good = self.config.read_text()
        self.addCleanup(self.config.write_text, good)
        self.config.write_text("[settings]\nio_method = fast\n" + good)
        self.assertIn(f"{self.config}, line 2: io_method must be one of io_uring, poll",
                      self.refusal())

    def test_a_restored_system_moves_to_a_site(self) -> None:
        root, port = self.system.root, self.system.port + 10
        self.system.query("CREATE TABLE t (id int)", "INSERT INTO t VALUES (42)")
        omega("checkpoint", self.system.dir, "--to", root / "backup")
        omega("restore", root / "backup", root / "restored", "--port", port)
        omega("init", "--out", root / "site", self.system.write(
            "topology", f"[topology]\ncluster = 127.0.0.1\nport = {port}\ndata = {root}/data\n"))
        shutil.copytree(root / "restored/c0m0", root / "data/c0m0")
        host = root / "site/hosts/127.0.0.1"
        self.addCleanup(omega, "down", host)
        omega("up", host)
        self.assertEqual(omega("sql", root / "site", "--csv", "-c", "TABLE t").stdout, "id\n42\n")

    def test_a_full_log_is_rotated_and_the_oldest_dropped(self) -> None:
        log = self.system.dir / "c0m0/module.log"
        for age in range(1, 5):
            Path(f"{log}.{age}").write_text(str(age))
        os.truncate(log, LOG_LIMIT)
        wait_until(lambda: Path(f"{log}.1").exists() and log.exists()
                   and log.stat().st_size < LOG_LIMIT, "the log is rotated")
        omega("down", self.system.dir)
        self.assertIn("stopping", log.read_text())
        self.assertIn("takes clients", Path(f"{log}.1").read_text())
        self.assertEqual([path.read_text() for path in sorted(log.parent.glob("*.log.[2-9]"))],
                         ["1", "2", "3"])


class Namespaces(unittest.TestCase):
    def test_six_hosts_survive_cut_links(self) -> None:
        done = subprocess.run(
            ["sudo"] * (os.geteuid() != 0)
            + [sys.executable, "-B", str(Path(__file__).with_name("partitions.py")), OMEGA],
            capture_output=True, text=True, timeout=5 * PATIENCE_SECONDS)
        self.assertEqual(done.returncode, 0, done.stderr)
