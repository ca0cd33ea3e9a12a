"""One scan that groups the same rows by each of many keys.

Every answer has the same few columns however many keys there are: the key's number (0 for no key),
the *stratum* that all keys are counted within, the key's value as a number or else as text, the
rows, and the sums.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Final

import numpy as np

from frametree.counting.warehouse.engines import Engine, Spread
from frametree.counting.warehouse.phrases import first_of, nested, only_if, select
from frametree.sql.writing.conditions import as_double

ANSWER_COLUMNS: Final = ("key_number", "stratum", "as_number", "as_text", "row_count")
NULL_STRATUM: Final = -1
_NumberOrText = tuple[str | None, str | None]  # A key in its one form, and None for the other.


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
class KeyAnswers:
    """What came back for one key."""

    strata: np.ndarray
    values: np.ndarray  # Floats with NaN for NULL, or objects with None.
    sums: np.ndarray  # By [rows and then each term, answer].


def in_batches(keys: Sequence[Key], engine: Engine) -> Iterator[slice]:
    """As many keys at a time as the engine allows, and always at least one batch."""
    start = 0
    size = 0
    for at, key in enumerate(keys):
        own = len(key.sql.encode())
        too_long = size + own > engine.longest_part
        if at > start and (too_long or at - start == engine.most_keys):
            yield slice(start, at)
            start = at
            size = 0
        size += own
    yield slice(start, len(keys))


@dataclass(frozen=True)
class Grouping:
    engine: Engine
    source: str
    keys: Sequence[Key]
    stratum: str = "0"
    frequency: str | None = None
    terms: Sequence[str] = ()  # What each row adds to each sum.
    keyed: str | None = None  # The rows that need keys. The others count only under no key.

    def query(self) -> str:
        spread = self.engine.spread if self.keys else Spread.UNION
        return {
            Spread.GROUPING_SETS: self._by_grouping_sets,
            Spread.UNNEST: self._by_unnesting,
            Spread.EXPLODE: self._by_exploding,
            Spread.UNION: self._by_union,
            Spread.CROSS_JOIN: self._by_cross_join,
        }[spread]()

    def read(self, rows: Sequence[Sequence[Any]]) -> list[KeyAnswers]:
        """The answers under no key, and then those of each key."""
        table = np.array(rows, object).reshape(-1, len(ANSWER_COLUMNS) + len(self.terms))
        key_numbers = table[:, 0].astype(np.intp)
        order = key_numbers.argsort(kind="stable")
        starts = key_numbers[order].searchsorted(np.arange(1, len(self.keys) + 1))
        answers = []
        for key, own in zip([None, *self.keys], np.split(table[order], starts), strict=True):
            _, strata, numbers, texts, *sums = own.T
            strata = np.nan_to_num(strata.astype(float), nan=NULL_STRATUM).astype(np.intp)
            values = texts if key and key.as_text else numbers.astype(float)
            answers.append(KeyAnswers(strata, values, np.array(sums).astype(float)))
        return answers

    @property
    def _added(self) -> dict[str, str]:
        """What is added up for each row, by its name in the query."""
        added = {} if self.frequency is None else {"times": self.frequency}
        return added | {f"t{at}": term for at, term in enumerate(self.terms)}

    @property
    def _no_key(self) -> tuple[str, str]:
        """NULL as a number and as text."""
        return as_double("NULL", self.engine.dialect), self.engine.as_text.format(x="NULL")

    def _rows(self, keys: Sequence[str]) -> str:
        added = [f"{term} AS {name}" for name, term in self._added.items()]
        return select([f"{self.stratum} AS stratum", *added, *keys], self.source, self.engine.fence)

    def _key_columns(self) -> list[str]:
        numbered = enumerate(self.keys, start=1)
        return [f"{only_if(self.keyed, key.sql)} AS k{number}" for number, key in numbered]

    def _answer(self, key_number: str, number: str, text: str) -> list[str]:
        rows = "COUNT(*)" if self.frequency is None else "SUM(times)"
        return [
            f"{key_number} AS key_number",
            "stratum",
            f"{number} AS as_number",
            f"{text} AS as_text",
            f"{rows} AS row_count",
            *(f"SUM(t{at}) AS sum_t{at}" for at in range(len(self.terms))),
        ]

    def _form(self, key: Key, x: str) -> _NumberOrText:
        return (None, key.as_text(x)) if key.as_text else (as_double(x, self.engine.dialect), None)

    def _by_grouping_sets(self) -> str:
        key_numbers, numbers, texts = [], [], []
        sets = ["(stratum)"]
        for key_number, key in enumerate(self.keys, start=1):
            is_this_key = f"GROUPING(k{key_number}) = 0"
            number, text = self._form(key, f"k{key_number}")
            key_numbers.append((is_this_key, str(key_number)))
            numbers += [(is_this_key, number)] if number else []
            texts += [(is_this_key, text)] if text else []
            sets.append(f"(stratum, k{key_number})")
        answer = self._answer(first_of(key_numbers, "0"), first_of(numbers), first_of(texts))
        rows = nested(self._rows(self._key_columns()), "keyed")
        return select(answer, rows, f"\nGROUP BY GROUPING SETS ({', '.join(sets)})")

    def _arrays(self, forms: Sequence[_NumberOrText]) -> tuple[str, str | None]:
        """Each row's keys as an array of numbers and, if need be, one of texts."""
        no_number, no_text = self._no_key
        numbers = self._array([no_number, *(number or "NULL" for number, _ in forms)], ",\n    ")
        texts = self._array([no_text, *(text or "NULL" for _, text in forms)], ",\n    ")
        return numbers, texts if any(text for _, text in forms) else None

    def _array(self, items: Sequence[str], comma: str) -> str:
        """Only the first item, for a row that needs no keys."""
        whole = self.engine.array.format(x=comma.join(items))
        short = self.engine.array.format(x=items[0])
        return first_of([(self.keyed, whole)], short) if self.keyed else whole

    def _by_position(self, rows: str, has_text: bool) -> str:
        """For rows that have been spread out to one for each key."""
        answer = self._answer("place", "number", "word" if has_text else "NULL")
        keys = "place, stratum, number, word" if has_text else "place, stratum, number"
        return select(answer, nested(rows, "spread"), f"\nGROUP BY {keys}")

    def _by_unnesting(self) -> str:
        numbers, texts = self._arrays([self._form(key, key.sql) for key in self.keys])
        places = self._array([str(at) for at in range(len(self.keys) + 1)], ", ")
        items = [f"unnest({places}) AS place", f"unnest({numbers}) AS number"]
        items += [f"unnest({texts}) AS word"] if texts else []
        return self._by_position(self._rows(items), bool(texts))

    def _by_cross_join(self) -> str:
        numbers, texts = [], []
        for at, key in enumerate(self.keys, start=1):
            number, text = self._form(key, f"k{at}")
            numbers += [(f"place = {at}", number)] if number else []
            texts += [(f"place = {at}", text)] if text else []
        items = ["stratum", *self._added, "place", f"{first_of(numbers)} AS number"]
        items += [f"{first_of(texts)} AS word"] if texts else []
        keyed = nested(
            self._rows([f"{self.keyed or 1} AS is_keyed", *self._key_columns()]), "keyed"
        )
        places = " UNION ALL ".join(f"SELECT {at} AS place" for at in range(len(self.keys) + 1))
        pairs = f"{keyed}\nCROSS JOIN ({places}) AS places\nWHERE place = 0 OR is_keyed"
        return self._by_position(select(items, pairs), bool(texts))

    def _by_exploding(self) -> str:
        numbers, texts = self._arrays(
            [self._form(key, key.shared.number if key.shared else key.sql) for key in self.keys]
        )
        # Without "outer", Spark would work out each array twice, once to see if it is empty.
        items = [f"posexplode_outer({numbers}) AS (place, v)"]
        rows = self._rows(items + ([f"{texts} AS words"] if texts else []))
        carried = ["stratum", *self._added, "place", *(["words"] if texts else [])]
        rows, number = self._by_shared_formula(rows, carried)
        items = [*carried, f"{number} AS number", *(["words[place] AS word"] if texts else [])]
        return self._by_position(select(items, nested(rows, "exploded")), bool(texts))

    def _by_shared_formula(self, rows: str, carried: Sequence[str]) -> tuple[str, str]:
        """The exploded rows after all but the formula's last step, and each one's key."""
        shared = {at: key.shared for at, key in enumerate(self.keys, start=1) if key.shared}
        if not shared:
            return rows, "v"
        formula = next(iter(shared.values()))
        table = [shared.get(at, formula).constants for at in range(len(self.keys) + 1)]
        # As one string, which is far quicker to parse than thousands of literals.
        listed = ",".join(repr(float(x)) for constants in table for x in constants)
        lookup = f"CAST(split('{listed}', ',') AS ARRAY<DOUBLE>)"
        *steps, last = (step.format(c=lookup) for step in formula.steps)
        for step in [f"place * {len(formula.constants)}", *steps]:
            rows = select([*carried, "v", f"{step} AS i"], nested(rows, "stepped"))
        choices = [("v IS NULL OR isnan(v)", "NULL")]
        if as_given := [f"place = {at}" for at in range(1, len(table)) if at not in shared]:
            choices.append((" OR ".join(as_given), "v"))
        return rows, first_of(choices, last)

    def _by_union(self) -> str:
        under_no_key = self._answer("0", *self._no_key)
        if not self.keys:
            return select(under_no_key, nested(self._rows([]), "keyed"), "\nGROUP BY stratum")
        parts = [f"SELECT {', '.join(under_no_key)} FROM keyed GROUP BY stratum"]
        for at, key in enumerate(self.keys, start=1):
            number, text = self._form(key, f"k{at}")
            answer = ", ".join(self._answer(str(at), number or "NULL", text or "NULL"))
            parts.append(f"SELECT {answer} FROM keyed WHERE is_keyed GROUP BY stratum, k{at}")
        rows = self._rows([f"{self.keyed or 1} AS is_keyed", *self._key_columns()])
        return f"WITH keyed AS {self.engine.kept}(\n{rows}\n)\n" + "\nUNION ALL ".join(parts)
