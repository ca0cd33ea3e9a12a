"""Giving each rule an action, by its rate or by the share of the rows that an action may take."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import pairwise
from numbers import Real
from typing import Final

from frametree.errors import ParameterError, listing, suggestion, warn
from frametree.targets.summary import Label
from frametree.tree.model import EditKind, Tree
from frametree.tree.overrides import with_action_fixed
from frametree.tree.policy.undecided import (
    following_predictions,
    with_classes_as_actions,
)

# A rate of 3 in 10 is at least 0.3, in whatever order its floats were added.
_ROUNDING: Final = 1e-12
_SLIP: Final = 0.8  # The likeness of two five-letter words that differ in one letter.
_DIGITS: Final = re.compile(r"\d+")


def decided(
    tree: Tree, actions: Mapping[str, float], otherwise: str, by: str, positive: Label | None
) -> Tree:
    """The tree with an action for every rule. The arguments are those of `decide`."""
    if by not in _METHODS:
        raise ParameterError(f"by={by!r} is not known. {suggestion(by, _METHODS)}")
    limits = _checked_limits(actions)
    names = _checked_names([*limits, otherwise])
    positive = _checked_positive(tree, positive)
    risk = 0 if positive is None else tree.target.index(positive)
    ranked = tree.by_risk((index for _, index in sorted(tree.leaves.items())), risk)
    reached = [index for index in ranked if tree.nodes[index].summary.rows]
    chosen = _METHODS[by](tree, reached, limits, risk)
    empty = ranked[len(reached) :]
    chosen |= _without_a_rate(tree, empty, names)
    nodes = list(tree.nodes)
    for index in ranked:
        nodes[index] = replace(nodes[index], action=chosen.get(index, names[-1]))
    kept = {nodes[index].rule for index in empty if index in chosen}
    edits = (e for e in tree.edits if e.kind is not EditKind.ACTION or e.rule in kept)
    tree = replace(tree, actions=names, positive=positive, classes_as_actions=False)
    return replace(tree, nodes=tuple(nodes), edits=tuple(edits))


def with_action(tree: Tree, rule: int, action: str) -> Tree:
    """The tree with one rule's action set by hand. A new action goes just before the mildest."""
    index = tree.leaf_index(rule)
    action = _checked_action(action)
    if tree.target.classes and not tree.actions:
        tree = with_classes_as_actions(tree)
    elif not tree.actions:
        raise ParameterError(
            "This tree has no actions yet. Give every rule one first, for example with "
            "decide({}, otherwise='Approve')."
        )
    elif action not in tree.actions:
        _check_is_no_slip(action, tree.actions)
    if action not in tree.actions:
        *stricter, mildest = tree.actions
        tree = replace(tree, actions=_checked_names([*stricter, action, mildest]))
    node = tree.nodes[index]
    if action == node.action:
        return with_action_fixed(tree, rule, action)
    tree = tree.with_node(index, replace(node, action=action))
    # A note keeps its words, and those for a class may change.
    instead = "" if tree.classes_as_actions else f", not {node.action}"
    note = f"Rule {rule} gets {action}{instead}."
    return following_predictions(tree.with_edit(EditKind.ACTION, rule, note))


def _check_is_no_slip(action: str, known: Sequence[str]) -> None:
    by_spelling = {name.casefold(): name for name in known}
    # Names that differ in a number, as "Tier 1" and "Tier 2" do, differ on purpose.
    alike = [name for name in by_spelling if _DIGITS.findall(name) == _DIGITS.findall(action)]
    if near := get_close_matches(action.casefold(), alike, n=1, cutoff=_SLIP):
        raise ParameterError(
            f"{action!r} is not an action of this tree. Did you mean {by_spelling[near[0]]!r}? "
            f"Choose from {listing(known)}, or give a new action a name unlike those."
        )


def _checked_action(action: object) -> str:
    if not isinstance(action, str) or not action.strip():
        raise ParameterError(f"{action!r} is not an action. Name it with text, such as 'Refer'.")
    return str(action)


def _checked_names(actions: Sequence[object]) -> tuple[str, ...]:
    names = tuple(map(_checked_action, actions))
    if len({" ".join(name.casefold().split()) for name in names}) < len(names):
        raise ParameterError(
            f"The actions {listing(names)} repeat a name. Give each, and otherwise=, its own."
        )
    return names


def _checked_limits(actions: object) -> dict[str, float]:
    if not isinstance(actions, Mapping):
        raise ParameterError(
            "actions must be a dict from action to number, strictest first, such as "
            "{'Decline': 0.5, 'Refer': 0.3}."
        )
    for action, limit in actions.items():
        if isinstance(limit, bool) or not isinstance(limit, Real) or not math.isfinite(limit):
            raise ParameterError(f"actions[{action!r}] is {limit!r}. Give a finite number.")
    return {action: float(limit) for action, limit in actions.items()}


def _checked_positive(tree: Tree, positive: Label | None) -> Label | None:
    """The class whose rate ranks the rules. None for a target that is a number."""
    target = tree.target
    if not target.classes:
        if positive is not None:
            raise ParameterError("positive= names a class, and this tree has none. Leave it out.")
        return None
    if positive is not None:
        return target.classes[target.index(positive)]
    if tree.positive is not None:
        return tree.positive
    if len(target.classes) > 2:
        raise ParameterError(
            f"By the rate of which class? Pass positive= one of {listing(target.classes)}."
        )
    return target.classes[target.risk_index(tree.nodes[0].summary)]


def _by_rate(
    tree: Tree, ranked: Sequence[int], limits: Mapping[str, float], risk: int
) -> dict[int, str]:
    """Each leaf gets the first action whose threshold its rate or mean reaches."""
    for (action, limit), (milder, lower) in pairwise(limits.items()):
        if lower >= limit:
            raise ParameterError(
                f"The thresholds are out of order: {action!r} starts at {limit:g} and {milder!r} "
                f"at {lower:g}, so no rule could get {milder!r}. List the strictest action first, "
                "with falling thresholds. If these are shares of the rows, pass by='share'."
            )
    rates = {index: tree.nodes[index].summary.means[risk] for index in ranked}
    chosen: dict[int, str] = {}
    for action, limit in limits.items():
        if tree.target.classes and not 0 <= limit <= 1:
            raise ParameterError(
                f"actions[{action!r}] is {limit:g}, which is not a rate. Give a number from 0 to "
                "1, such as 0.3 for 30%."
            )
        least = limit - abs(limit) * _ROUNDING
        taken = [index for index, rate in rates.items() if rate >= least and index not in chosen]
        if not taken:
            figures = ", ".join(f"{rate:.4g}" for rate in list(rates.values())[:12])
            warn(f"No rule gets {action!r} at {limit:g}. The highest rules have {figures}.")
        chosen |= dict.fromkeys(taken, action)
    return chosen


def _by_share(
    tree: Tree, ranked: Sequence[int], limits: Mapping[str, float], risk: int
) -> dict[int, str]:
    """Each action takes leaves from the top, and stops before one that would pass its share."""
    if not all(0 < limit <= 1 for limit in limits.values()) or sum(limits.values()) > 1 + _ROUNDING:
        raise ParameterError(
            f"The shares {listing(limits.values())} must each be above 0, and add up to 1 at "
            "most. Give 0.05 for 5% of the rows. Each action has a share of its own."
        )
    shares = {i: tree.nodes[i].summary.weight / tree.nodes[0].summary.weight for i in ranked}
    chosen: dict[int, str] = {}
    for action, limit in limits.items():
        waiting = ranked[len(chosen) :]
        used = 0.0
        for index in waiting:
            if used + shares[index] > limit * (1 + _ROUNDING):
                break
            used += shares[index]
            chosen[index] = action
        if not used:
            # The shares add up to at most 1, so some rule is still waiting.
            needed = _rounded_up(shares[waiting[0]])
            raise ParameterError(
                f"{action!r} may take {100 * limit:g}% of the {tree.share_basis}, but its "
                "first rule, rule "
                f"{tree.nodes[waiting[0]].rule}, holds {100 * shares[waiting[0]]:.3g}%, and rules "
                f"are taken whole. Give it a share of {needed:g} or more, or make that rule "
                "smaller with split() or a lower min_samples_leaf. gains() lists every cut-off."
            )
    return chosen


def _rounded_up(share: float) -> float:
    """To three digits."""
    scale = 10 ** (2 - math.floor(math.log10(share)))
    return math.ceil(share * scale * (1 - _ROUNDING)) / scale


def _without_a_rate(tree: Tree, empty: Sequence[int], names: Sequence[str]) -> dict[int, str]:
    """A rule that no row meets keeps its action, if that is still one of them."""
    kept = {i: action for i in empty if (action := tree.nodes[i].action) and action in names}
    if others := [tree.nodes[index].rule for index in empty if index not in kept]:
        warn(
            f"No row meets rule {listing(others)}, so it has no rate and gets {names[-1]!r}. "
            "Give it another action with edit(data).set_action(rule, action)."
        )
    return kept


_METHODS: Final = {"rate": _by_rate, "share": _by_share}
