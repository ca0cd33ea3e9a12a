"""A tree as one CASE expression.

Nested, each split is a WHEN for one side. The other side carries on in the same CASE, so only the
tested side nests. Flat, each rule is one WHEN with all of its conditions.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Final

from frametree.sql.dialects import Dialect, dialect_named
from frametree.sql.writing.conditions import meets
from frametree.sql.writing.literals import label_literal
from frametree.sql.writing.names import identifier, table_name, warehouse_names
from frametree.sql.writing.parts import case_text
from frametree.tree.model import Tree
from frametree.tree.outputs import Output
from frametree.tree.rules import Condition, conditions_of
from frametree.tree.splits import Split, Threshold

_INDENT: Final = "  "
# Past this nesting the shallower side is the one tested, even if its test is longer. Nesting then
# grows only with the logarithm of the number of rules, however deep the tree is.
_EASY_NESTING: Final = 6


@dataclass(frozen=True)
class Options:
    """What a user can choose about the SQL."""

    columns: Mapping[str, str] = field(default_factory=dict)  # Frame name to warehouse name.
    flat: bool = False
    exact_text: bool = False  # Compare code points even in a column whose collation does not.
    alias: str | None = None  # Of the table, as SQL. It qualifies every column.


def case_expression(
    tree: Tree, output: Output, dialect: Dialect, options: Options | None = None
) -> str:
    return CaseWriter(tree, dialect, options or Options()).write(output)


@dataclass(frozen=True)
class CaseWriter:
    """Writes any output of one tree. The tests are worked out once and shared."""

    tree: Tree
    dialect: Dialect
    options: Options

    @classmethod
    def of(
        cls,
        tree: Tree,
        dialect: str,
        columns: Mapping[str, str] | None = None,
        flat: bool = False,
        exact_text: bool = False,
        alias: str | None = None,
    ) -> "CaseWriter":
        """From the options as a user gives them to `to_sql`."""
        chosen = dialect_named(dialect)
        qualifier = None if alias is None else table_name(alias, chosen)
        mapping = {} if columns is None else columns
        return cls(tree, chosen, Options(mapping, flat, exact_text, qualifier))

    @cached_property
    def names(self) -> dict[str, str]:
        return warehouse_names(self.tree, self.dialect, self.options.columns)

    @cached_property
    def references(self) -> dict[str, str]:
        """Each used column as SQL."""
        names, alias = self.names, self.options.alias
        return {
            column.name: (f"{alias}." if alias else "")
            + identifier(names[column.name], self.dialect)
            for column in self.tree.used_columns
        }

    def write(self, output: Output, depth: int = 0) -> str:
        """The expression, with every line after the first indented by `depth` more steps."""
        lines = []
        for level, text, rule in self._lines:
            if rule is not None:
                value = label_literal(output.by_rule[rule], self.dialect)
                text += f" {value}" if output.is_rule_number else f" {value}  -- rule {rule}"
            lines.append(_INDENT * (depth + level) + text)
        return case_text(lines, self.dialect)

    @cached_property
    def _lines(self) -> list[tuple[int, str, int | None]]:
        """Each line's indentation and text, and the rule whose value ends it."""
        _ = self.references  # A wrong mapping is an error even if no column is tested.
        tests_left, nesting = self._plan()
        too_deep = self.dialect.max_nesting is not None and nesting > self.dialect.max_nesting
        # One rule is flat too: a bare number would mean a position in GROUP BY and ORDER BY.
        if self.options.flat or too_deep or not nesting:
            return [(0, "CASE", None), *self._flat(), (0, "END", None)]
        return list(self._nested(tests_left))

    @cached_property
    def _present(self) -> list[frozenset[str]]:
        """For each node, the columns that cannot be missing there."""

        def step(present: frozenset[str], split: Split, left: bool) -> frozenset[str]:
            settled = split.missing_left != left and split.column not in present
            return present | {split.column} if settled else present

        return self.tree.descend(frozenset(), step)

    def _plan(self) -> tuple[dict[int, bool], int]:
        """For each branch, whether its left side is the one tested; and how deep that nests."""
        # The shortest test of a threshold is for the side that missing values do not take.
        tests_left = {
            index: not (isinstance(split, Threshold) and split.missing_left)
            or split.column in self._present[index]
            for index, split in self.tree.branches()
        }

        def join(index: int, left: int, right: int) -> int:
            tested, other = (left, right) if tests_left[index] else (right, left)
            if tested >= _EASY_NESTING and tested > other:
                tests_left[index], tested, other = not tests_left[index], other, tested
            return max(tested + 1, other)

        return tests_left, self.tree.ascend(lambda _: 0, join)[0]

    def _nested(self, tests_left: dict[int, bool]) -> Iterator[tuple[int, str, int | None]]:
        nodes = self.tree.nodes
        yield 0, "CASE", None
        waiting = [(0, 1)]  # Each open CASE: the node that it goes on with, and its indentation.
        while waiting:
            index, level = waiting.pop()
            split = nodes[index].split
            if split is None:
                yield level, "ELSE", nodes[index].rule
                yield level - 1, "END", None
                continue
            left, right = self.tree.children(index)
            tested, other = (left, right) if tests_left[index] else (right, left)
            condition = Condition(self.tree.column_named[split.column])
            test = self.test(
                condition.narrowed(split, tests_left[index]),
                may_be_missing=split.column not in self._present[index],
            )
            waiting.append((other, level))
            if nodes[tested].split:
                yield level, f"WHEN {test} THEN", None
                yield level + 1, "CASE", None
                waiting.append((tested, level + 2))
            else:
                yield level, f"WHEN {test} THEN", nodes[tested].rule

    def _flat(self) -> Iterator[tuple[int, str, int | None]]:
        paths = conditions_of(self.tree)
        written: dict[Condition, str] = {}  # Neighbouring rules share most of their conditions.
        for rule, index in sorted(self.tree.leaves.items()):
            for condition in paths[index].values():
                if condition not in written:
                    written[condition] = self.test(condition, beside_and=True)
            first, *rest = [written[c] for c in paths[index].values()] or ["1 = 1"]
            if not rest:
                yield 1, f"WHEN {first} THEN", rule
                continue
            yield 1, f"WHEN {first}", None
            yield from ((2, f"AND {test}", None) for test in rest)
            yield 2, "THEN", rule

    def test(
        self, condition: Condition, may_be_missing: bool = True, beside_and: bool = False
    ) -> str:
        return meets(
            self.references[condition.column.name],
            condition,
            self.dialect,
            may_be_missing=may_be_missing,
            any_collation=self.options.exact_text,
            beside_and=beside_and,
        )
