"""Trees built by hand, so that a test knows every figure in them."""

from dataclasses import replace

from frametree.frames.columns import Column, Kind
from frametree.reports.rules.rule_table import RuleTable
from frametree.reports.rules.view import View
from frametree.targets.summary import Summary
from frametree.tree.measurement import Measurement
from frametree.tree.model import EditKind, Node, Tree
from frametree.tree.splits import InSet, Threshold
from frametree.tree.target import Target

AGE = Column("age", Kind.INTEGER)
INCOME = Column("income", Kind.FLOAT, missing_rows=30)
REGION = Column(
    "region", Kind.TEXT, categorical=True, levels=("east", "north", "south"), rare_rows=4
)
ODD_TEXTS = ("=1+1", "<script>alert(1)</script>", "a|b", "$x$", "收入", "<r>x</r>", "*a* _b_")


def counts(*by_class):
    return Summary.of_classes(sum(by_class), by_class)


def amounts(rows, mean, variance):
    return Summary(rows, float(rows), (mean,), variance)


def build(columns, target, *parts):
    """A tree from its splits and its leaves' summaries, in pre-order."""
    blank = Summary(0, 0.0, (), 0.0)
    nodes = [
        Node(part, rule=index) if isinstance(part, Summary) else Node(blank, part)
        for index, part in enumerate(parts)
    ]
    tree = Tree(tuple(columns), target, tuple(nodes))
    by_rule = {node.rule: node.summary for node in nodes if not node.split}
    return tree.with_summaries(tree.summaries(by_rule)).numbered()


def four_rules(target, *summaries):
    first, second, third, fourth = summaries
    return build(
        [AGE, INCOME, REGION],
        target,
        *(Threshold("age", 40, False), Threshold("age", 25, False), first),
        *(Threshold("income", 900.0, True), second, third, fourth),
    )


def loan_tree(classes=("bad", "good")):
    """1,000 rows, 200 of them in the first class."""
    leaves = counts(80, 20), counts(60, 140), counts(30, 170), counts(30, 470)
    return four_rules(Target("status", classes), *leaves)


def price_tree(lowest=10.0):
    leaves = [amounts(100, 400 / 3, 99.0), amounts(200, 50.0, 16.0), amounts(200, 20.0, 4.0)]
    return four_rules(Target("price"), *leaves, amounts(500, lowest, 1.0))


def odd_tree(texts=ODD_TEXTS):
    """Each text is a column, a category and a class."""
    columns = [Column(text, Kind.TEXT, categorical=True, levels=(text, "z")) for text in texts]
    parts = []
    for index, text in enumerate(texts):
        mostly_own = counts(*(30 if other == index else 1 for other in range(len(texts))))
        parts += [InSet(text, frozenset([text]), False), mostly_own]
    return build(columns, Target(texts[0] + texts[1], texts), *parts, counts(*[5] * len(texts)))


def chain(depth):
    parts = []
    for cut in range(depth):
        parts += [Threshold("age", cut, False), counts(1 + cut % 9, 10)]
    return build([AGE], Target("status", ("bad", "good")), *parts, counts(5, 10))


def bushy(leaves, classes=2, names=("age", "income", "debt")):
    parts, pending = [], [(0, leaves, 0)]
    while pending:
        start, end, depth = pending.pop()
        if end - start == 1:
            parts.append(counts(*(1 + (start + 3) * (k + 2) % 47 for k in range(classes))))
            continue
        middle = (start + end) // 2
        parts.append(Threshold(names[depth % len(names)], middle, bool(depth % 2)))
        pending += [(middle, end, depth + 1), (start, middle, depth + 1)]
    target = Target("status", tuple(f"class {k}" for k in range(classes)))
    return build([Column(name, Kind.INTEGER) for name in names], target, *parts)


EXTREMES = {
    "one leaf": lambda: bushy(1),
    "one class": lambda: bushy(1, classes=1),
    "one row": lambda: build([AGE], Target("price"), amounts(1, 0.0, 0.0)),
    "an empty rule": lambda: four_rules(
        Target("y", (0, 1)), counts(0, 0), counts(5, 5), counts(9, 0), counts(0, 1)
    ),
    "100 classes": lambda: bushy(12, classes=100),
    "500 deep": lambda: chain(500),
    "long names": lambda: bushy(4, names=("n" * 600, "many words " * 60 + "more")),
}


def edited(tree, rule, decision=None, comment=""):
    nodes = list(tree.nodes)
    index = tree.leaves[rule]
    nodes[index] = replace(nodes[index], decision=decision, comment=comment)
    return replace(tree, nodes=tuple(nodes)).with_edit(
        EditKind.PREDICTION, rule, f"Rule {rule} was reviewed."
    )


def measured(*summaries, missing=None, unnamed=None):
    return Measurement(dict(enumerate(summaries, start=1)), missing or {}, unnamed or {})


def table_of(tree, holdout=None, **options):
    return RuleTable(View(tree, **options), holdout)


TREES = {**EXTREMES, "30 rules": lambda: bushy(30), "regression": price_tree}
