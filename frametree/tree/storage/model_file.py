"""The model file: versioned JSON that holds a tree and no training rows."""

import hashlib
import json
import math
from dataclasses import fields, is_dataclass
from enum import StrEnum
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Final, get_args, get_origin, get_type_hints

from frametree.errors import ModelFileError
from frametree.files import FilePath, write_whole
from frametree.tree.model import Tree
from frametree.tree.splits import InSet, IsMissing, Threshold
from frametree.tree.storage.checks import check_tree

FORMAT: Final = "frametree"
VERSION: Final = 1
MAX_FILE_BYTES: Final = 256 * 2**20
_SPLIT_TYPES: Final = {"threshold": Threshold, "in_set": InSet, "is_missing": IsMissing}
_SPLIT_NAMES: Final = {split: name for name, split in _SPLIT_TYPES.items()}


def write_model(path: FilePath, tree: Tree, estimator: dict[str, Any]) -> None:
    """Save a tree, with whatever plain data its estimator wants back."""
    model = {"estimator": estimator, "tree": _to_plain(tree)}
    document = {"format": FORMAT, "version": VERSION, "sha256": checksum(model), **model}
    content = json.dumps(document, allow_nan=False).encode()
    if len(content) > MAX_FILE_BYTES:
        raise ModelFileError(
            f"This model needs more than the {MAX_FILE_BYTES >> 20} MiB that a model file may "
            "have. Fit a smaller tree, for example with max_leaf_nodes."
        )
    write_whole(path, content)


def read_model(path: FilePath) -> tuple[Tree, dict[str, Any]]:
    file = Path(path).expanduser()
    if file.stat().st_size > MAX_FILE_BYTES:
        raise ModelFileError(
            f"{file} is larger than the {MAX_FILE_BYTES >> 20} MiB that a model file may be. "
            "Pass a file written by save()."
        )
    try:
        document = json.loads(file.read_bytes())
    except (ValueError, RecursionError) as error:
        raise damaged(file, f"it is not whole JSON ({error})") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ModelFileError(f"{file} is not a frametree model. Pass a file written by save().")
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise ModelFileError(
            f"{file} has format version {version}, which is newer than the version {VERSION} "
            "that this release reads. Upgrade frametree to open it."
        )
    model = {"estimator": document.get("estimator"), "tree": document.get("tree")}
    try:
        if version != VERSION or document.get("sha256") != checksum(model):
            raise ValueError("its version or checksum does not match its contents")
        tree = _from_plain(model["tree"], Tree)
        check_tree(tree)
        return tree, _from_plain(model["estimator"], dict)
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise damaged(file, str(error)) from error


def damaged(path: FilePath, cause: str) -> ModelFileError:
    return ModelFileError(
        f"The model file {path} is damaged: {cause}. Restore a copy, or fit and save it again."
    )


def checksum(model: dict[str, Any]) -> str:
    """Of the values, not the bytes, so that re-indenting the file does no harm."""
    return hashlib.sha256(json.dumps(model, sort_keys=True).encode()).hexdigest()


@cache
def _field_types(record: type) -> dict[str, Any]:
    hints = get_type_hints(record)
    return {field.name: hints[field.name] for field in fields(record) if field.init}


def _to_plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_to_plain(item) for item in value]
    if isinstance(value, frozenset):
        return sorted(value)
    if not is_dataclass(value):
        return value
    record: Any = type(value)
    plain = {name: _to_plain(getattr(value, name)) for name in _field_types(record)}
    return {"type": _SPLIT_NAMES[record], **plain} if record in _SPLIT_NAMES else plain


def _from_plain(value: Any, expected: Any) -> Any:
    """Build a value of the annotated type, and refuse anything else."""
    if type(value) is str:
        value.encode()  # JSON can spell half a character, which no other format can hold.
    if type(value) is expected and (expected is not float or math.isfinite(value)):
        return value
    options = get_args(expected)
    if isinstance(expected, UnionType):
        if isinstance(value, dict):
            value = dict(value)
            record = _SPLIT_TYPES.get(value.pop("type")) if "type" in value else options[0]
        else:
            record = NoneType if value is None else type(value)
        if record in options:
            return _from_plain(value, record)
    elif options and isinstance(value, list):
        return get_origin(expected)(_from_plain(item, options[0]) for item in value)
    elif is_dataclass(expected) and isinstance(value, dict):
        kind: Any = expected
        types = _field_types(kind)
        if value.keys() == types.keys():
            return kind(**{name: _from_plain(value[name], types[name]) for name in types})
    elif expected is float and type(value) is int:
        return float(value)
    elif isinstance(expected, type) and issubclass(expected, StrEnum):
        return expected(value)
    raise ValueError(f"{str(value)[:60]!r} is not a {getattr(expected, '__name__', expected)}")
