"""Random queries with windows, grouping sets, recursion, sets and the like.

Where a result depends on the order of peers, the order names every column that it can depend on.
"""
from expressions import COMPARISONS, Expressions
from functions import AGGREGATE_FORMS
from queries import Queries, Relation
from schema import Column, Kind

RANKS = ("rank()", "dense_rank()")
SHARES = ("percent_rank()", "cume_dist()")
RANGE_OFFSETS = {Kind.INT: ("0", "1", "5"), Kind.NUMERIC: ("0", "0.5", "3"),
                 Kind.FLOAT: ("0.25", "2"), Kind.DATE: ("'5 days'", "'40 days'"),
                 Kind.TIMESTAMP: ("'30 hours'", "'9 days'")}
EXCLUSIONS = ("", "", "", " EXCLUDE CURRENT ROW", " EXCLUDE GROUP", " EXCLUDE TIES")
DIRECTIONS = ("", "", " DESC", " NULLS FIRST", " DESC NULLS LAST")
# PostgreSQL recomputes most moving aggregates for each row.
MOST_WINDOW_ROWS = 5000


def named(kinds: list[Kind]) -> list[Column]:
    return [Column(f"c{i}", kind) for i, kind in enumerate(kinds)]


def listed(items: list[str]) -> str:
    return ", ".join(f"{item} AS c{i}" for i, item in enumerate(items))


class Analytics(Queries):
    def aggregate(self, scope: Expressions, kind: Kind) -> str:
        if self.chance(0.75):
            return super().aggregate(scope, kind)
        holes = {each.name: scope.value(each) for each in Kind}
        return f"({self.random.choice(AGGREGATE_FORMS[kind]).format(**holes)})"

    def order(self, keys: list[str]) -> str:
        return "ORDER BY " + ", ".join(key + self.random.choice(DIRECTIONS) for key in keys)

    def frame(self, unit: str, offsets: tuple[str, ...]) -> str:
        bounds = ["UNBOUNDED PRECEDING", "{} PRECEDING", "CURRENT ROW", "{} FOLLOWING",
                  "UNBOUNDED FOLLOWING"]
        start = self.random.randrange(4)
        end = self.random.randrange(max(start, 1), 5)
        first, last = (bounds[i].format(self.random.choice(offsets)) for i in (start, end))
        return f"{unit} BETWEEN {first} AND {last}{self.random.choice(EXCLUSIONS)}"

    def window_by_peers(self, scope: Expressions, kind: Kind, partition: str) -> str:
        key = self.random.choice(scope.columns)
        order = self.order([key.name])
        if kind in (Kind.INT, Kind.FLOAT) and self.chance(0.3):
            call = self.random.choice(RANKS if kind == Kind.INT else SHARES)
            # Any other float would add up differently in another order.
            return f"floor(1024 * {call} OVER ({partition} {order}))::{kind.value}"
        frames = ["", self.frame("GROUPS", ("0", "1", "3"))]
        if key.kind in RANGE_OFFSETS:
            frames.append(self.frame("RANGE", RANGE_OFFSETS[key.kind]))
        window = self.random.choice([partition] + [f"{partition} {order} {f}" for f in frames])
        return f"{self.aggregate_call(scope, kind, may_be_distinct=False)} OVER ({window})"

    def window_by_rows(self, scope: Expressions, kind: Kind, partition: str, row_id: str) -> str:
        calls = [self.aggregate_call(scope, kind, may_be_distinct=False),
                 f"lag({scope.value(kind)})",
                 f"lead({scope.leaf(kind)}, {self.random.randint(-1, 3)}, {scope.leaf(kind)})",
                 f"{self.random.choice(('first', 'last'))}_value({scope.value(kind)})",
                 f"nth_value({scope.value(kind)}, 2)"]
        if kind == Kind.INT:
            calls += ["row_number()", "ntile(6)"]
        order = self.order([self.random.choice(scope.columns).name, row_id])
        frame = self.frame("ROWS", ("0", "1", "2", "50"))
        return f"{self.random.choice(calls)} OVER ({partition} {order} {frame})"

    def windowed(self, kinds: list[Kind], budget: int, outer: list[Column]) -> Relation:
        source = self.source(min(budget, MOST_WINDOW_ROWS if self.chance(0.2) else 200), 0, outer)
        scope = Expressions(self.random, source.columns)
        items = []
        for kind in kinds:
            keys = [scope.leaf(scope.any_kind()) for _ in range(self.random.choice((0, 1, 1, 2)))]
            partition = f"PARTITION BY {', '.join(keys)}" if keys else ""
            if self.chance(0.3):
                items.append(scope.value(kind))
            elif self.chance(0.5):
                items.append(self.window_by_peers(scope, kind, partition))
            else:
                items.append(self.window_by_rows(scope, kind, partition, source.columns[0].name))
        where = self.where(Expressions(self.random, source.columns + outer), source, outer)
        return Relation(f"SELECT {listed(items)} FROM {source.sql}{where}", named(kinds),
                        source.size)

    def grouping_sets(self, kinds: list[Kind], budget: int, outer: list[Column]) -> Relation:
        source = self.sources(budget, 0, outer)
        scope = Expressions(self.random, source.columns)
        # PostgreSQL 15 confuses grouping expressions that its planner finds to be equal.
        keys = self.random.sample(source.columns, 3)
        names = [key.name for key in keys]
        sets = self.random.choice(("ROLLUP ({0}, {1}, {2})", "CUBE ({0}, ({1}, {2}))",
                                   "{0}, ROLLUP ({1}, {2})",
                                   "GROUPING SETS ({0}, ({1}, {2}), (), {0})")).format(*names)
        items = []
        for kind in kinds:
            choices = [self.aggregate(scope, kind)] + [key.name for key in keys if key.kind == kind]
            if kind == Kind.INT:
                choices.append(f"grouping({names[2]}, {names[0]})")
            items.append(self.random.choice(choices))
        where = self.where(Expressions(self.random, source.columns + outer), source, outer)
        return Relation(f"SELECT {listed(items)} FROM {source.sql}{where} GROUP BY {sets}",
                        named(kinds), 4 * source.size)

    def first_of_each(self, inner: Relation) -> Relation:
        names = [column.name for column in inner.columns]
        self.random.shuffle(names)
        return Relation(f"(SELECT DISTINCT ON ({names[0]}) * FROM ({inner.sql}) d "
                        f"{self.order(names)})", inner.columns, inner.size)

    def recursive(self, kinds: list[Kind], budget: int, outer: list[Column]) -> Relation:
        name = f"r{next(self.numbers)}"
        first, step = (self.source(min(budget, size), 0, outer) for size in (40, 7))
        working = [Column(f"{name}.{column.name}", column.kind) for column in named(kinds)]
        first_scope = Expressions(self.random, first.columns + outer)
        step_scope = Expressions(self.random, step.columns + working + outer)

        def row(scope: Expressions) -> str:
            return listed([f"{scope.leaf(kind)}::{kind.value}" for kind in kinds])

        link = self.equality(step.columns, working + [Column(f"{name}.depth", Kind.INT)])
        union, join = self.random.choice(("", " ALL")), self.random.choice(("JOIN", "LEFT JOIN"))
        return Relation(
            f"(WITH RECURSIVE {name} AS (SELECT {row(first_scope)}, 0 AS depth FROM {first.sql} "
            f"UNION{union} SELECT {row(step_scope)}, {name}.depth + 1 FROM {name} {join} {step.sql}"
            f" ON {link} WHERE {name}.depth < 2) SELECT {listed([c.name for c in working])} "
            f"FROM {name})", named(kinds), first.size * 20)

    def set_call(self, scope: Expressions, kind: Kind) -> str:
        if kind == Kind.INT and self.chance(0.5):
            return f"generate_series(1, {scope.leaf(kind)} % 4)"
        items = (f"{scope.leaf(kind)}::{kind.value}" for _ in range(self.random.randint(1, 3)))
        return f"unnest(ARRAY[{', '.join(items)}])"

    def generated(self, kinds: list[Kind], budget: int, outer: list[Column]) -> Relation:
        source = self.source(budget // 3, 0, outer)
        alias, of = f"r{next(self.numbers)}", self.random.choice(kinds)
        call = self.set_call(Expressions(self.random, source.columns + outer), of)
        made = [Column(f"{alias}.v", of), Column(f"{alias}.n", Kind.INT)]
        scope = Expressions(self.random, source.columns + made * 5)
        items = [self.set_call(scope, kind) if self.chance(0.3) else scope.value(kind)
                 for kind in kinds]
        return Relation(
            f"SELECT {listed(items)} FROM {source.sql} {self.random.choice(('', 'LEFT '))}JOIN "
            f"{call} WITH ORDINALITY {alias}(v, n) ON {scope.condition()}", named(kinds),
            9 * source.size)

    def select(self, kinds: list[Kind], budget: int, depth: int, outer: list[Column],
               is_one_row: bool = False) -> Relation:
        if is_one_row or self.chance(0.7):
            return super().select(kinds, budget, depth, outer, is_one_row)
        if self.chance(0.1):
            return self.first_of_each(super().select(kinds, budget, depth, outer))
        makers = (self.windowed, self.windowed, self.grouping_sets, self.recursive, self.generated)
        return self.random.choice(makers)(kinds, budget, outer)

    def subquery(self, around: Expressions, kind: Kind, budget: int, depth: int) -> str:
        if kind == Kind.BOOL and self.chance(0.15):
            kinds = [around.any_kind(), around.any_kind()]
            inner = self.compound(kinds, budget, depth, around.columns)
            return (f"({', '.join(map(around.leaf, kinds))}) {self.random.choice(COMPARISONS[:-2])}"
                    f" {self.random.choice(('ANY', 'ALL'))} ({inner.sql})")
        if kind != Kind.BOOL and self.chance(0.3):
            inner = self.select([kind], budget, depth, around.columns)
            if self.chance(0.5):
                return self.ordered(inner, 1)
            return f"(ARRAY(SELECT c0 FROM ({inner.sql}) a {self.order(['c0'])}))[2]"
        return super().subquery(around, kind, budget, depth)
