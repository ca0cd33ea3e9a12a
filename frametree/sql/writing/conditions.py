"""Tests of one column. `x` is always the column as SQL, already quoted.

A test is true for exactly the rows that it accepts. For other rows it may be false or NULL, so
it must never be negated.
"""

from collections.abc import Iterable

from frametree.frames.columns import Column, Cut, Kind, Level
from frametree.sql.dialects import Dialect, NaN
from frametree.sql.writing.literals import literal
from frametree.tree.rules import Condition


def as_double(x: str, dialect: Dialect) -> str:
    return dialect.float64.parse.format(x=x)


def exact_text(x: str, dialect: Dialect) -> str:
    """Text that compares and groups by code point. It ends in `dialect.text_end`."""
    return dialect.exact_text.format(x=x)


def is_missing(x: str, column: Column, dialect: Dialect) -> str:
    """True for NULL and NaN. It may contain OR, so put it in brackets beside AND."""
    nan = f" OR {dialect.is_nan.format(x=x)}" if dialect.holds_nan(column) else ""
    return f"{x} IS NULL{nan}"


def at_most(
    x: str, cut: Cut, column: Column, dialect: Dialect, *, may_be_missing: bool = True
) -> str:
    """True where the value is present and `<= cut`. It is shorter once missing values are gone."""
    condition = Condition(column, up_to=cut, accepts_missing=False)
    return meets(x, condition, dialect, may_be_missing=may_be_missing)


def meets(
    x: str,
    condition: Condition,
    dialect: Dialect,
    *,
    may_be_missing: bool = True,
    any_collation: bool = False,
    beside_and: bool = False,
) -> str:
    """True where `condition` accepts the value. With `beside_and`, any OR is in brackets."""
    column = condition.column
    tests = _value_tests(x, condition, dialect, any_collation)
    if not condition.accepts_values:
        if not condition.accepts_missing:
            return "1 = 0"
        either = is_missing(x, column, dialect)
        has_or = dialect.holds_nan(column)
    elif condition.accepts_missing and may_be_missing and tests:
        values = tests[0] if len(tests) == 1 else f"({' AND '.join(tests)})"
        either, has_or = f"{values} OR {is_missing(x, column, dialect)}", True
    elif condition.accepts_missing and not tests:
        return "1 = 1"
    else:
        tests = tests or [f"{x} IS NOT NULL"]
        if may_be_missing and _lets_nan_in(condition, dialect):
            tests.append(dialect.is_not_nan.format(x=x))
        return " AND ".join(tests)
    return f"({either})" if has_or and beside_and else either


def _value_tests(x: str, condition: Condition, dialect: Dialect, any_collation: bool) -> list[str]:
    column, above, up_to = condition.column, condition.above, condition.up_to
    x = _operand(x, condition, dialect, any_collation)
    tests = []
    if condition.only:
        tests.append(_membership(x, ("=", "IN"), condition.only, column, dialect))
    elif condition.excluded:
        tests.append(_membership(x, ("<>", "NOT IN"), condition.excluded, column, dialect))
    for cut, sign, flag in ((above, ">", dialect.is_true), (up_to, "<=", dialect.is_false)):
        if cut is not None and column.kind is Kind.BOOLEAN:
            tests.append(flag.format(x=x))
        elif cut is not None:
            tests.append(f"{x} {sign} {literal(cut, column, dialect)}")
    return tests


def _operand(x: str, condition: Condition, dialect: Dialect, any_collation: bool) -> str:
    """The column, ready to be compared with the condition's literals."""
    column = condition.column
    if column.kind is Kind.TEXT and (any_collation or column.collated):
        return exact_text(x, dialect)
    lists_zero = column.kind is Kind.FLOAT and 0 in (condition.only or condition.excluded)
    if lists_zero and dialect.lists_miss_negative_zero:
        return f"{x} + 0"  # The sum is 0 for both zeros.
    spelling = dialect.spelling(column)
    if spelling.fine_operand:
        hundredth = 10 ** (column.scale - 2)
        if any(cut and cut % hundredth for cut in (condition.above, condition.up_to)):
            return spelling.fine_operand.format(x=x)
    return spelling.operand.format(x=x)


def _membership(
    x: str, signs: tuple[str, str], levels: Iterable[Level], column: Column, dialect: Dialect
) -> str:
    literals = [literal(level, column, dialect) for level in sorted(levels)]
    if len(literals) == 1:
        return f"{x} {signs[0]} {literals[0]}"
    return f"{x} {signs[1]} ({', '.join(literals)})"


def _lets_nan_in(condition: Condition, dialect: Dialect) -> bool:
    """Whether NaN could pass the tests of the value."""
    if not dialect.holds_nan(condition.column):
        return False
    if dialect.nan is NaN.ERRATIC:
        return True
    if condition.only or condition.up_to is not None:
        return False
    return dialect.nan is NaN.GREATEST or condition.above is None
