"""A system with certificates encrypts every port, and takes no module that lacks its secrets."""

import base64
import re
import shutil
import ssl
import struct
import subprocess
import tempfile
import unittest
import urllib.request
from pathlib import Path

import psycopg2

import wire
from harness import OMEGA, PORT_BLOCK, omega, query, reserve_ports, wait_until

HOSTS = ["127.0.0.1", "localhost", "127.0.0.1"]


class Tls(unittest.TestCase):
    """One cluster of three. The first two run throughout, and tests start the third."""

    @classmethod
    def setUpClass(cls):
        cls.port = cls.enterClassContext(reserve_ports()).getsockname()[1] - PORT_BLOCK + 1
        cls.root = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="omega-test-")))
        (cls.root / "topology").write_text(
            f"[topology]\ncluster = {' '.join(HOSTS)}\nport = {cls.port}\ndata = {cls.root}/data\n"
            "[settings]\nthreads = 1\nmemory_limit = 256MB\n")
        for site in ("site", "other"):
            omega("init", cls.root / "topology", "--out", cls.root / site)
        cls.site = cls.root / "site"
        # A name and an address of one machine share its ports.
        for path in cls.site.rglob("omega.conf"):
            ports = iter(range(cls.port, cls.port + PORT_BLOCK))
            path.write_text(re.sub(r"(?<=_port = )\d+", lambda _: str(next(ports)),
                                   path.read_text()))
        modules = [cls.start(number, cls.site / "hosts" / host, cls.addClassCleanup)
                   for number, host in enumerate(HOSTS)]
        cls.password = (cls.site / "password").read_text().strip()
        cls.await_up(3)
        modules[2].terminate()
        modules[2].wait()

    @classmethod
    def await_up(cls, count):
        wait_until(lambda: omega("status", cls.site, "--json").stdout.count('"up"') == count,
                   f"{count} modules are up")

    @classmethod
    def start(cls, number, folder, add_cleanup):
        with open(cls.root / f"{number}.log", "w") as log:
            module = subprocess.Popen([OMEGA, "module", "--config", folder / "omega.conf", "--name",
                                       f"c0m{number}"], stderr=log)
        add_cleanup(module.wait)
        add_cleanup(module.kill)
        return module

    def url(self, number=0, options="sslmode=verify-full&sslrootcert={}/ca.crt"):
        return (f"postgresql://omega:{self.password}@{HOSTS[number]}:{self.port + 3 * number}"
                f"/omega?{options.format(self.site)}")

    def third_folder(self, *foreign_files):
        folder = shutil.copytree(self.site / "hosts" / HOSTS[2], self.root / self.id(),
                                 dirs_exist_ok=True)
        for name in foreign_files:
            shutil.copy(self.root / "other/hosts" / HOSTS[2] / name, folder)
        return folder

    def logs(self):
        return "".join(path.read_text() for path in self.root.glob("*.log"))

    def test_large_values_cross_both_kinds_of_channel(self):
        url = self.url(1) + "&channel_binding=require"
        query(url, "CREATE TABLE t AS SELECT i, repeat(md5(i::text), 9) AS s "
                   "FROM generate_series(1, 20000) i",
              f"INSERT INTO t VALUES (0, '{'x' * 3000000}')")
        self.start(2, self.third_folder(), self.addCleanup)
        self.await_up(3)
        rows = query(self.url(2), "SELECT s FROM t")
        self.assertEqual(sum(len(text) for (text,) in rows), 20000 * 288 + 3000000)
        self.assertIn("20001", omega("sql", self.site, "-c", "SELECT count(*) FROM t").stdout)

    def test_a_client_must_encrypt_and_can_tell_another_system(self):
        with self.assertRaisesRegex(psycopg2.OperationalError, "takes only TLS"):
            query(self.url(options="sslmode=disable"), "SELECT 1")
        with self.assertRaisesRegex(psycopg2.OperationalError, "certificate verify failed"):
            query(self.url().replace("/site/", "/other/"), "SELECT 1")
        with wire.Wire(self.url()) as client:
            client.send(wire.packet(struct.pack(">I", wire.SSL_REQUEST)), wire.query("SELECT 1"))
            self.assertIn(b"plain data after a TLS request", client.input.read())

    def test_packets_travel_and_run_sql(self):
        omega("packet", "bundle", self.url(), "--to", self.root / "bundle")
        self.assertEqual(len(list(self.root.glob("bundle/*/module.log"))), 2)
        self.assertEqual(len(list(self.root.glob("bundle/*/system/modules.csv"))), 1)

    def test_the_status_page_is_https(self):
        token = base64.b64encode(f"omega:{self.password}".encode()).decode()
        context = ssl.create_default_context(cafile=self.site / "ca.crt")
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}),
                                             urllib.request.HTTPSHandler(context=context))
        opener.addheaders = [("Authorization", f"Basic {token}")]
        with opener.open(f"https://127.0.0.1:{self.port + 2}/status.json") as answer:
            self.assertIn(b'"c0m1"', answer.read())
        with self.assertRaises(OSError):
            opener.open(f"http://127.0.0.1:{self.port + 2}/health")

    def expect_kept_out(self, folder, reason):
        self.start(2, folder, self.addCleanup)
        wait_until(lambda: re.search(reason, self.logs()), f"a log says {reason}")
        self.assertEqual(query(self.url(), "SELECT state FROM omega.modules WHERE module = 'c0m2'"),
                         [("down",)])

    def test_a_module_without_the_secret_gets_nowhere(self):
        self.expect_kept_out(self.third_folder("secret"), "does not know the system's secret")

    def test_a_module_of_another_authority_gets_nowhere(self):
        self.expect_kept_out(self.third_folder("ca.crt", "host.crt", "host.key"),
                             "TLS failed: certificate verify failed")

    def test_a_module_without_a_certificate_gets_nowhere(self):
        config = self.third_folder() / "omega.conf"
        config.write_text(re.sub("(authority|certificate|key)_file.*\n", "", config.read_text()))
        self.expect_kept_out(config.parent, "announced a frame")

    def test_a_module_refuses_to_start_exposed_or_with_the_wrong_files(self):
        def refusal(folder):
            return omega("module", "--config", folder / "omega.conf", "--name", "c0m2",
                         status=1).stderr

        self.assertIn("host.key", refusal(self.third_folder("host.key")))
        self.assertIn("host.crt", refusal(self.third_folder("host.key", "host.crt")))
        folder = self.third_folder()
        shutil.copytree(self.site / "hosts/localhost", folder, dirs_exist_ok=True)
        self.assertIn("is not a certificate for 127.0.0.1", refusal(folder))
        (folder / "host.key").chmod(0o644)
        self.assertIn("other users have access", refusal(folder))
        config = folder / "omega.conf"
        text = re.sub("(authority|certificate|key)_file.*\n", "", config.read_text())
        config.write_text(re.sub("host = .*", "host = 0.0.0.0", text))
        self.assertIn("not a loopback address, so TLS is required", refusal(folder))
