"""Random queries on tables that are large enough for the planner's costlier plans.

Every join and correlation meets some table's id, so results stay about as large as the tables.
"""
from analytics import Analytics
from expressions import Expressions
from queries import Query, Relation
from schema import Column, Kind

LARGE_TABLE_SIZES = (150_000, 60_000, 5000, 200, 7)
UNLIMITED = 10 ** 12
SUMMARIES = {Kind.BOOL: "sum({}::int)", Kind.INT: "sum({})", Kind.NUMERIC: "sum({})",
             Kind.FLOAT: "sum({})", Kind.TEXT: "sum(length({}))", Kind.DATE: "max({})",
             Kind.TIMESTAMP: "min({})"}


class LargeQueries(Analytics):
    def stored(self, least_rows: int = 0) -> Relation:
        table = self.random.choice([t for t in self.tables if len(t.rows) >= least_rows])
        alias = f"r{next(self.numbers)}"
        return Relation(f"{table.name} {alias}",
                        [Column(f"{alias}.{c.name}", c.kind) for c in table.columns], 1)

    def integer(self, columns: list[Column]) -> str:
        return self.random.choice([c.name for c in columns if c.kind == Kind.INT])

    def keyed(self) -> Relation:
        """A relation whose first column is unique: a table, or an aggregate of one."""
        source = self.stored()
        if self.chance(0.7):
            return source
        scope, alias = Expressions(self.random, source.columns), f"r{next(self.numbers)}"
        kinds = self.kinds(2)
        items = [f"{self.aggregate(scope, kind)} AS a{i}" for i, kind in enumerate(kinds)]
        columns = [Column(f"{alias}.a{i}", kind) for i, kind in enumerate(kinds)]
        return Relation(f"(SELECT {self.integer(source.columns)} AS id, {', '.join(items)} "
                        f"FROM {source.sql}{self.where(scope, source, [])} GROUP BY 1) {alias}",
                        [Column(f"{alias}.id", Kind.INT)] + columns, 1)

    def sources(self, budget: int, depth: int, outer: list[Column]) -> Relation:
        joined = self.stored(least_rows=5000)
        for _ in range(self.random.choice((0, 1, 1, 2, 3))):
            other = self.keyed()
            on = f"{self.integer(joined.columns)} = {other.columns[0].name}"
            if self.chance(0.3):
                on += f" AND {Expressions(self.random, other.columns).condition()}"
            sides = self.random.sample([joined.sql, other.sql], 2)
            kind = self.random.choice(("", "", "", "", "LEFT ", "RIGHT ", "FULL "))
            joined = Relation(f"({sides[0]} {kind}JOIN {sides[1]} ON {on})",
                              joined.columns + other.columns, 1)
        return joined

    def subquery(self, around: Expressions, kind: Kind, budget: int, depth: int) -> str:
        inner = self.stored()
        own = Expressions(self.random, inner.columns)
        if kind == Kind.BOOL and self.chance(0.4):
            return (f"{self.integer(around.columns)} {self.random.choice(('', 'NOT '))}IN (SELECT "
                    f"{self.integer(inner.columns)} FROM {inner.sql} WHERE {own.condition()})")
        link = (f"{inner.columns[0].name} = {self.integer(around.columns)}" if self.chance(0.5)
                else f"{self.integer(inner.columns)} = {around.columns[0].name}")
        if self.chance(0.5):
            link += f" AND {Expressions(self.random, inner.columns + around.columns).condition()}"
        if kind == Kind.BOOL:
            negation = self.random.choice(("", "NOT "))
            return f"{negation}EXISTS (SELECT FROM {inner.sql} WHERE {link})"
        return f"SELECT {self.aggregate(own, kind)} FROM {inner.sql} WHERE {link}"

    def source(self, budget: int, depth: int, outer: list[Column]) -> Relation:
        return super().source(min(budget, 60_000), 0, outer)

    def query(self) -> Query:
        relation = self.compound(self.kinds(4), UNLIMITED, self.random.choice((0, 1)), [])
        if self.chance(0.2):
            return Query(self.ordered(relation, 1000), is_ordered=True)
        items = [form.format(column.name) for column in relation.columns
                 for form in ("count({})", SUMMARIES[column.kind])]
        return Query(f"SELECT count(*), {', '.join(items)} FROM ({relation.sql}) s")
