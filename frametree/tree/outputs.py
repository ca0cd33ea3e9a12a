"""The columns that scoring adds: one value for each rule, whichever engine does the routing."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Final

from frametree.errors import ColumnError, ParameterError, listing, suggestion, warn
from frametree.targets.summary import Label
from frametree.tree.model import Tree
from frametree.tree.rules import rules_of
from frametree.tree.words.wording import Wording


@dataclass(frozen=True, slots=True)
class Output:
    name: str
    by_rule: dict[int, Label]
    is_rule_number: bool = False  # Any other value says nothing of its rule, even an equal one.


def rule_numbers(tree: Tree) -> Output:
    return Output("rule", {rule: rule for rule in tree.leaves}, is_rule_number=True)


def predictions(tree: Tree) -> Output:
    return Output("prediction", {rule: tree.prediction(i) for rule, i in tree.leaves.items()})


def actions(tree: Tree) -> Output:
    if not tree.actions:
        raise ParameterError(
            "This tree has no actions. Give it some with decide(), as in "
            "tree.decide({'Decline': 0.5}, otherwise='Approve')."
        )
    return Output("action", {rule: str(tree.nodes[i].action) for rule, i in tree.leaves.items()})


def decisions(tree: Tree) -> Output:
    """What is decided for each rule: its action, or else its prediction."""
    return actions(tree) if tree.actions else predictions(tree)


def reasons(tree: Tree) -> Output:
    wording = Wording.of(tree)
    return Output("reason", {rule.number: wording.rule(rule.conditions) for rule in rules_of(tree)})


def probabilities(tree: Tree, label: Label) -> Output:
    position = tree.target.index(label)
    rates = {rule: tree.nodes[i].summary.means[position] for rule, i in tree.leaves.items()}
    return Output(f"probability_{tree.target.classes[position]}", dict(rates))


def all_outputs(tree: Tree, beside: Iterable[str] = (), prefix: str = "") -> list[Output]:
    """What `predict_frame` and `to_select` add beside a table's own columns."""
    outputs = [rule_numbers(tree), predictions(tree)]
    outputs += [probabilities(tree, label) for label in tree.target.classes]
    if tree.actions:
        outputs.append(actions(tree))
    outputs = [replace(output, name=prefix + output.name) for output in outputs]
    if taken := sorted({output.name for output in outputs}.intersection(beside)):
        raise ColumnError(
            f"The table already has {listing(taken)}, which scoring would overwrite. "
            "Rename or drop it, or pass prefix='tree_'."
        )
    return outputs


_PLAIN_OUTPUTS: Final = {
    "prediction": predictions,
    "rule": rule_numbers,
    "action": actions,
    "reason": reasons,
}


def warn_if_constant(output: Output, tree: Tree) -> None:
    """Where an event is rare, no rule may predict it, however much their rates differ."""
    value, *others = set(output.by_rule.values())
    if output.name != "prediction" or len(output.by_rule) == 1 or others:
        return
    if tree.actions:
        advice = "For the actions that you decided, pass output='action'."
    else:
        advice = (
            "To act on the riskiest rules, use decide(), as in tree.decide({'Flag': 0.1}, "
            "otherwise='Pass', by='share'), and export output='action'."
        )
    warn(f"Every rule predicts {value!r}, so the exported prediction is a constant. {advice}")


def output_that_gives(tree: Tree, answers: Iterable[tuple[int, Label]]) -> str | None:
    """The name of the first plain output that agrees with each pair of a rule and an answer."""
    given = set(answers)
    for name, output_of in _PLAIN_OUTPUTS.items():
        if (name != "action" or tree.actions) and given <= output_of(tree).by_rule.items():
            return name
    return None


def choose_output(tree: Tree, output: str, positive: Label | None = None) -> Output:
    """The output that a user names in `to_sql` or `to_expr`."""
    target = tree.target
    known = [*_PLAIN_OUTPUTS, *(["probability"] if target.classes else [])]
    if output not in known:
        raise ParameterError(f"output={output!r} is not known here. {suggestion(output, known)}")
    if output != "probability":
        if positive is not None:
            raise ParameterError(
                f"positive= has no meaning for output={output!r}. "
                "Leave it out, or pass output='probability'."
            )
        return _PLAIN_OUTPUTS[output](tree)
    if positive is None and not (target.is_yes_no and 1 in target.classes):
        raise ParameterError(
            f"The probability of which class? Pass positive= one of {listing(target.classes)}."
        )
    return probabilities(tree, 1 if positive is None else positive)
