"""Random scalar expressions whose values do not depend on the plan, and that seldom fail."""
import re
from collections.abc import Callable
from random import Random

from functions import FUNCTION_FORMS
from schema import Column, Kind, spell

# In a form, {KIND} stands for an expression of that kind, and {SAME} for one of the result's.
ANY_KIND_FORMS = (
    "CASE WHEN {BOOL} THEN {SAME} ELSE {SAME} END",
    "CASE WHEN {BOOL} THEN {SAME} WHEN {BOOL} THEN {SAME} END",
    "CASE {INT} WHEN 0 THEN {SAME} WHEN {INT} THEN {SAME} END",
    "coalesce({SAME}, {SAME})", "nullif({SAME}, {SAME})", "greatest({SAME}, {SAME})",
    "least({SAME}, {SAME})",
)
FORMS = {
    Kind.BOOL: (
        "{BOOL} AND {BOOL}", "{BOOL} OR {BOOL}", "NOT {BOOL}", "{BOOL} IS NOT TRUE",
        "{TEXT} LIKE 'a%'", "{TEXT} NOT LIKE '%o%r%'", "{TEXT} LIKE '_b%'", "{TEXT} LIKE '%1'",
        "{TEXT} ILIKE 'b%'", "{INT} < {NUMERIC}", "{DATE} <= {TIMESTAMP}", "{FLOAT} > {INT}",
    ),
    Kind.INT: (
        "{INT} + {INT}::int8", "{INT}::int8 - {INT}", "{INT}::int8 * 3", "{INT} / 4", "{INT} % 7",
        "{INT} / nullif({INT}, 0)", "- {INT}", "abs({INT})", "length({TEXT})", "{DATE} - {DATE}",
        "position('b' IN {TEXT})", "{BOOL}::int", "{NUMERIC}::int8",
    ),
    Kind.NUMERIC: (
        "{NUMERIC} + {NUMERIC}", "{INT} - {NUMERIC}", "{NUMERIC} * (1 - {NUMERIC})",
        "{NUMERIC} * {INT}", "{NUMERIC} / nullif({NUMERIC}, 0)", "{NUMERIC} % 1.5",
        "round({NUMERIC}, 1)", "floor({NUMERIC})", "abs({NUMERIC})", "{INT}::numeric(25, 3)",
        "extract(year FROM {DATE})", "extract(month FROM {TIMESTAMP})", "extract(dow FROM {DATE})",
    ),
    Kind.FLOAT: (
        "{FLOAT} + {FLOAT}", "{FLOAT} - {INT}", "{FLOAT} * 2", "{FLOAT} / 4", "{INT}::float8",
        "floor({FLOAT})", "date_part('day', {DATE})",
    ),
    Kind.TEXT: (
        "{TEXT} || {TEXT}", "{TEXT} || {INT}", "substring({TEXT} FROM 1 FOR 2)", "upper({TEXT})",
        "substring({TEXT} FROM 3)", "trim({TEXT})", "replace({TEXT}, 'a', 'xy')", "{DATE}::text",
        "{TEXT}::varchar(3)",
    ),
    Kind.DATE: ("{DATE} + ({INT} % 400)::int", "{DATE} - 31", "{TIMESTAMP}::date"),
    Kind.TIMESTAMP: (
        "{DATE} + interval '1' month", "{TIMESTAMP} - interval '36 hours'", "{DATE}::timestamp",
        "date_trunc('month', {TIMESTAMP})",
    ),
}
COMPARISONS = ("=", "=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM")

Subquery = Callable[["Expressions", Kind], str]


class Expressions:
    """Makes expressions of some columns, and of subqueries if it is given a maker of those."""

    def __init__(self, random: Random, columns: list[Column],
                 subquery: Subquery | None = None) -> None:
        self.random, self.columns, self.subquery = random, columns, subquery

    def any_kind(self) -> Kind:
        return self.random.choice(self.columns).kind if self.columns else Kind.INT

    def constant(self, kind: Kind) -> str:
        if self.random.random() < 0.04:
            return f"NULL::{kind.value}"
        number = self.random.randint(-2, self.random.choice((3, 10, 100)))
        return f"'{spell(kind, number)}'::{kind.value}"

    def leaf(self, kind: Kind) -> str:
        names = [column.name for column in self.columns if column.kind == kind]
        if names and self.random.random() < 0.9:
            return self.random.choice(names)
        return self.constant(kind)

    def test(self, depth: int) -> str:
        kind = self.any_kind()
        operand = self.make(kind, depth - 1)
        negation = self.random.choice(("", "", "NOT "))
        match self.random.randrange(7):
            case 0:
                return f"{operand} IS {negation}NULL"
            case 1:
                members = (self.constant(kind) for _ in range(self.random.choice((1, 3, 30))))
                return f"{operand} {negation}IN ({', '.join(members)})"
            case 2:
                low, high = self.constant(kind), self.constant(kind)
                return f"{operand} {negation}BETWEEN {low} AND {high}"
            case 3 | 4:
                return f"{operand} {self.random.choice(COMPARISONS)} {self.constant(kind)}"
            case _:
                return f"{operand} {self.random.choice(COMPARISONS)} {self.make(kind, depth - 1)}"

    def make(self, kind: Kind, depth: int) -> str:
        if depth <= 0 or (kind != Kind.BOOL and self.random.random() < 0.3):
            return self.leaf(kind)
        if self.subquery and self.random.random() < (0.3 if kind == Kind.BOOL else 0.1):
            return f"({self.subquery(self, kind)})"
        if kind == Kind.BOOL and self.random.random() < 0.55:
            return f"({self.test(depth)})"
        form = self.random.choice(self.random.choices(
            (ANY_KIND_FORMS, FORMS[kind], FUNCTION_FORMS[kind]), (2, 5, 3))[0])

        def fill(hole: re.Match[str]) -> str:
            return self.make(kind if hole[1] == "SAME" else Kind[hole[1]], depth - 1)

        return "(" + re.sub(r"\{(\w+)\}", fill, form) + ")"

    def condition(self) -> str:
        return self.make(Kind.BOOL, self.random.choice((1, 1, 2, 3)))

    def value(self, kind: Kind) -> str:
        return self.make(kind, self.random.choice((0, 0, 1, 2)))
