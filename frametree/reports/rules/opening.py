"""What the page and the workbook open on: all that a manager needs, on one screen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

from frametree.reports.formats.fields import Field, ReportTable
from frametree.reports.rules.figures import HoldoutCheck
from frametree.reports.rules.policy_card import FIRST_MATCH, PolicyCard, number_ranges
from frametree.reports.rules.scorecard import Scorecard
from frametree.reports.rules.summary import scores
from frametree.reports.rules.view import counted
from frametree.tree.words.phrases import either

_RISKIEST_RULES: Final = 5


@dataclass(frozen=True, slots=True)
class Opening:
    title: str
    basis: str  # The data, and its overall figure.
    warnings: Sequence[str]
    effect: str  # What it catches and costs. Empty without actions or costs.
    how_to_read: str
    policy: ReportTable
    totals: Sequence[ReportTable]
    verdict: str  # Whether it held on other rows.
    failed: bool
    how_to_review: str


def opening(card: Scorecard) -> Opening:
    view = card.view
    policy = PolicyCard(card)
    rules = counted(len(view.rules), "rule")
    totals = [_riskiest(card)] if view.is_undecided else policy.totals_tables()
    return Opening(
        title=policy.title,
        basis=f"{rules}, drawn from {counted(view.overall.rows, 'row')}. {view.figure.overview}",
        warnings=view.warnings,
        effect=_effect(card),
        how_to_read=FIRST_MATCH,
        policy=policy.line_table(),
        totals=totals,
        verdict=_verdict(card, policy.line_checks),
        failed=any(check.failed for check in (*policy.line_checks, *card.checks)),
        how_to_review=_how_to_review(card),
    )


def _effect(card: Scorecard) -> str:
    """From the holdout if there is one, as that is what new rows will see."""
    shown = {score.key: score.style.show(score.values[-1]) for score in scores(card)}
    view = card.view
    flags_one_class = view.figure.has_one_scale and len(view.tree.actions) != 1
    sentences = []
    if flags_one_class and shown.get("caught") and shown.get("wrongly_flagged"):
        event = view.figure.subject
        verb = (
            f"get {either(view.action_texts[:-1])}" if view.tree.actions else f"are called {event}"
        )
        sentences.append(
            f"{shown['flagged']} of rows {verb}. That catches {shown['caught']} of all {event}, "
            f"and wrongly flags {shown['wrongly_flagged']} of the others."
        )
    elif not view.classes and shown.get("caught"):
        sentences.append(
            f"{either(view.action_texts[:-1])} goes to {shown['flagged']} of the "
            f"{view.tree.share_basis}, with {shown['caught']} of all {view.figure.subject}."
        )
    if shown.get("cost"):
        sentences.append(
            f"Mistakes cost {shown['cost']} a row, against {shown['cost_with_no_rules']} with no "
            "rules."
        )
    effect = " ".join(sentences)
    return f"On the holdout: {effect}" if effect and card.holdout is not None else effect


def _riskiest(card: Scorecard) -> ReportTable:
    """Where nothing is decided yet, the rules from which to choose."""
    view = card.view
    shown = view.rules[:_RISKIEST_RULES]
    figures = card.figure_fields(view.training)
    fields = [
        card.rule_fields()[0],
        Field("If", [view.wording.rule(rule.conditions) for rule in shown]),
        *(figures[name] for name in ("rows", "share", "main")),
        *card.brief_holdout_fields(),
    ]
    fine_print = view.wording.fine_print(each for rule in shown for each in rule.conditions)
    first = [field.head(len(shown)) for field in fields]
    return ReportTable("The riskiest rules", first, [fine_print] if fine_print else [])


def _verdict(card: Scorecard, line_checks: Sequence[HoldoutCheck]) -> str:
    if card.holdout is None:
        return (
            "Not checked on other rows: these figures come from the rows that shaped the rules, "
            "and may flatter them."
        )
    lines = dict(enumerate(line_checks, start=1))
    rules = {rule.number: check for rule, check in zip(card.view.rules, card.checks, strict=True)}
    figure = card.view.figure.noun
    where = f"on {counted(card.holdout.overall.rows, 'row')} that were kept out of training,"
    failed = [
        _named(kind, numbers)
        for kind, checks in (("line", lines), ("rule", rules))
        if (numbers := [number for number, check in checks.items() if check.failed])
    ]
    if failed:
        return (
            f"It did not hold everywhere: {where} the {figure} differed by more than chance "
            f"explains in {' and in '.join(failed)}."
        )
    # A single line holds all rows, and says nothing of the rules in it.
    kind, checks = ("line", lines) if len(lines) > 1 else ("rule", rules)
    unknown = [number for number, check in checks.items() if check is not HoldoutCheck.HELD]
    if len(unknown) == len(checks):
        return f"Too early to say whether it holds: {where} no {kind} had enough cases for a check."
    held = f"It held: {where} no {figure} differed by more than chance explains."
    return f"{held} There were too few cases to check {_named(kind, unknown)}." if unknown else held


def _named(kind: str, numbers: Sequence[int]) -> str:
    return f"{kind if len(numbers) == 1 else f'{kind}s'} {number_ranges(sorted(numbers))}"


def _how_to_review(card: Scorecard) -> str:
    view = card.view
    if view.tree.actions:
        answer = f"choose {either(view.action_texts)} under Decision"
    else:
        answer = "give the right prediction under Decision"
    return (
        "Each line stands for the rules named at its end. To change one, find it on the "
        f"workbook's Rules sheet and {answer}; say why under Comment. Leave the other cells as "
        "they are, save as .xlsx, and send the file back."
    )
