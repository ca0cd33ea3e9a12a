"""The errors and the warning that frametree raises, and the wording they share."""

import difflib
import importlib
import warnings
from collections.abc import Iterable
from inspect import currentframe
from pathlib import Path
from types import ModuleType


class FrameTreeError(ValueError):
    """Base of every error that frametree raises on purpose."""


class ColumnError(FrameTreeError):
    """A column, or the table that holds it, cannot be used as it was given."""


class ColumnTypeError(ColumnError, TypeError):
    """A column, or the table that holds it, is of a type that cannot be used."""


class ParameterError(FrameTreeError):
    """A parameter or argument has a value that makes no sense."""


class ModelFileError(FrameTreeError):
    """A file is not a model that this release can open."""


class SourceError(FrameTreeError):
    """The engine that holds the rows could not count them."""


class ReviewError(FrameTreeError):
    """A reviewed workbook cannot be applied to this tree."""


class FrameTreeWarning(UserWarning):
    """The result is right, but probably not what was meant."""


def warn(message: str) -> None:
    """Warn, pointing at the caller's line rather than at one inside this package."""
    package = str(Path(__file__).parent)
    frame = currentframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(package):
        frame = frame.f_back
        level += 1
    warnings.warn(message, FrameTreeWarning, stacklevel=level)


def listing(values: Iterable[object], most: int = 12) -> str:
    """Quote values for a message, cut short where there are many."""
    shown = [repr(value) for value in values]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def suggestion(wanted: object, known: Iterable[object]) -> str:
    """Name the nearest known value, or else list them."""
    by_spelling = {str(value).casefold(): value for value in known}
    near = difflib.get_close_matches(str(wanted).casefold(), by_spelling, n=1)
    if near:
        return f"Did you mean {by_spelling[near[0]]!r}?"
    return f"Choose from {listing(by_spelling.values())}."


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(
            f"This needs {package}, which is in the {extra!r} extra. Run: pip install {package} "
            f'(or, in a clone of frametree: pip install ".[{extra}]")'
        ) from error
