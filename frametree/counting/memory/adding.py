"""Adding numbers up by key, which is most of the work in a fit with weights or a numeric target."""

from collections.abc import Sequence
from typing import Final

import numpy as np
from scipy.sparse import csc_array

_WORTH_A_MATRIX: Final = 40_000  # Keys. Setting one up takes as long as adding that many.
_ONE: Final = np.ones(1)


def totals_by_key(
    keys: np.ndarray, terms: Sequence[np.ndarray | None], size: int
) -> list[np.ndarray]:
    """Each term's total for each key from 0 up to `size`. A term of None counts the keys."""
    if len(keys) < _WORTH_A_MATRIX or size > np.iinfo(np.int32).max:
        keys = keys.astype(np.intp, copy=False)
        return [np.bincount(keys, term, size) for term in terms]
    # Take the term as a sparse column, with the keys as its row numbers. Multiplying that by 1 adds
    # up the entries of each row, in the order that `bincount` would, and over twice as fast.
    rows = keys.view(np.int32) if keys.dtype == np.uint32 else keys.astype(np.int32)
    bounds = np.array([0, len(keys)], np.int32)
    return [
        csc_array((np.ones(len(keys)) if term is None else term, rows, bounds), (size, 1)) @ _ONE
        for term in terms
    ]
