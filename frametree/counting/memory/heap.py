"""Sparing a fit the cost of being given the same memory again at every level."""

from functools import cache
from typing import Final

import numpy as np

_BLOCK: Final = 30 << 20  # Bytes: just under the 32 MiB up to which glibc adapts.


@cache
def keep_freed_memory() -> None:
    """Allocate one large block and free it untouched, as most programs soon do by chance.

    Until then glibc hands each freed array back to the system, and the page faults for the next
    take a quarter of a small fit's time. Afterwards it keeps up to twice the block for use again:
    see the dynamic mmap threshold in mallopt(3). With other allocators this does nothing.
    """
    np.empty(_BLOCK, np.uint8)
