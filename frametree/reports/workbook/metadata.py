"""What a workbook remembers of its export, and the sheet names and sizes that both ways share.

A workbook records what its own cells said, so reading it back needs none of today's wording. The
record is on a hidden sheet. Each rule's part is also in a hidden column of the Rules sheet, which
people copy out alone.
"""

import hashlib
import json
import zipfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import IO, Any, Final

from frametree.reports.workbook.cells import folded
from frametree.reports.workbook.released_words import class_text
from frametree.tree.model import Tree
from frametree.tree.splits import InSet, Threshold

DECISION: Final = "Decision"
EXPORT_RECORD: Final = "Export record"  # The heading of the hidden column.
METADATA_SHEET: Final = "frametree"
DECISION_TABLE_SHEET: Final = "Decision table"
HOLDOUT_SHEET: Final = "Holdout"
CLASS_RATES_SHEET: Final = "Class rates"
MOST_UNPACKED_BYTES: Final = 100_000_000
_DIGEST_LENGTH: Final = 12  # Hexadecimal digits: against accidents, not against forgery.

Written = str | float | None


@dataclass(frozen=True, slots=True)
class ExportedRule:
    """A rule's cells as they were written."""

    tree: str  # The start of the tree's fingerprint.
    rule: int
    conditions: str  # Their digest.
    prediction: Written
    decision: Written
    comment: str  # Its digest.


@dataclass(frozen=True, slots=True)
class WorkbookMetadata:
    tree: str  # Its fingerprint.
    rules: list[ExportedRule] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)  # As they were shown, in the tree's order.
    # Release 0.1.0 wrote these in place of `rules` and `classes`.
    names: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    predictions: dict[str, Written] = field(default_factory=dict)

    @classmethod
    def of(
        cls, tree: Tree, cells: Sequence[Sequence[Any]], classes: Sequence[str]
    ) -> "WorkbookMetadata":
        """`cells` has the columns Rule, Conditions, Prediction and Decision, as written."""
        whole = fingerprint(tree)
        rules = [
            ExportedRule(
                whole[:_DIGEST_LENGTH],
                rule,
                digest(conditions),
                prediction,
                decision,
                digest(tree.nodes[tree.leaves[rule]].comment),
            )
            for rule, conditions, prediction, decision in zip(*cells, strict=True)
        ]
        return cls(whole, rules, list(classes))

    @classmethod
    def from_text(cls, text: str) -> "WorkbookMetadata":
        saved = dict(json.loads(text))
        rules = [ExportedRule(**rule) for rule in saved.pop("rules", [])]
        return cls(**saved, rules=rules)


def as_text(record: ExportedRule | WorkbookMetadata) -> str:
    """JSON with no space or underscore, which spreadsheets trim or take for their own escapes."""
    text = json.dumps(asdict(record), separators=(",", ":"))
    return text.replace(" ", "\\u0020").replace("_", "\\u005f")


def digest(cell: object) -> str:
    """Equal for cells that differ only by accident. Saved workbooks hold it: never change it."""
    return hashlib.sha256(folded(cell).encode()).hexdigest()[:_DIGEST_LENGTH]


def fingerprint(tree: Tree) -> str:
    """Equal for trees with the same target and rules, whatever their counts and decisions."""
    parts: list[object] = [tree.target.name, list(map(class_text, tree.target.classes))]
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
