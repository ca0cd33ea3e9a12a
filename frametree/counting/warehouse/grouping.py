"""One scan that groups the same rows by each of many keys.

Every answer has the same few columns however many keys there are: the key's number (0 for no key),
the row's cell, the key's value as a number or else as text, the rows, and the sums.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from frametree.counting.warehouse.engines import Engine, Spread
from frametree.sql.writing.conditions import as_double


@dataclass(frozen=True, slots=True)
class SharedFormula:
    """A key as steps that are the same for every column, and constants that are not.

    Spark turns a query into one Java method, which runs many times slower once it is too long to
    compile. With one formula for all the columns it stays short. In a step, `v` is the `number`,
    `{c}` the array of constants, and `i` the last step's result, or at first where they start.
    """

    number: str
    constants: Sequence[float]
    steps: Sequence[str]


@dataclass(frozen=True, slots=True)
class Key:
    sql: str
    as_text: Callable[[str], str] | None = None  # None: a double holds it exactly.
    shared: SharedFormula | None = None  # Another way to write `sql`.


@dataclass(frozen=True, eq=False)
class Groups:
    """What came back for one key."""

    cells: np.ndarray  # -1 for NULL.
    values: np.ndarray  # Floats with NaN for NULL, or objects with None.
    sums: np.ndarray  # By [rows and then each amount, group].


def select(items: Sequence[str], source: str, tail: str = "") -> str:
    return "SELECT\n  " + ",\n  ".join(items) + f"\nFROM {source}{tail}"


def nested(query: str, alias: str) -> str:
    return f"(\n{query}\n) AS {alias}"


def first_of(choices: Sequence[tuple[str, str]], otherwise: str = "NULL") -> str:
    if not choices:
        return otherwise
    whens = " ".join(f"WHEN {test} THEN {result}" for test, result in choices)
    return f"CASE {whens} END" if otherwise == "NULL" else f"CASE {whens} ELSE {otherwise} END"


def in_batches(keys: Sequence[Key], engine: Engine) -> Iterator[slice]:
    """As many keys at a time as the engine allows, and always at least one batch."""
    start, size = 0, 0
    for at, key in enumerate(keys):
        own = len(key.sql.encode())
        too_long = size + own > engine.dialect.query_bytes // 3
        if at > start and (too_long or at - start == engine.most_keys):
            yield slice(start, at)
            start, size = at, 0
        size += own
    yield slice(start, len(keys))


@dataclass(frozen=True)
class Grouping:
    engine: Engine
    source: str
    keys: Sequence[Key]
    cell: str = "0"
    amounts: Sequence[str] = ()
    keyed: str | None = None  # The rows that need keys. The others count only under no key.

    def query(self) -> str:
        spread = self.engine.spread if self.keys else Spread.UNION
        return {
            Spread.GROUPING_SETS: self._by_grouping_sets,
            Spread.UNNEST: self._by_unnesting,
            Spread.EXPLODE: self._by_exploding,
            Spread.UNION: self._by_union,
        }[spread]()

    def read(self, rows: Sequence[Sequence[Any]]) -> list[Groups]:
        """The groups under no key, and then those of each key."""
        table = np.array(rows, object).reshape(-1, 5 + len(self.amounts))
        table = table[table[:, 0].astype(np.intp).argsort(kind="stable")]
        starts = table[:, 0].astype(np.intp).searchsorted(np.arange(1, len(self.keys) + 1))
        return [
            Groups(
                np.nan_to_num(own[:, 1].astype(float), nan=-1).astype(np.intp),
                own[:, 3] if key and key.as_text else own[:, 2].astype(float),
                own[:, 4:].astype(float).T,
            )
            for key, own in zip([None, *self.keys], np.split(table, starts), strict=True)
        ]

    @property
    def _amount_names(self) -> list[str]:
        return [f"a{at}" for at in range(len(self.amounts))]

    @property
    def _nothing(self) -> tuple[str, str]:
        return as_double("NULL", self.engine.dialect), self.engine.as_text.format(x="NULL")

    def _rows(self, keys: Sequence[str]) -> str:
        amounts = map("{} AS {}".format, self.amounts, self._amount_names)
        return select([f"{self.cell} AS cell", *amounts, *keys], self.source, self.engine.fence)

    def _key_columns(self) -> list[str]:
        return [
            f"{first_of([(self.keyed, key.sql)]) if self.keyed else key.sql} AS k{number}"
            for number, key in enumerate(self.keys, start=1)
        ]

    def _answer(self, key: str, number: str, text: str) -> list[str]:
        sums = [f"SUM({name}) AS sum_{name}" for name in self._amount_names]
        named = [f"{key} AS key_number", "cell", f"{number} AS as_number", f"{text} AS as_text"]
        return [*named, "COUNT(*) AS row_count", *sums]

    def _lanes(self, key: Key, x: str) -> tuple[str | None, str | None]:
        return (None, key.as_text(x)) if key.as_text else (as_double(x, self.engine.dialect), None)

    def _by_grouping_sets(self) -> str:
        numbers = range(1, len(self.keys) + 1)
        tests = [f"GROUPING(k{number}) = 0" for number in numbers]
        lanes = zip(*(self._lanes(self.keys[n - 1], f"k{n}") for n in numbers), strict=True)
        answer = self._answer(
            first_of(list(zip(tests, map(str, numbers), strict=True)), "0"),
            *(first_of([(t, x) for t, x in zip(tests, lane, strict=True) if x]) for lane in lanes),
        )
        sets = ", ".join(["(cell)", *(f"(cell, k{number})" for number in numbers)])
        rows = nested(self._rows(self._key_columns()), "keyed")
        return select(answer, rows, f"\nGROUP BY GROUPING SETS ({sets})")

    def _arrays(self, lanes: Sequence[tuple[str | None, str | None]]) -> tuple[str, str | None]:
        """Each row's keys as an array of numbers and, if need be, one of texts."""
        numbers, texts = (
            self._array([nothing, *(x or "NULL" for x in lane)], ",\n    ")
            for nothing, *lane in zip(self._nothing, *lanes, strict=True)
        )
        return numbers, texts if any(text for _, text in lanes) else None

    def _array(self, items: Sequence[str], comma: str) -> str:
        """Only the first item, for a row that needs no keys."""
        whole, short = (self.engine.array.format(x=x) for x in (comma.join(items), items[0]))
        return first_of([(self.keyed, whole)], short) if self.keyed else whole

    def _by_place(self, rows: str, has_text: bool) -> str:
        answer = self._answer("place", "number", "word" if has_text else "NULL")
        tail = "\nGROUP BY place, cell, number" + ", word" * has_text
        return select(answer, nested(rows, "spread"), tail)

    def _by_unnesting(self) -> str:
        numbers, texts = self._arrays([self._lanes(key, key.sql) for key in self.keys])
        places = self._array([str(at) for at in range(len(self.keys) + 1)], ", ")
        items = [f"unnest({places}) AS place", f"unnest({numbers}) AS number"]
        items += [f"unnest({texts}) AS word"] if texts else []
        return self._by_place(self._rows(items), bool(texts))

    def _by_exploding(self) -> str:
        numbers, texts = self._arrays(
            [self._lanes(key, key.shared.number if key.shared else key.sql) for key in self.keys]
        )
        # Without "outer", Spark would work out each array twice, once to see if it is empty.
        items = [f"posexplode_outer({numbers}) AS (place, v)"]
        rows = self._rows(items + ([f"{texts} AS words"] if texts else []))
        kept = ["cell", *self._amount_names, "place", *(["words"] if texts else [])]
        shared = {at: key.shared for at, key in enumerate(self.keys, start=1) if key.shared}
        number = "v"
        if shared:
            some = next(iter(shared.values()))
            table = [shared.get(at, some).constants for at in range(len(self.keys) + 1)]
            # As one string, which is far quicker to parse than thousands of literals.
            listed = ",".join(repr(float(x)) for constants in table for x in constants)
            lookup = f"CAST(split('{listed}', ',') AS ARRAY<DOUBLE>)"
            *steps, last = (step.format(c=lookup) for step in some.steps)
            for step in [f"place * {len(some.constants)}", *steps]:
                rows = select([*kept, "v", f"{step} AS i"], nested(rows, "stepped"))
            as_given = [f"place = {at}" for at in range(1, len(table)) if at not in shared]
            choices = [("v IS NULL OR isnan(v)", "NULL")]
            choices += [(" OR ".join(as_given), "v")] if as_given else []
            number = first_of(choices, last)
        items = [*kept, f"{number} AS number", *(["words[place] AS word"] if texts else [])]
        return self._by_place(select(items, nested(rows, "exploded")), bool(texts))

    def _by_union(self) -> str:
        nothing = self._nothing
        if not self.keys:
            rows = nested(self._rows([]), "keyed")
            return select(self._answer("0", *nothing), rows, "\nGROUP BY cell")
        parts = [f"SELECT {', '.join(self._answer('0', *nothing))} FROM keyed GROUP BY cell"]
        for number, key in enumerate(self.keys, start=1):
            lanes = (x or "NULL" for x in self._lanes(key, f"k{number}"))
            answer = ", ".join(self._answer(str(number), *lanes))
            parts.append(f"SELECT {answer} FROM keyed WHERE is_keyed GROUP BY cell, k{number}")
        rows = self._rows([f"{self.keyed or 1} AS is_keyed", *self._key_columns()])
        return f"WITH keyed AS {self.engine.kept}(\n{rows}\n)\n" + "\nUNION ALL ".join(parts)
