"""A scratch PostgreSQL server on loopback, and connections that keep values as text."""
import io
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import psycopg2
import psycopg2.extensions

from harness import connect, execute, reserve_ports
from schema import Table

POSTGRES_PROGRAMS = Path("/usr/lib/postgresql/15/bin")
LOAD_ROWS = 3000

Row = tuple[str | None, ...]


@dataclass
class Answer:
    types: list[int] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    sqlstate: str = ""
    message: str = ""


class Connection:
    def __init__(self, url: str, timeout_seconds: int) -> None:
        psycopg2.extensions.string_types.clear()
        self.connection = connect(url)
        self.execute(f"SET statement_timeout = '{timeout_seconds}s'")

    def execute(self, sql: str) -> None:
        execute(self.connection, sql)

    def ask(self, sql: str) -> Answer:
        try:
            with self.connection.cursor() as cursor:
                cursor.execute(sql)
                types = [column.type_code for column in cursor.description or ()]
                return Answer(types, cursor.fetchall())
        except psycopg2.Error as error:
            return Answer(sqlstate=error.pgcode or "08006", message=str(error).splitlines()[0])

    def create(self, table: Table, placement: str) -> None:
        self.execute(f"DROP TABLE IF EXISTS {table.name}")
        self.execute(f"{table.definition} {placement}")
        step = max(LOAD_ROWS, len(table.rows) * 2 // 3)
        for start in range(0, len(table.rows), step):
            lines = ("\t".join(r"\N" if value is None else value for value in row) + "\n"
                     for row in table.rows[start:start + step])
            with self.connection.cursor() as cursor:
                cursor.copy_expert(f"COPY {table.name} FROM STDIN", io.StringIO("".join(lines)))


def run_quietly(*command: str | Path, user: str | None) -> None:
    subprocess.run(command, user=user, cwd="/", check=True, stdout=subprocess.DEVNULL)


@contextmanager
def scratch_postgres() -> Iterator[str]:
    user = "postgres" if os.getuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="omega-postgres-") as folder, reserve_ports() as guard:
        if user:
            shutil.chown(folder, user)
        port, control = guard.getsockname()[1] - 1, POSTGRES_PROGRAMS / "pg_ctl"
        run_quietly(POSTGRES_PROGRAMS / "initdb", "--no-sync", "--auth=trust",
                    "--username=postgres", "--encoding=UTF8", "--locale=C.UTF-8", folder, user=user)
        run_quietly(control, "start", "-D", folder, "-l", f"{folder}/log", "-o",
                    f"-h 127.0.0.1 -p {port} -k {folder} -c fsync=off -c jit=off -c timezone=UTC "
                    "-c work_mem=64MB -c max_parallel_workers_per_gather=0",
                    user=user)
        try:
            yield f"postgresql://postgres@127.0.0.1:{port}/postgres"
        finally:
            run_quietly(control, "stop", "-D", folder, "-m", "immediate", user=user)
