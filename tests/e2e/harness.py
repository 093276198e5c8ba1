"""What the end-to-end tests share: the `omega` command, and systems that never outlive a run.

A test file is named *_test.py. Its classes derive from SystemTest, or make a System of their own.
"""

import atexit
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
import unittest
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg2
from psycopg2.extensions import connection as Connection

ROOT = Path(__file__).resolve().parents[2]
OMEGA = str(Path(os.environ.get("OMEGA", ROOT / "build/omega")).resolve())
IS_SANITIZED = "OMEGA_SANITIZED" in os.environ
PATIENCE_SECONDS = 600 if IS_SANITIZED else 120  # Only a hang takes this long.
PORT_BLOCK = 100
FIRST_PORTS = range(10000, 15000, PORT_BLOCK)  # Below those that the kernel hands out.

Row = tuple[Any, ...]


def omega(*words: object, stdin: str = "", status: int = 0) -> subprocess.CompletedProcess[str]:
    """Runs the command, which must exit with this status."""
    done = subprocess.run([OMEGA, *map(str, words)], input=stdin, capture_output=True,
                          encoding="utf-8", errors="replace", timeout=PATIENCE_SECONDS)
    if done.returncode != status:
        raise AssertionError(f"omega {' '.join(map(str, words))}: exit {done.returncode}, "
                             f"not {status}\n{done.stdout}{done.stderr}")
    return done


def connect(url: str) -> Connection:
    connection = psycopg2.connect(url, connect_timeout=10)
    connection.autocommit = True
    return connection


def execute(connection: Connection, sql: str) -> list[Row]:
    watchdog = threading.Timer(PATIENCE_SECONDS, connection.cancel)
    watchdog.start()
    try:
        with connection.cursor() as cursor:
            cursor.execute(sql)
            return cursor.fetchall() if cursor.description else []
    finally:
        watchdog.cancel()


def query(url: str, *statements: str) -> list[Row]:
    """Runs the statements on a new connection, and returns the rows of the last."""
    with closing(connect(url)) as connection:
        return [execute(connection, sql) for sql in statements][-1]


def wait_until(holds: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting until {what}")
        time.sleep(0.02)


def can_bind(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


def reserve_ports() -> socket.socket:
    """Finds a free block of ports. The socket holds its last one, which keeps other runs out."""
    for first in FIRST_PORTS:
        try:
            guard = socket.create_server(("127.0.0.1", first + PORT_BLOCK - 1))
        except OSError:
            continue
        if all(can_bind(port) for port in range(first, first + PORT_BLOCK - 1)):
            return guard
        guard.close()
    raise AssertionError("found no free ports")


@dataclass(frozen=True)
class Module:
    """An entry of `omega status --json`."""

    name: str
    cluster: int
    state: str
    role: str
    pid: int
    url: str
    disk: list[str]

    def peak_mb(self) -> float:
        """The most memory that has been resident."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024


class System:
    """A local system, up inside a `with`. The shape is CLUSTERSxMODULES[xTHREADS]."""

    def __init__(self, shape: str = "2x3", settings: Sequence[str] = ()) -> None:
        self.guard = reserve_ports()
        self.port: int = self.guard.getsockname()[1] - PORT_BLOCK + 1
        self.root = Path(tempfile.mkdtemp(prefix="omega-test-"))  # Tests may keep files here.
        self.dir = self.root / "system"
        if IS_SANITIZED:  # The sanitizers do not see what io_uring reads and writes.
            settings = ["io_method=poll", *settings]
        self.options = [f"--port={self.port}", *(f"--set={setting}" for setting in settings)]
        for flag, count in zip(("clusters", "modules", "threads"), shape.split("x")):
            self.options.append(f"--{flag}={count}")
        atexit.register(self.remove)

    def __enter__(self) -> "System":
        omega("up", self.dir, *self.options)
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()

    def remove(self) -> None:
        atexit.unregister(self.remove)
        if (self.dir / "omega.conf").exists():
            omega("down", self.dir)
        shutil.rmtree(self.root)
        self.guard.close()

    @property
    def url(self) -> str:
        return omega("url", self.dir).stdout.strip()

    def up(self) -> None:
        omega("up", self.dir)

    def query(self, *statements: str) -> list[Row]:
        return query(self.url, *statements)

    def modules(self, **wanted: object) -> list[Module]:
        """Those whose fields have the given values, as in modules(cluster=0, role="follower")."""
        entries = json.loads(omega("status", self.dir, "--json").stdout)["modules"]
        return [Module(**{field: entry[field] for field in Module.__annotations__})
                for entry in entries if wanted.items() <= entry.items()]

    def kill(self, victims: Sequence[Module]) -> None:
        """Sends SIGKILL, and waits until the processes are gone."""
        for victim in victims:
            os.kill(victim.pid, signal.SIGKILL)
        pids = {victim.pid for victim in victims}
        wait_until(lambda: pids.isdisjoint(module.pid for module in self.modules()),
                   "the killed modules have ended")

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.root / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path


class SystemTest(unittest.TestCase):
    """Tests that share one system, which each leaves running."""

    shape = "2x3"
    settings: Sequence[str] = ()
    system: System

    @classmethod
    def setUpClass(cls) -> None:
        cls.system = cls.enterClassContext(System(cls.shape, cls.settings))

    def create_table(self, name: str, columns: str) -> None:
        """Makes a table that lasts until the end of the test."""
        self.system.query(f"CREATE TABLE {name} ({columns})")
        self.addCleanup(self.system.query, f"DROP TABLE IF EXISTS {name}")
