"""Bringing the tree of an older file to today's schema, as plain JSON values."""

import re
from typing import Any, Final

Plain = dict[str, Any]

# The keys that version 2 added, each with the value that a version 1 tree has.
_NEW_IN_TREE: Final[Plain] = {
    "actions": [],
    "positive": None,
    "classes_as_actions": False,
    "vocabulary": {"title": "", "columns": []},
}
_NEW_IN_TARGET: Final[Plain] = {
    "groups_column": None,
    "frequency_column": None,
    "exposure_column": None,
    "amounts": [],
    "design_effect": 1.0,
    "poisson": False,
}
_NEW_IN_SUMMARY: Final[Plain] = {
    "squared_weights": None,
    "amounts": [],
    "exposure": None,
    "class_rows": [],
}
_NEW_IN_COLUMN: Final[Plain] = {"values": [], "collated": False}
_NEW_IN_NODE: Final[Plain] = {"kept": None, "action": None}
_NEW_IN_STOP: Final[Plain] = {"withheld_column": None}

# Version 1 saved an edit as its sentence alone. These are the sentences that it wrote.
_SENTENCES: Final = {
    "prediction": re.compile(r"Rule (\d+) (?:predicts|was fixed at) "),
    "split": re.compile(r"Rule (\d+) was split off "),
    "merge": re.compile(r"Rules [\d, ]+ were merged into rule (\d+)"),
    "move": re.compile(r"The threshold on .* in rule (\d+) was moved to ", re.DOTALL),
}


def from_version_1(tree: Plain) -> Plain:
    return {
        **_NEW_IN_TREE,
        **tree,
        "columns": [_NEW_IN_COLUMN | column for column in tree["columns"]],
        "target": _NEW_IN_TARGET | tree["target"],
        "nodes": [_node(node) for node in tree["nodes"]],
        "edits": [_edit(sentence) for sentence in tree["edits"]],
    }


def _node(node: Plain) -> Plain:
    stop = None if node["stop"] is None else _NEW_IN_STOP | node["stop"]
    return {**_NEW_IN_NODE, **node, "summary": _NEW_IN_SUMMARY | node["summary"], "stop": stop}


def _edit(sentence: str) -> Plain:
    for kind, pattern in _SENTENCES.items():
        if found := pattern.match(sentence):
            return {"kind": kind, "rule": int(found[1]), "note": sentence}
    raise ValueError(f"{sentence[:60]!r} is not an edit")
