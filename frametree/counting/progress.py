"""A progress bar for each scan, once a fit has lasted long enough for someone to wonder."""

import sys
import time
from typing import Final

from tqdm import tqdm

from frametree.sql.reading.drivers import comes_from

QUIET_SECONDS: Final = 2.0  # A bar that is gone sooner would only flicker.


class Progress:
    def __init__(self) -> None:
        self._start = time.monotonic()
        self._scans = 0

    def scan(self, purpose: str, rows: int | None = None, *, streamed: bool = False) -> tqdm:
        """A bar to use as a context. Only a streamed scan can say how far it has come."""
        self._scans += 1
        elapsed = time.monotonic() - self._start
        return tqdm(
            desc=f"Scan {self._scans}, {tqdm.format_interval(elapsed)} in: {purpose}",
            total=rows,
            unit=" rows",
            unit_scale=True,
            bar_format=None if streamed else "{desc}",
            leave=False,
            delay=max(QUIET_SECONDS - elapsed, 0),
            disable=not _is_watched(),
        )


def _is_watched() -> bool:
    return comes_from(sys.stderr, "ipykernel") or (sys.stderr is not None and sys.stderr.isatty())
