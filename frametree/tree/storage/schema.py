"""What the model file holds, key by key. docs/model-file.md says what each key means.

The keys belong to the file. If an attribute is renamed, its key stays, and the record gets
`attributes={"key": "new_name"}`. A new key needs a line here and a default in `migration.py`.
"""

from typing import Final

from frametree.frames.columns import Column, Kind
from frametree.targets.summary import Summary
from frametree.tree.model import Edit, EditKind, Node, Stop, Tree
from frametree.tree.splits import InSet, IsMissing, Threshold
from frametree.tree.storage.codecs import (
    choice,
    optional,
    record,
    scalar,
    sequence,
    tagged,
    unordered,
)
from frametree.tree.target import Target
from frametree.tree.words.vocabulary import ColumnWords, ValueLabel, Vocabulary

VERSION: Final = 2

TEXT: Final = scalar(str)
FLAG: Final = scalar(bool)
WHOLE: Final = scalar(int)
NUMBER: Final = scalar(float)
CUT: Final = scalar(int, float)
LEVEL: Final = scalar(str, int, float)
LABEL: Final = scalar(str, int, float, bool)

COLUMN: Final = record(
    Column,
    {
        "name": TEXT,
        "kind": choice(Kind),
        "scale": WHOLE,
        "zoned": FLAG,
        "float32": FLAG,
        "categorical": FLAG,
        "ordered": FLAG,
        "levels": sequence(LEVEL),
        "rare_rows": WHOLE,
        "missing_rows": WHOLE,
        "values": sequence(CUT),
        "collated": FLAG,
    },
)

TARGET: Final = record(
    Target,
    {
        "name": TEXT,
        "classes": sequence(LABEL),
        "prices": sequence(sequence(NUMBER)),
        "weighted": FLAG,
        "weight_column": optional(TEXT),
        "groups_column": optional(TEXT),
        "frequency_column": optional(TEXT),
        "exposure_column": optional(TEXT),
        "amounts": sequence(TEXT),
        "design_effect": NUMBER,
        "poisson": FLAG,
    },
)

SUMMARY: Final = record(
    Summary,
    {
        "rows": WHOLE,
        "weight": NUMBER,
        "means": sequence(NUMBER),
        "variance": NUMBER,
        "squared_weights": optional(NUMBER),
        "amounts": sequence(sequence(NUMBER)),
        "exposure": optional(NUMBER),
        "class_rows": sequence(WHOLE),
    },
)

THRESHOLD: Final = record(Threshold, {"column": TEXT, "cut": CUT, "missing_left": FLAG})
IN_SET: Final = record(InSet, {"column": TEXT, "levels": unordered(LEVEL), "missing_left": FLAG})
IS_MISSING: Final = record(IsMissing, {"column": TEXT})
SPLIT: Final = tagged(
    {
        "threshold": (Threshold, THRESHOLD),
        "in_set": (InSet, IN_SET),
        "is_missing": (IsMissing, IS_MISSING),
    }
)

STOP: Final = record(
    Stop,
    {
        "limit": TEXT,
        "rejected": optional(SPLIT),
        "gain": optional(NUMBER),
        "p_value": optional(NUMBER),
        "withheld_column": optional(TEXT),
    },
)

NODE: Final = record(
    Node,
    {
        "summary": SUMMARY,
        "split": optional(SPLIT),
        "rule": WHOLE,
        "stop": optional(STOP),
        "decision": optional(LABEL),
        "comment": TEXT,
        "kept": optional(LABEL),
        "action": optional(TEXT),
    },
)

EDIT: Final = record(Edit, {"kind": choice(EditKind), "rule": WHOLE, "note": TEXT})

VALUE_LABEL: Final = record(ValueLabel, {"value": LABEL, "text": TEXT})
COLUMN_WORDS: Final = record(
    ColumnWords, {"column": TEXT, "name": TEXT, "unit": TEXT, "labels": sequence(VALUE_LABEL)}
)
VOCABULARY: Final = record(Vocabulary, {"title": TEXT, "columns": sequence(COLUMN_WORDS)})

TREE: Final = record(
    Tree,
    {
        "columns": sequence(COLUMN),
        "target": TARGET,
        "nodes": sequence(NODE),
        "edits": sequence(EDIT),
        "actions": sequence(TEXT),
        "positive": optional(LABEL),
        "vocabulary": VOCABULARY,
        "classes_as_actions": FLAG,
    },
)
