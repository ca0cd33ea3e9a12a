"""The model file: versioned JSON that holds a tree and no training rows."""

import hashlib
import json
from pathlib import Path
from typing import Any, Final

from frametree.errors import ModelFileError
from frametree.files import FilePath, write_whole
from frametree.tree.model import Tree
from frametree.tree.storage.checks import check_tree
from frametree.tree.storage.migration import from_version_1
from frametree.tree.storage.schema import TREE, VERSION

FORMAT: Final = "frametree"
MAX_FILE_BYTES: Final = 256 * 2**20  # About 500,000 rules.


def write_model(path: FilePath, tree: Tree, estimator: dict[str, Any]) -> None:
    """Save a tree, with whatever plain data its estimator wants back."""
    model = {"estimator": estimator, "tree": TREE.write(tree)}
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
    model: dict[str, Any] = {"estimator": document.get("estimator"), "tree": document.get("tree")}
    try:
        if version not in (1, VERSION) or document.get("sha256") != checksum(model):
            raise ValueError("its version or checksum does not match its contents")
        tree = TREE.read(from_version_1(model["tree"]) if version == 1 else model["tree"])
        check_tree(tree)
        return tree, model["estimator"]
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise damaged(file, str(error)) from error


def damaged(path: FilePath, cause: str) -> ModelFileError:
    return ModelFileError(
        f"The model file {path} is damaged: {cause}. Restore a copy, or fit and save it again."
    )


def checksum(model: dict[str, Any]) -> str:
    """Of the values, not the bytes, so that re-indenting the file does no harm."""
    return hashlib.sha256(json.dumps(model, sort_keys=True).encode()).hexdigest()
