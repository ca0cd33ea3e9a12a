"""What a reader who has never seen a decision tree needs beside the tables."""

from frametree.reports.rules.scorecard import Scorecard
from frametree.targets.inference import FEWEST_EVENTS, FEWEST_ROWS
from frametree.tree.words.wording import MARK


def facts(card: Scorecard) -> dict[str, str]:
    view = card.view
    tree = view.tree
    tested = [view.wording.name(column) for column in tree.used_columns]
    columns = f"{len(tested):,} of {len(tree.columns):,}"
    found = {
        "Predicts": view.target_name,
        "Rules": f"{len(view.rules):,}, after at most {max(tree.depths)} questions",
        "Columns used": f"{columns}: {', '.join(tested)}" if tested else columns,
        "Sample weights": "used" if tree.target.weighted else "none",
    }
    if tree.actions:
        found["Actions"] = ", ".join(view.action_texts)
    return found


def guide(card: Scorecard) -> dict[str, str]:
    """The meaning of each word and column that the report uses, in the order of the columns."""
    view = card.view
    figure = view.figure
    if figure.has_one_scale:
        order = f"The table starts with the highest {figure.noun}."
    else:
        order = "The rules go class by class, with the surest of each class first."
    words = {
        "Policy": "The same decisions as the rules, in fewer words. A line leaves out whatever "
        "the lines above it have settled, so their order matters.",
        "Conditions": "Every row meets all the conditions of exactly one rule, in any order. "
        f"Read <= as at most, and > as more than. {order}",
        "Missing": "A value that was not recorded. It meets a condition only where the "
        "condition says so, or has the mark for it.",
    }
    if MARK in view.fine_print:
        words[f"The mark {MARK}"] = (
            "The condition also takes a value that training never showed. The note under the "
            "table says which."
        )
    if view.tree.actions:
        words["Action"] = "What is done with the rule's rows."
    elif not view.is_undecided:
        words["Prediction"] = "What the rule decides for its rows."
    words[figure.heading] = figure.meaning
    words["Rows, Share"] = (
        f"How many rows meet the rule, and their part of all {view.tree.share_basis}."
    )
    shown = card.figure_fields(view.training)
    words |= {shown[name].heading: text for name, text in _meanings(card).items() if name in shown}
    if card.holdout is not None:
        words["Holdout"] = (
            "The same figures on rows that were kept out of training. A rule did not hold if its "
            f"{figure.noun} there differs by more than chance explains. With under {FEWEST_ROWS} "
            f"rows, or {FEWEST_EVENTS} events, there is usually no telling."
        )
    return words


def _meanings(card: Scorecard) -> dict[str, str]:
    """Of the columns that only some tables have, by their key in `Scorecard.figure_fields`."""
    view = card.view
    noun = view.figure.noun
    subject = view.figure.subject
    meanings = {
        "events": f"How many of the rule's rows really were {subject}.",
        "count": f"The total {subject} of the rule's rows.",
        "exposure": "The total exposure of the rule's rows.",
    }
    for amount in view.tree.target.amounts:
        name = view.wording.names.get(amount, amount)
        meanings[f"total_{amount}"] = f"{name}, added up over the rule's rows."
        meanings[f"rate_by_{amount}"] = f"The part of that total in rows that were {subject}."
    if view.figure.has_one_scale:
        captured = f"Of all {subject}, the share in this rule and those above it."
    else:
        captured = (
            "Of all rows of the rule's class, the share in it and that class's earlier rules."
        )
    return meanings | {
        "interval": f"Where the true {noun} probably lies. Few rows give a wide interval. The "
        f"rules were chosen on the training rows, so extreme {noun}s tend to soften on new ones.",
        "lift": f"The rule's {noun} over that of all rows: 2.00 is twice as high.",
        "captured": captured,
        "Std dev": "The standard deviation: how widely the rule's rows spread about its mean.",
    }
