"""The tree from top to bottom, one step for each node, for the text, the page and the picture."""

from collections import Counter
from dataclasses import dataclass
from typing import Final

from frametree.errors import ParameterError
from frametree.reports.formats.fields import bar_lengths
from frametree.reports.formats.plain import NOTE_WIDTH, wrap
from frametree.reports.rules.scorecard import Scorecard
from frametree.reports.rules.view import View, counted
from frametree.tree.model import Tree
from frametree.tree.rules import conditions_of

# Past this depth, text is indented no further and each line says its depth.
DEEPEST_INDENT: Final = 40


@dataclass(frozen=True, slots=True)
class Step:
    depth: int
    is_left: bool
    condition: str  # All that the path so far says about the column just tested.
    outcome: str  # Empty for a branch whose sides follow.
    figures: str
    strength: float  # The main figure, from 0 to 1, for colours and bars.
    comment: str


@dataclass(frozen=True, slots=True)
class Outline:
    title: str
    steps: list[Step]  # In pre-order.
    notes: list[str]
    warnings: list[str]
    given_title: str


def readable_depth(tree: Tree, most_ends: int, deepest: int) -> int:
    """The greatest depth at which to cut the tree so that it has at most `most_ends` ends."""
    branches = Counter(tree.depths[index] for index, _ in tree.branches())
    depth = 0
    ends = 1
    while depth < deepest and branches[depth] and ends + branches[depth] <= most_ends:
        ends += branches[depth]
        depth += 1
    return depth


def outline(view: View, max_depth: int | None = None) -> Outline:
    if max_depth is not None and (not isinstance(max_depth, int) or max_depth < 0):
        raise ParameterError(f"max_depth={max_depth!r} is not a depth. Give a whole number from 0.")
    tree = view.tree
    paths = conditions_of(tree)
    deepest = max(tree.depths)
    limit = deepest if max_depth is None else min(max_depth, deepest)
    arrivals = tree.descend(("", False), lambda _, split, left: (split.column, left))
    shown = [index for index, depth in enumerate(tree.depths) if depth <= limit]
    focus = {index: view.figure.focus_of(tree.prediction(index)) for index in shown}
    values = [
        summary.means[focus[index]] if (summary := tree.nodes[index].summary).rows else None
        for index in shown
    ]
    steps = []
    conditions = []
    for index, strength in zip(shown, bar_lengths(values), strict=True):
        node = tree.nodes[index]
        depth = tree.depths[index]
        column, is_left = arrivals[index]
        own = [paths[index][column]] if index else []
        conditions += own
        rate = view.rate_text(node.summary, focus[index]) if node.summary.rows else ""
        outcome = "" if node.split and depth < limit else _outcome(view, index, rate)
        figures = counted(node.summary.rows, "row")
        if rate and not outcome.endswith(rate):
            figures += f", {rate}"
        condition = view.wording.rule(own)
        steps.append(Step(depth, is_left, condition, outcome, figures, strength, node.comment))
    notes = [view.wording.fine_print(conditions), *view.notes_beside_fine_print]
    if limit < deepest:
        notes.insert(0, f"Cut at depth {limit} of {deepest}. The rule table has every rule.")
    return Outline(
        Scorecard(view).title,
        steps,
        list(filter(None, notes)),
        view.warnings,
        tree.vocabulary.title,
    )


def _outcome(view: View, index: int, rate: str) -> str:
    tree = view.tree
    node = tree.nodes[index]
    if node.split:
        return f"{(tree.ends[index] - index + 1) // 2:,} rules not shown"
    outcome = view.outcome_text(tree.prediction(index) if node.action is None else node.action)
    if view.outcome_set_by_hand(node) is not None:
        return f"Rule {node.rule}: {outcome} (set by a reviewer)"
    return f"Rule {node.rule}: {rate if view.is_undecided and rate else outcome}"


def outline_text(whole: Outline) -> str:
    lines = [whole.given_title] if whole.given_title else []
    lines += [line for warning in whole.warnings for line in wrap(warning, NOTE_WIDTH)]
    rails: list[str] = []
    for step in whole.steps:
        line = f"{step.condition} → {step.outcome}" if step.outcome else step.condition
        line += f"  [{step.figures}]" + (f"  # {step.comment}" if step.comment else "")
        line = " ".join(line.splitlines())
        if step.depth > DEEPEST_INDENT:
            line = f"{''.join(rails)}(depth {step.depth}) {line}"
        elif step.depth:
            del rails[step.depth - 1 :]
            line = f"{''.join(rails)}{'├─' if step.is_left else '└─'} {line}"
            rails.append("│  " if step.is_left else "   ")
        lines.append(line)
    notes = [line for note in whole.notes for line in wrap(note, NOTE_WIDTH)]
    return "\n".join([*lines, "", *notes] if notes else lines)
