"""A tree as a Polars expression."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Final, assert_never

import polars as pl

from frametree.frames.columns import Column, Cut, Kind, format_cut, restate_cut
from frametree.tree.model import Tree
from frametree.tree.outputs import Output
from frametree.tree.splits import InSet, IsMissing, Split, Threshold

_DEEPEST_NESTING: Final = 64  # Polars walks an expression by recursion, on a small stack.


def output_expression(rule: pl.Expr, output: Output) -> pl.Expr:
    """Look an output up from an expression for the rule number."""
    some = next(iter(output.by_rule.values()))
    values = [output.by_rule.get(number, some) for number in range(max(output.by_rule) + 1)]
    return rule.replace_strict(pl.Series(range(len(values))), pl.Series(values)).alias(output.name)


def rule_expression(tree: Tree, found: Mapping[str, Column] | None = None) -> pl.Expr:
    """Each row's rule number, for columns of the types `found`, or else of their training types."""
    stored = found or tree.column_named
    tests = {
        index: goes_left(split, tree.column_named[split.column], stored[split.column])
        for index, split in tree.branches()
    }
    if not tests:
        return pl.repeat(tree.nodes[0].rule, pl.len(), dtype=pl.Int64)
    # A deep tree is cut into bands. Each band's subtrees are tried side by side, not nested.
    pieces: list[pl.Expr] = []
    entered: dict[int, list[pl.Expr]] = {0: []}
    while entered:
        root, path = entered.popitem()
        piece = _band(tree, tests, root, path, entered)
        pieces.append(pl.when(*path).then(piece) if path else piece)
    return pl.coalesce(pieces) if len(pieces) > 1 else pieces[0]


def _band(
    tree: Tree,
    tests: Mapping[int, pl.Expr],
    root: int,
    path: list[pl.Expr],
    entered: dict[int, list[pl.Expr]],
) -> pl.Expr:
    """Rule numbers down to the nesting limit, and null for the subtrees added to `entered`."""

    def below(index: int, steps: list[pl.Expr]) -> pl.Expr:
        if index not in tests:
            return pl.lit(tree.nodes[index].rule, pl.Int64)
        if len(steps) == _DEEPEST_NESTING:
            entered[index] = [*path, pl.all_horizontal(steps)]
            return pl.lit(None, pl.Int64)
        test, (left, right) = tests[index], tree.children(index)
        return (
            pl.when(test).then(below(left, [*steps, test])).otherwise(below(right, [*steps, ~test]))
        )

    return below(root, [])


def goes_left(split: Split, trained: Column, found: Column) -> pl.Expr:
    """True or false, never null."""
    value = _column(split.column)
    if found.kind is Kind.FLOAT:
        value = value.cast(pl.Float64).fill_nan(None)
    match split:
        case Threshold(_, cut, missing_left):
            return _at_most(value, restate_cut(cut, trained, found), found).fill_null(missing_left)
        case InSet(_, levels, missing_left):
            whole = found.kind is trained.kind is Kind.INTEGER
            dtype = pl.String if found.kind is Kind.TEXT else pl.Int128 if whole else pl.Float64
            listed = pl.Series(sorted(levels), dtype=dtype).implode()
            return value.cast(dtype).is_in(listed).fill_null(missing_left)
        case IsMissing():
            return value.is_null()
        case _:
            assert_never(split)


def _column(name: str) -> pl.Expr:
    # Polars reads "*" as every column, and "^...$" as a pattern.
    if name == "*" or (name.startswith("^") and name.endswith("$")):
        return pl.col("^" + "".join(f"\\x{{{ord(letter):x}}}" for letter in name) + "$")
    return pl.col(name)


def _at_most(value: pl.Expr, cut: Cut, column: Column) -> pl.Expr:
    match column.kind:
        case Kind.DATETIME:
            # In two parts, because no one unit holds both every year and every nanosecond.
            millis, nanos = divmod(int(cut) * 10 ** (9 - column.scale), 10**6)
            return value.dt.epoch("ms") + (value.dt.nanosecond() % 10**6 > nanos) <= millis
        case Kind.DECIMAL:
            return value <= pl.lit(Decimal(format_cut(cut, column)))
        case Kind.BOOLEAN:
            return ~value
        case Kind.DATE:
            return value.dt.epoch("d") <= cut
        case Kind.TIME:
            return value.cast(pl.Int64) <= cut
        case Kind.INTEGER:
            # A frame may bring the column as floats; NaN is above every number in Polars.
            return value.fill_nan(None) <= cut
        case _:
            return value <= cut
