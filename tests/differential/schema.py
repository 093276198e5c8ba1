"""Random tables, with skewed values and NULLs."""
import datetime
from dataclasses import dataclass
from enum import Enum
from random import Random

TABLE_SIZES = (5000, 200, 40, 7, 0)
WORDS = ("a", "ab", "abc", "b", "B", "", "a b", "é", "special requests", "long enough to borrow",
         "long enough to differ", "12", "%", "zz ")
FIRST_DAY = datetime.date(1999, 12, 25)


class Kind(Enum):
    """A family of types whose values can meet in one expression. Its value is one of them."""

    BOOL = "boolean"
    INT = "integer"
    NUMERIC = "numeric"
    FLOAT = "float8"
    TEXT = "text"
    DATE = "date"
    TIMESTAMP = "timestamp"


TYPES = {
    Kind.BOOL: ("boolean",),
    Kind.INT: ("smallint", "integer", "bigint"),
    Kind.NUMERIC: ("numeric(15, 2)", "numeric(30, 6)", "numeric"),
    Kind.FLOAT: ("float8",),
    Kind.TEXT: ("text", "varchar(30)", "char(25)"),
    Kind.DATE: ("date",),
    Kind.TIMESTAMP: ("timestamp",),
}


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[Column]
    definition: str
    placement: str  # Omega's own clause
    rows: list[list[str | None]]


def spell(kind: Kind, number: int) -> str:
    """Give the text of the value of this kind that a small number stands for."""
    match kind:
        case Kind.BOOL:
            return "true" if number % 2 else "false"
        case Kind.INT:
            return str(number)
        case Kind.NUMERIC | Kind.FLOAT:
            # Quarters add up exactly in any order, even as floats.
            return f"{number / 4:g}"
        case Kind.TEXT:
            repeat, index = divmod(abs(number), len(WORDS))
            return WORDS[index] + (str(repeat) if repeat else "")
        case Kind.DATE:
            return str(FIRST_DAY + datetime.timedelta(days=number * 5))
        case Kind.TIMESTAMP:
            midnight = datetime.datetime.combine(FIRST_DAY, datetime.time())
            return str(midnight + datetime.timedelta(hours=number * 30))


def random_values(random: Random, kind: Kind, count: int) -> list[str | None]:
    spread = random.choice((2, 8, 8, 40, 300, 3000))
    if kind == Kind.INT and count > max(TABLE_SIZES):
        spread = random.choice((8, 3000, 30_000, 30_000))
    skew = random.choice((1, 1, 3, 8))
    lowest = random.choice((0, 0, -spread // 2))
    null_share = random.choice((0, 0, 0.1, 0.1, 0.6))
    numbers = [lowest + int(spread * random.random() ** skew) for _ in range(count)]
    if random.random() < 0.2:
        numbers.sort()
    return [None if random.random() < null_share else spell(kind, n) for n in numbers]


def random_table(random: Random, name: str, size: int) -> Table:
    kinds = [Kind.INT, Kind.INT, Kind.TEXT, Kind.NUMERIC] + random.choices(list(Kind), k=4)
    columns = [Column(f"{kind.name[0].lower()}{i}", kind) for i, kind in enumerate(kinds)]
    parts = ["id integer" + random.choice(("", " PRIMARY KEY"))]
    parts += [f"{column.name} {random.choice(TYPES[column.kind])}" for column in columns]
    placement = random.choice(("", "", "WITH (fragment_key = 'i0')", "WITH (fragment_key = 'i0')",
                               "WITH (fragment_key = 't2, i1')", "WITH (replicated = true)"))
    values: list[list[str | None]] = [[str(i) for i in range(size)]]
    values += [random_values(random, kind, size) for kind in kinds]
    return Table(name, [Column("id", Kind.INT)] + columns,
                 f"CREATE TABLE {name} ({', '.join(parts)})", placement,
                 [list(row) for row in zip(*values)])


def random_tables(random: Random, sizes: tuple[int, ...]) -> list[Table]:
    return [random_table(random, f"t{size}", size) for size in sizes]
