"""One scan that groups the same rows by each of many keys.

Every answer has the same few columns however many keys there are: the key's number (0 for no key),
the row's cell, the key's value as a number or else as text, the rows, and the sums.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from frametree.counting.warehouse.engines import Engine, Spread
from frametree.sql.conditions import as_double


@dataclass(frozen=True, slots=True)
class Key:
    sql: str
    as_text: Callable[[str], str] | None = None  # None: a double holds it exactly.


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

    def _by_exploding(self) -> str:
        numbers, texts = zip(*(self._lanes(key, key.sql) for key in self.keys), strict=True)

        def array(lane: Sequence[str | None]) -> str:
            whole = "array(\n    " + ",\n    ".join(x or "NULL" for x in [None, *lane]) + ")"
            return first_of([(self.keyed, whole)], "array(NULL)") if self.keyed else whole

        arrays = [f"{array(numbers)} AS numbers", *[f"{array(texts)} AS texts"] * any(texts)]
        rows = nested(self._rows(arrays), "keyed")
        rows += "\nLATERAL VIEW posexplode(numbers) spread AS place, number"
        text = "texts[place]" if any(texts) else "NULL"
        tail = "\nGROUP BY place, cell, number" + f", {text}" * any(texts)
        return select(self._answer("place", "number", text), rows, tail)

    def _by_union(self) -> str:
        nothing = as_double("NULL", self.engine.dialect), self.engine.as_text.format(x="NULL")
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
