"""Reads and runs .slt files: SQL with its expected results, in records between empty lines.

    statement ok            statement error 22012      query IT rowsort
    CREATE TABLE t (...)    SELECT 1 / 0               SELECT id, name FROM t
                                                       ----
                                                       1<tab>one

A row is a line of values as the server prints them, with tabs between them; NULL is NULL, and the
empty string is (empty). rowsort ignores the order of rows. Lines that start with # are comments,
except among the rows. A file runs on one connection, and the public schema is emptied after it.
"""

import difflib
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import psycopg2
from psycopg2.extensions import new_type, register_type, string_types

from harness import Connection, connect, execute, query

HEADING = re.compile(r"statement ok|(?:statement|query) error(?: (?P<sqlstate>[0-9A-Z]{5}))?"
                     r"|query \w+(?: (?P<order>rowsort|nosort))?")
AS_TEXT = new_type(tuple(string_types), "AS_TEXT", lambda text, _: text)


@dataclass(frozen=True)
class Record:
    line: int
    heading: re.Match[str]
    sql: str
    rows: list[str]


def read_records(path: Path) -> Iterator[Record]:
    text = path.read_text() + "\n"
    for block in re.finditer(r"(?:.+\n)+", text):
        line = text.count("\n", 0, block.start()) + 1
        request, _, rows = block[0].partition("\n----\n")
        lines = [each for each in request.splitlines() if not each.startswith("#")]
        if not lines:
            continue
        heading = HEADING.fullmatch(lines[0].partition("#")[0].strip())
        if heading is None:
            raise ValueError(f"{path}:{line}: not the start of a record: {lines[0]}")
        yield Record(line, heading, "\n".join(lines[1:]), rows.split("\n")[:-1])


def show(value: str | None) -> str:
    return "NULL" if value is None else value or "(empty)"


def find_fault(connection: Connection, record: Record) -> str | None:
    expects_error = record.heading[0].split()[1] == "error"
    try:
        rows = execute(connection, record.sql)
    except psycopg2.Error as error:
        if expects_error and error.pgcode and record.heading["sqlstate"] in (None, error.pgcode):
            return None
        return f"failed with {error.pgcode}: {error}"
    if expects_error:
        return f"succeeded, but the record says: {record.heading[0]}"
    if record.heading[0] == "statement ok":
        return None
    lines = "".join("\t".join(map(show, row)) + "\n" for row in rows).split("\n")[:-1]
    expected = record.rows
    if record.heading["order"] == "rowsort":
        expected, lines = sorted(expected), sorted(lines)
    difference = difflib.unified_diff(expected, lines, "expected", "got", lineterm="")
    return "\n".join(difference) or None


def run_file(url: str, path: Path, prologue: str) -> list[str]:
    """Returns a report for each record that failed."""
    records = list(read_records(path))
    with closing(connect(url)) as connection:
        register_type(AS_TEXT, connection)
        execute(connection, prologue)
        reports = [f"{path}:{record.line}\n{record.sql}\n{fault}" for record in records
                   if not connection.closed and (fault := find_fault(connection, record))]
    query(url, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return reports
