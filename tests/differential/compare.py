"""Compare Omega's answers to random queries with PostgreSQL's. A seed fixes tables and queries."""
import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from random import Random

from analytics import Analytics
from functions import TIME_ZONES
from harness import System
from large import LARGE_TABLE_SIZES, LargeQueries
from queries import Query
from schema import TABLE_SIZES, Kind, random_tables
from servers import Answer, Connection, Row, scratch_postgres

STEALING_MODES = ("off", "forced")
QUERIES_PER_CHANGE = 15
# A query that takes PostgreSQL too long is left out.
POSTGRES_SECONDS, OMEGA_SECONDS = 3, 120
FLOAT_OID, CHAR_OID, NUMERIC_OID = 701, 1042, 1700


def canonical(value: str | None, oid: int) -> str | None:
    """Give one spelling to all the values that are equal."""
    if value is None:
        return None
    if oid == NUMERIC_OID and "." in value:
        return value.rstrip("0").rstrip(".")
    if oid == CHAR_OID:
        return value.rstrip(" ")
    return "0" if oid == FLOAT_OID and value == "-0" else value


def rows_of(answer: Answer, query: Query) -> list[Row]:
    if query.is_exact:
        return answer.rows
    return [tuple(map(canonical, row, answer.types)) for row in answer.rows]


def difference(query: Query, expected: Answer, got: Answer) -> str:
    if got.sqlstate:
        return f"error {got.sqlstate}: {got.message}"
    if got.types != expected.types:
        return f"types {got.types}, not {expected.types}"
    wanted, found = rows_of(expected, query), rows_of(got, query)
    missing, extra = Counter(wanted) - Counter(found), Counter(found) - Counter(wanted)
    if missing or extra:
        return (f"{len(found)} rows for {len(wanted)}: missing {list(missing)[:3]}, "
                f"extra {list(extra)[:3]}")
    return "wrong order" if query.is_ordered and wanted != found else ""


def compare(seed: int, count: int, is_large: bool, postgres: Connection,
            omega: Connection) -> Iterator[str]:
    """Yield, for each comparison, what differs, or nothing."""
    random = Random(seed)
    tables = random_tables(random, LARGE_TABLE_SIZES if is_large else TABLE_SIZES)
    for table in tables:
        postgres.create(table, "")
        omega.create(table, table.placement)
        for column in table.columns:
            if is_large and column.kind == Kind.INT:
                for server in (postgres, omega):
                    server.execute(f"CREATE INDEX ON {table.name} ({column.name})")
    zone = random.choice(TIME_ZONES)
    for server in (postgres, omega):
        server.execute(f"SET TIME ZONE '{zone}'")
    postgres.execute("ANALYZE " + ", ".join(table.name for table in tables))
    queries = (LargeQueries if is_large else Analytics)(random, tables)
    for number in range(1, count + 1):
        is_change = number % QUERIES_PER_CHANGE == 0
        query = queries.change() if is_change else queries.query()
        expected = postgres.ask(query.sql)
        if expected.sqlstate:  # Whether a row that fails is ever reached depends on the plan.
            continue
        for mode in STEALING_MODES[:1] if is_change else STEALING_MODES:
            omega.execute(f"SET omega.work_stealing = {mode}")
            found = difference(query, expected, omega.ask(query.sql))
            yield found and f"seed {seed}, query {number}, stealing {mode}: {found}\n  {query.sql};"
            if found and (is_change or omega.connection.closed):
                return
            if found:
                break


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="the first seed")
    parser.add_argument("--seeds", type=int, default=2, help="how many for each shape")
    parser.add_argument("--queries", type=int, default=100, help="how many for each seed")
    parser.add_argument("--shapes", nargs="+", default=["1x1x2", "2x3x1", "4x1x1"],
                        help="clusters x modules x threads")
    parser.add_argument("--large", action="store_true", help="on tables of up to 150,000 rows")
    options = parser.parse_args()

    tally: Counter[bool] = Counter()
    with scratch_postgres() as postgres_url:
        postgres = Connection(postgres_url, POSTGRES_SECONDS)
        for index, shape in enumerate(options.shapes):
            first = options.seed + index * options.seeds
            with System(shape) as system:
                for seed in range(first, first + options.seeds):
                    omega = Connection(system.url, OMEGA_SECONDS)
                    for found in compare(seed, options.queries, options.large, postgres, omega):
                        tally[not found] += 1
                        if found:
                            print(f"shape {shape}, {found}", flush=True)
    print(f"{tally[True]} passed, {tally[False]} failed")
    return 1 if tally[False] else 0


if __name__ == "__main__":
    sys.exit(main())
