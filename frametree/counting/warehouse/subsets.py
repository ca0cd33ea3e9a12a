"""Each row's place as SQL: the very one that it would have in a frame. See `counting.subsets`."""

from collections.abc import Sequence
from typing import Final

from frametree.counting.role_checks import RoleFacts
from frametree.counting.subsets import PRIME, RowSubset, scrambling_terms
from frametree.counting.warehouse.phrases import double, nested, select
from frametree.counting.warehouse.relation import Relation
from frametree.errors import SourceError
from frametree.sql.dialects import Dialect
from frametree.sql.writing.conditions import as_double

MOST_COPIES: Final = 100_000_000  # Each scan sorts them twice, which then takes minutes.
_DIGITS: Final = 16  # Each join makes up to this many copies of a row.
_SCRAMBLED: Final = f"base * base % {PRIME} * base % {PRIME}"


def holds(part: RowSubset, dialect: Dialect) -> str:
    """True for the placed rows that are in the subset."""
    tests = [
        f"(place >= {double(start, dialect)} AND place < {double(end, dialect)})"
        for start, end in part.spans
    ]
    return " OR ".join(tests) or "1 = 0"


def placed_rows(relation: Relation, label: str | None, facts: RoleFacts, seed: int) -> str:
    """The kept rows with their `place`. `label` is a row's class, if the target has classes."""
    if relation.roles.groups is not None:
        return _placed_by_group(relation, relation.roles.groups.value, seed)
    roles, dialect = relation.roles, relation.engine.dialect
    by_class = "" if label is None else f"PARTITION BY {label}"
    order = [
        f"CASE WHEN {column.is_missing} THEN 1 ELSE 0 END, {column.value}"
        for column in relation.features.values()
    ]
    order += filter(None, [roles.rate if roles.numeric_target else None, roles.weight()])
    rank = f"ROW_NUMBER() OVER ({by_class} ORDER BY {', '.join(order)})"
    rows = relation.kept_rows if roles.frequency is None else _expanded(relation, facts)
    names = [column.alias for column in relation.carried]
    turn = as_double(f"ROW_NUMBER() OVER ({by_class} ORDER BY {_SCRAMBLED})", dialect)
    place = f"({turn} - 0.5) / COUNT(*) OVER ({by_class}) AS place"
    return nested(select([*names, place], _ranked(names, rank, rows, dialect, seed)), "placed")


def _placed_by_group(relation: Relation, group: str, seed: int) -> str:
    dialect = relation.engine.dialect
    names = [column.alias for column in relation.carried]
    rank = f"DENSE_RANK() OVER (ORDER BY {group})"
    ranked = _ranked(names, rank, relation.kept_rows, dialect, seed)
    turn = as_double(f"DENSE_RANK() OVER (ORDER BY {_SCRAMBLED})", dialect)
    in_turn = nested(select([*names, f"{turn} AS turn"], ranked), "in_turn")
    return nested(select([*names, "(turn - 0.5) / MAX(turn) OVER () AS place"], in_turn), "placed")


def _ranked(names: Sequence[str], rank: str, rows: str, dialect: Dialect, seed: int) -> str:
    """With `base`, the first step in scrambling each row's rank."""
    factor, offset = scrambling_terms(seed)
    rank = dialect.integer.parse.format(x=rank)
    base = f"({rank} % {PRIME} * {factor} + {offset}) % {PRIME} AS base"
    return nested(select([*names, base], rows), "ranked")


def _expanded(relation: Relation, facts: RoleFacts) -> str:
    """Each row as often as its frequency says, then with a frequency of 1.

    The copies are numbered a digit at a time, by joins that every engine can do.
    """
    frequency, dialect = relation.roles.frequency, relation.engine.dialect
    assert frequency is not None
    if facts.rows - facts.kept_rows > MOST_COPIES:
        raise SourceError(
            f"The frequency {frequency.column.name!r} stands for {facts.rows:,} rows. To hold some "
            f"out, the database would have to copy rows in every scan, and the limit is "
            f"{MOST_COPIES:,} copies. Fetch these {facts.kept_rows:,} rows as a frame, or pass "
            "validation= for pruning."
        )
    names = [column.alias for column in relation.carried]
    digits = nested(" UNION ALL ".join(f"SELECT {n} AS digit" for n in range(_DIGITS)), "digits")
    rows = nested(select([*names, "0 AS copy_0"], relation.kept_rows), "copies")
    done = 0
    while _DIGITS**done < facts.largest_frequency:
        number = f"copy_{done} + digit * {double(_DIGITS**done, dialect)}"
        done += 1
        items = [*names, f"{number} AS copy_{done}"]
        wanted = f"\nWHERE {number} < {frequency.number}{relation.engine.fence}"
        rows = nested(select(items, f"{rows}\nCROSS JOIN {digits}", wanted), "copies")
    once = [f"1 AS {name}" if name == frequency.alias else name for name in names]
    return nested(select(once, rows), "expanded")
