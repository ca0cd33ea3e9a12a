"""What a workbook remembers of its export, and the sheet names and sizes that both ways share."""

import hashlib
import json
import zipfile
from dataclasses import asdict, dataclass
from typing import IO, Final

from frametree.tree.model import Tree
from frametree.tree.splits import InSet, Threshold
from frametree.tree.words.wording import label_text

DECISION: Final = "Decision"
STAMP_SHEET: Final = "frametree"
DECISION_TABLE_SHEET: Final = "Decision table"
HOLDOUT_SHEET: Final = "Holdout"
CLASS_RATES_SHEET: Final = "Class rates"
MOST_UNPACKED_BYTES: Final = 100_000_000


@dataclass(frozen=True, slots=True)
class WorkbookMetadata:
    tree: str
    names: dict[str, str]
    units: dict[str, str]
    predictions: dict[str, str | float]  # As written, by rule number.

    def to_text(self) -> str:
        """JSON with no spaces, so that trimming the cells that hold it does no harm."""
        return json.dumps(asdict(self), separators=(",", ":")).replace(" ", "\\u0020")

    @classmethod
    def from_text(cls, text: str) -> "WorkbookMetadata":
        return cls(**json.loads(text))


def fingerprint(tree: Tree) -> str:
    """Equal for trees with the same target and rules, whatever their counts and decisions."""
    parts: list[object] = [tree.target.name, list(map(label_text, tree.target.classes))]
    for node in tree.nodes:
        split = node.split
        parts.append([split.column, split.missing_left] if split else node.rule)
        if isinstance(split, Threshold):
            parts.append(str(split.cut))
        elif isinstance(split, InSet):
            parts.append(sorted(map(str, split.levels)))
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def unpacked_bytes(file: IO[bytes]) -> int:
    with zipfile.ZipFile(file) as archive:
        return sum(member.file_size for member in archive.infolist())
