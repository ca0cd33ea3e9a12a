"""The scores of a decision: how many rows it flags, what it catches, and whom it wrongs."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from frametree.reports.formats.fields import COUNT, PERCENT, NumberStyle
from frametree.reports.rules.figures import Figures
from frametree.reports.rules.scorer import Scorer
from frametree.reports.rules.totals import amount_styles, unit_suffix
from frametree.reports.rules.view import View
from frametree.targets.inference import Flags, Floats, ratio
from frametree.tree.words.phrases import either


def flagged_rules(view: View) -> Flags | None:
    """The rules that get any action but the last or, by costs, that predict the class at risk."""
    actions = view.tree.actions
    if len(actions) > 1:
        return np.array([rule.leaf.action != actions[-1] for rule in view.rules])
    if view.tree.target.prices and view.figure.has_one_scale:
        return np.array([rule.prediction == view.classes[view.risk] for rule in view.rules])
    return None


def share_scorers(view: View) -> Iterator[Scorer]:
    """The share of each action, and of all that is flagged. They need no outcome."""
    actions = view.tree.actions
    for action in actions:
        yield share_of_action(view, action)
    if (flagged := flagged_rules(view)) is not None:
        stricter = view.action_texts[:-1]
        given = f"get {either(stricter)}" if actions else f"are called {view.figure.subject}"
        yield _share("flagged", "Flagged", view, flagged, given)


def share_of_action(view: View, action: str) -> Scorer:
    has_it = np.array([rule.leaf.action == action for rule in view.rules])
    return _share(f"share_{action}", view.outcome_text(action), view, has_it, "get this action")


def _share(key: str, name: str, view: View, rules: Flags, clause: str) -> Scorer:
    basis = view.tree.share_basis
    of_what = basis if basis == "rows" else f"{basis} in the rows"
    meaning = f"The share of {of_what} that {clause}."
    return Scorer(key, name, meaning, PERCENT, lambda table: table.shares[rules].sum())


def caught_scorer(view: View, flagged: Flags, meaning: str) -> Scorer:
    def share(table: Figures) -> Floats:
        totals = table.totals[:, view.risk]
        return ratio(totals[flagged].sum(), totals.sum())

    return Scorer("caught", "Caught", meaning, PERCENT, share)


def catch_scorers(view: View, flagged: Flags) -> Iterator[Scorer]:
    """What is caught and wrongly flagged among classes: as shares, as rows, and as amounts."""
    event, others = _class_words(view)

    def wrongly_flagged(table: Figures) -> Floats:
        innocent = table.weights - table.totals[:, view.risk]
        return ratio(innocent[flagged].sum(), innocent.sum())

    meaning = f"Of the rows that were {event}, the share that is flagged."
    yield caught_scorer(view, flagged, meaning)
    meaning = f"Of the rows that were {others}, the share that is flagged."
    yield Scorer("wrongly_flagged", "Wrongly flagged", meaning, PERCENT, wrongly_flagged)

    yield from _totals(view, "rows", "Rows", COUNT, lambda table: table.class_rows[flagged])
    for place, (amount, style) in enumerate(amount_styles(view).items()):
        name = view.wording.names.get(amount, amount) + unit_suffix(view, amount)
        by_class = partial(_amount_by_class, flagged, place)
        yield from _totals(view, f"total_{amount}", name, style, by_class)


def _amount_by_class(rules: Flags, amount: int, table: Figures) -> Floats:
    return table.amounts[rules, amount]


def _totals(
    view: View, key: str, name: str, style: NumberStyle, by_class: Callable[[Figures], np.ndarray]
) -> Iterator[Scorer]:
    """`by_class` gives some total by [flagged rule, class]."""
    event, others = _class_words(view)
    yield Scorer(
        f"{key}_caught",
        f"{name} caught",
        f"Flagged, and {event}.",
        style,
        lambda table: by_class(table)[:, view.risk].sum(),
    )
    yield Scorer(
        f"{key}_wrongly_flagged",
        f"{name} wrongly flagged",
        f"Flagged, but {others}.",
        style,
        lambda table: np.delete(by_class(table), view.risk, axis=1).sum(),
    )


def _class_words(view: View) -> tuple[str, str]:
    """For the class at risk, and for the rest."""
    others = view.class_name(1 - view.risk) if len(view.classes) == 2 else "of another class"
    return view.class_name(view.risk), others
