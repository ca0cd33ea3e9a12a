"""One figure about a whole table, and how it is worked out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np

from frametree.reports.formats.fields import Field, NumberStyle
from frametree.reports.rules.figures import Figures
from frametree.targets.inference import Floats

THREE_DECIMALS: Final = NumberStyle("z.3f", "0.000")
_WRITTEN: Final = NumberStyle("s", "@")  # Numbers of several styles, already as text.


@dataclass(frozen=True, slots=True)
class Score:
    key: str  # Its column's name in a frame.
    name: str
    meaning: str
    style: NumberStyle
    values: list[float | None]  # One for each table. None: it cannot be worked out there.


@dataclass(frozen=True, slots=True)
class Scorer:
    """A score, and how it is worked out from the figures of a view's rules."""

    key: str
    name: str
    meaning: str
    style: NumberStyle
    of: Callable[[Figures], float | Floats]

    def on(self, tables: Sequence[Figures | None]) -> Score:
        values = [self._value(table) for table in tables]
        return Score(self.key, self.name, self.meaning, self.style, values)

    def _value(self, table: Figures | None) -> float | None:
        if table is None or not table.overall.rows:
            return None
        value = np.asarray(self.of(table)).item()
        return None if value != value else value


def score_table(scores: Sequence[Score], headings: Sequence[str]) -> list[Field]:
    """A line for each score, with a column for each table."""
    figures = [
        Field(heading, [score.style.show(score.values[position]) for score in scores], _WRITTEN)
        for position, heading in enumerate(headings)
    ]
    names = Field("Score", [score.name for score in scores])
    return [names, *figures, Field("Meaning", [score.meaning for score in scores])]
