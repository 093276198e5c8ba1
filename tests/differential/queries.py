"""Random queries: joins of every kind, aggregates, subqueries and set operations.

A budget bounds the product of the sizes of the tables, since PostgreSQL may nest loops over them.
"""
from dataclasses import dataclass
from itertools import count
from random import Random

from expressions import COMPARISONS, Expressions
from schema import Column, Kind, Table

ROW_BUDGET = 250_000
MOST_RESULT_ROWS = 5000
JOINS = ("JOIN", "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "CROSS JOIN")
SET_OPERATIONS = ("UNION", "UNION ALL", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL")
AGGREGATES = {
    Kind.BOOL: (("bool_and", Kind.BOOL), ("bool_or", Kind.BOOL)),
    Kind.INT: (("count", None), ("count", Kind.TEXT), ("count", Kind.INT), ("min", Kind.INT),
               ("max", Kind.INT)),
    Kind.NUMERIC: (("sum", Kind.NUMERIC), ("avg", Kind.NUMERIC), ("avg", Kind.INT),
                   ("max", Kind.NUMERIC)),
    Kind.FLOAT: (("sum", Kind.FLOAT), ("min", Kind.FLOAT)),
}


@dataclass(frozen=True)
class Relation:
    sql: str
    columns: list[Column]
    size: int  # a bound on its rows, and at least 1


@dataclass(frozen=True)
class Query:
    sql: str
    is_ordered: bool = False
    # Otherwise it may show any one of several equal values, such as 1.0 and 1.00.
    is_exact: bool = False


class Queries:
    def __init__(self, random: Random, tables: list[Table]) -> None:
        self.random, self.tables, self.numbers = random, tables, count()

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def kinds(self, most: int) -> list[Kind]:
        weighted = list(Kind) + [Kind.INT] * 4 + [Kind.NUMERIC, Kind.TEXT] * 2
        return self.random.choices(weighted, k=self.random.randint(1, most))

    def table(self, budget: int) -> Table:
        tables = [table for table in self.tables if len(table.rows) <= budget]
        return self.random.choices(tables, [min(len(table.rows), 15) + 1 for table in tables])[0]

    def source(self, budget: int, depth: int, outer: list[Column]) -> Relation:
        alias = f"r{next(self.numbers)}"
        if depth > 0 and self.chance(0.2):
            inner = self.compound([Kind.INT] + self.kinds(3), budget, depth - 1, outer)
            sql, columns, size = f"({inner.sql})", inner.columns, inner.size
        else:
            table = self.table(budget)
            sql, columns, size = table.name, table.columns, max(len(table.rows), 1)
        return Relation(f"{sql} {alias}", [Column(f"{alias}.{c.name}", c.kind) for c in columns],
                        size)

    def equality(self, left: list[Column], right: list[Column]) -> str:
        pairs = [(a, b) for a in left for b in right if a.kind == b.kind]
        a, b = self.random.choice(pairs)
        return f"{a.name} = {b.name}"

    def join(self, left: Relation, right: Relation, budget: int, depth: int) -> Relation:
        kind, columns = self.random.choice(JOINS), left.columns + right.columns
        conditions = []
        # PostgreSQL has no FULL JOIN without an equality.
        if kind == "FULL JOIN" or self.chance(0.9):
            conditions += [self.equality(left.columns, right.columns)
                           for _ in range(self.random.choice((1, 1, 1, 2)))]
        if not conditions or self.chance(0.3):
            depth = 0 if kind == "FULL JOIN" else depth
            scope = self.scope(columns, budget // (left.size * right.size), depth)
            conditions.append(scope.condition())
        on = "" if kind == "CROSS JOIN" else f" ON {' AND '.join(conditions)}"
        return Relation(f"({left.sql} {kind} {right.sql}{on})", columns, left.size * right.size)

    def lateral(self, left: Relation, budget: int, depth: int, outer: list[Column]) -> Relation:
        alias = f"r{next(self.numbers)}"
        inner = self.compound([Kind.INT] + self.kinds(2), budget, depth, left.columns + outer)
        columns = left.columns + [Column(f"{alias}.{c.name}", c.kind) for c in inner.columns]
        on = Expressions(self.random, columns).condition() if self.chance(0.3) else "true"
        kind = self.random.choice(("JOIN", "LEFT JOIN"))
        return Relation(f"({left.sql} {kind} LATERAL ({inner.sql}) {alias} ON {on})", columns,
                        left.size * inner.size)

    def sources(self, budget: int, depth: int, outer: list[Column]) -> Relation:
        joined = self.source(budget, depth, outer)
        while budget // joined.size >= 7 and len(joined.columns) < 35 and self.chance(0.45):
            if self.chance(0.1):
                joined = self.lateral(joined, budget // joined.size, max(depth - 1, 0), outer)
                continue
            sides = [joined, self.source(budget // joined.size, depth, outer)]
            self.random.shuffle(sides)
            joined = self.join(sides[0], sides[1], budget, depth)
        return joined

    def aggregate_call(self, scope: Expressions, kind: Kind, may_be_distinct: bool = True) -> str:
        name, of = self.random.choice(AGGREGATES.get(kind, (("min", kind), ("max", kind))))
        distinct = "DISTINCT " if may_be_distinct and self.chance(0.15) else ""
        call = f"{name}(*)" if of is None else f"{name}({distinct}{scope.value(of)})"
        return f"{call} FILTER (WHERE {scope.condition()})" if self.chance(0.1) else call

    def aggregate(self, scope: Expressions, kind: Kind) -> str:
        if kind == Kind.BOOL and self.chance(0.5):
            return f"(count({scope.value(kind)}) > 2)"
        return self.aggregate_call(scope, kind)

    def subquery(self, around: Expressions, kind: Kind, budget: int, depth: int) -> str:
        outer = around.columns if self.chance(0.7) else []
        if kind != Kind.BOOL:
            return self.select([kind], budget, depth, outer, is_one_row=True).sql
        of = around.any_kind()
        inner = self.compound([of], budget, depth, outer).sql
        operator = self.random.choice(("IN", "NOT IN", "EXISTS", "NOT EXISTS", "ANY", "ALL"))
        if operator in ("ANY", "ALL"):
            operator = f"{self.random.choice(COMPARISONS[:-2])} {operator}"
        return f"{'' if 'EXISTS' in operator else around.value(of)} {operator} ({inner})"

    def scope(self, columns: list[Column], budget: int, depth: int) -> Expressions:
        if depth <= 0 or budget < 7:
            return Expressions(self.random, columns)
        return Expressions(self.random, columns,
                           lambda around, kind: self.subquery(around, kind, budget, depth - 1))

    def where(self, scope: Expressions, source: Relation, outer: list[Column]) -> str:
        conditions = [scope.condition() for _ in range(self.random.choice((0, 0, 0, 1, 1, 2)))]
        if any(column.kind == Kind.INT for column in outer) and self.chance(0.7):
            conditions.append(self.equality(source.columns, outer))
        return f" WHERE {' AND '.join(conditions)}" if conditions else ""

    def select(self, kinds: list[Kind], budget: int, depth: int, outer: list[Column],
               is_one_row: bool = False) -> Relation:
        source = self.sources(budget, depth, outer)
        scope = self.scope(source.columns + outer, budget // source.size, depth)
        # An aggregate of outer columns alone would belong to the outer query.
        own = Expressions(self.random, source.columns)
        tail = self.where(scope, source, outer)

        if is_one_row or self.chance(0.4):
            is_key = [not is_one_row and self.chance(0.4) for _ in kinds]
            items = [own.value(kind) if key else self.aggregate(own, kind)
                     for kind, key in zip(kinds, is_key)]
            if any(is_key):
                tail += " GROUP BY " + ", ".join(str(i) for i, key in enumerate(is_key, 1) if key)
            if self.chance(0.2):
                tail += f" HAVING {self.aggregate(own, Kind.INT)} > {self.random.randrange(4)}"
        else:
            items = [scope.value(kind) for kind in kinds]
        columns = [Column(f"c{i}", kind) for i, kind in enumerate(kinds)]
        listed = ", ".join(f"{item} AS {column.name}" for item, column in zip(items, columns))
        distinct = "DISTINCT " if self.chance(0.1) else ""
        return Relation(f"SELECT {distinct}{listed} FROM {source.sql}{tail}", columns, source.size)

    def ordered(self, relation: Relation, limit: int) -> str:
        """Order by every column, so that ties do not matter."""
        orders = ("", "", " DESC", " NULLS FIRST", " DESC NULLS LAST")
        keys = [column.name + self.random.choice(orders) for column in relation.columns]
        self.random.shuffle(keys)
        offset = self.random.choice(("", "", " OFFSET 3"))
        return f"SELECT * FROM ({relation.sql}) o ORDER BY {', '.join(keys)} LIMIT {limit}{offset}"

    def compound(self, kinds: list[Kind], budget: int, depth: int, outer: list[Column]) -> Relation:
        first = self.select(kinds, budget, depth, outer)
        if self.chance(0.12):
            second = self.select(kinds, budget, depth, outer)
            return Relation(f"({first.sql}) {self.random.choice(SET_OPERATIONS)} ({second.sql})",
                            first.columns, first.size + second.size)
        if self.chance(0.08):
            return Relation(f"({self.ordered(first, 7)})", first.columns, min(first.size, 7))
        return first

    def projection(self) -> Query:
        source = self.source(MOST_RESULT_ROWS, 0, [])
        scope = Expressions(self.random, source.columns)
        items = ", ".join(scope.make(kind, 3) for kind in self.kinds(4))
        return Query(f"SELECT {items} FROM {source.sql} WHERE {scope.condition()}", is_exact=True)

    def change(self) -> Query:
        table = self.table(MOST_RESULT_ROWS)
        scope = Expressions(self.random, table.columns)
        where = f"WHERE id % 8 = {self.random.randrange(8)} AND {scope.condition()} RETURNING *"
        if self.chance(0.3):
            return Query(f"DELETE FROM {table.name} {where}", is_exact=True)
        column = self.random.choice(table.columns[1:])
        return Query(f"UPDATE {table.name} SET {column.name} = {scope.leaf(column.kind)} {where}",
                     is_exact=True)

    def query(self) -> Query:
        if self.chance(0.15):
            return self.projection()
        relation = self.compound(self.kinds(4), ROW_BUDGET, self.random.choice((0, 1, 1, 2)), [])
        whole = Relation(f"WITH w AS ({relation.sql}) SELECT * FROM w", relation.columns,
                         relation.size)
        if relation.size > MOST_RESULT_ROWS or self.chance(0.2):
            limit = self.random.choice((10, 100, MOST_RESULT_ROWS))
            return Query(self.ordered(whole, limit), is_ordered=True)
        return Query(relation.sql)
