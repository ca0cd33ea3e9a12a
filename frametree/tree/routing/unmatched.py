"""Noticing that a column's categories are no longer spelt as they were in training."""

from collections import Counter
from typing import Final

import numpy as np

from frametree.errors import listing, warn
from frametree.frames.cells import Cells
from frametree.frames.columns import Column, Level
from frametree.frames.values import as_categories

_SAMPLE_ROWS: Final = 300  # Spread over the table. Enough to see a common value, and quick.
_FEW_ROWS: Final = 30  # Fewer may simply be new values.


def warn_of_unmatched(column: Column, cells: Cells, training_rows: int) -> None:
    """Warn if many values miss a category only by spelling, or if none is a known category."""
    if len(cells) < _FEW_ROWS or not column.levels:
        return
    step = max(len(cells) // _SAMPLE_ROWS, 1)
    spread = cells[::step] if isinstance(cells, np.ndarray) else cells.gather_every(step)
    sample = as_categories(spread).to_list()
    if set(sample) <= {None, *column.levels}:
        return
    counts = Counter(value for value in sample if value is not None)
    unmatched = Counter({value: counts[value] for value in counts.keys() - set(column.levels)})
    # Training's own rare values match no category either. Allow for twice as many.
    usual = _FEW_ROWS + 2 * len(sample) * column.rare_rows / max(training_rows, 1)
    if unmatched.total() < usual:
        return
    known = {_spelling(level): level for level in column.levels}
    alike = Counter({value: rows for value, rows in unmatched.items() if _spelling(value) in known})
    if alike.total() < usual and unmatched.total() < counts.total():
        return
    suspects = alike or unmatched
    value = min(suspects, key=lambda each: (-suspects[each], each))
    trained = [known[_spelling(value)]] if alike else column.levels
    warn(
        f"Column {column.name!r} holds {value!r} where training had {listing(trained)}. Values "
        "that match no category are all scored alike, as new ones. Spell the column's values as "
        "they were in training."
    )


def _spelling(value: Level) -> str:
    """Without case, spaces, punctuation or leading zeros."""
    return "".join(filter(str.isalnum, str(value).casefold())).lstrip("0")
