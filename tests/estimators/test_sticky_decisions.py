"""Nothing that a person decided is lost, and no prediction changes unless a call says so."""

import re
import warnings
from dataclasses import dataclass, field

import numpy as np
import openpyxl
import polars as pl
import pytest

import frametree
from frametree import FrameTreeClassifier, FrameTreeError, FrameTreeRegressor, ReviewError
from tests.learning import oracle
from tests.tables import classes, numbers


@pytest.fixture(scope="module")
def halves(credit):
    return credit[: credit.height // 2], credit[credit.height // 2 :]


@pytest.fixture(scope="module")
def tree(halves):
    return FrameTreeClassifier().fit(halves[0], "Status")


@pytest.fixture
def review(tmp_path):
    """Exports an estimator, and types a decision and a comment beside some rules."""

    def filled(estimator, typed):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.xlsx"
        estimator.rules().to_excel(path)
        book = openpyxl.load_workbook(path)
        for row in book["Rules"].iter_rows(min_row=2):
            for cell, value in zip(row[3:5], typed.get(row[0].value, ()), strict=False):
                cell.value = cell.value if value is None else value
        book.save(path)
        return path

    return filled


def by_rule(estimator, column):
    return dict(estimator.rules().to_frame().select("rule", column).drop_nulls().rows())


def test_an_edit_on_other_rows_changes_no_prediction(tree, halves, credit):
    draft = tree.edit(halves[1])
    edited = draft.finish()
    assert (edited.predict(credit) == tree.predict(credit)).all()
    assert (tree.refit(halves[1]).predict(credit) != tree.predict(credit)).any()
    assert draft.changes().rows_changed == 0
    assert "counted again" in str(edited.rules()) and "Kept as it was" in str(edited.rules())
    assert "counted again" not in str(tree.edit(halves[0]).finish().rules())


def test_a_review_is_read_on_newer_rows(tree, halves, credit, review):
    draft = tree.edit(halves[1].drop_nulls()).read_review(review(tree, {}))
    assert (draft.finish().predict(credit) == tree.predict(credit)).all()
    assert not any(by_rule(draft.finish(), "overridden").values())


def test_a_confirmed_decision_holds_for_both_halves_of_a_split(tree, halves, review):
    differed = 0
    for rule, prediction in by_rule(tree, "prediction").items():
        rows = halves[0].filter(tree.apply(halves[0]) == rule)
        if rows["Assets"].n_unique() < 3:
            continue
        confirmed = tree.edit(halves[0]).read_review(review(tree, {rule: [prediction]}))
        assert set(confirmed.split(rule, "Assets").finish().predict(rows)) == {prediction}
        differed += len(set(tree.edit(halves[0]).split(rule, "Assets").finish().predict(rows))) > 1
    assert differed


def test_two_reviewers_are_both_heard(tree, halves, review):
    first = review(tree, {1: ["good", "Guarantors"], 2: [None, "Too few"]})
    second = review(tree, {1: ["good"], 2: [None, "Check in June"], 3: [None, "Fine"]})
    draft = tree.edit(halves[0]).read_review(first).read_review(second).read_review(first)
    comments = {1: "Guarantors", 2: "Too few\nCheck in June", 3: "Fine"}
    assert by_rule(draft.finish(), "comment") == comments
    assert by_rule(draft.finish(), "prediction")[1] == "good"


def test_a_comment_is_added_to_only_by_someone_who_saw_it(tree, halves, review):
    commented = tree.edit(halves[0]).read_review(review(tree, {1: [None, "No"]})).finish()
    for shown, expected in [(commented, "No change"), (tree, "No\nNo change")]:
        draft = commented.edit(halves[0]).read_review(review(shown, {1: [None, "No change"]}))
        assert by_rule(draft.finish(), "comment") == {1: expected}


@pytest.mark.parametrize(("one", "other"), [("good", "bad"), ("Refer", "Approve")])
def test_two_different_decisions_on_one_rule_are_an_error(tree, halves, review, one, other):
    if one == "Refer":
        tree = tree.decide({"Decline": 0.6, "Refer": 0.3}, otherwise="Approve")
    first = review(tree, {2: [one]})
    second = review(tree, {1: [None, "Not taken"], 2: [other]})
    draft = tree.edit(halves[0]).read_review(first)
    for later in (draft, draft.finish().edit(halves[1])):
        with pytest.raises(ReviewError, match=f"'{other}' for rule 2.*'{one}'"):
            later.read_review(second)
        assert by_rule(later.finish(), "comment") == {}


def test_a_reviewer_may_change_a_decision_that_they_were_shown(tree, halves, review):
    decided = tree.edit(halves[0]).set_prediction(1, "good").finish()
    changed, untouched = review(decided, {1: ["bad"]}), review(decided, {})
    draft = decided.edit(halves[0]).read_review(changed).read_review(untouched)
    assert by_rule(draft.finish(), "prediction")[1] == "bad"


def test_pruning_keeps_an_override_or_names_its_rule(tree, halves):
    rows = halves[0].filter(tree.apply(halves[0]) == 1)
    edited = tree.edit(halves[0]).set_prediction(1, "good").split(2, "Age").finish()
    outcomes = set()
    for size in range(1, tree.get_n_leaves()):
        try:
            pruned = edited.prune(size)
        except FrameTreeError as error:
            assert "rule 1 would be lost" in str(error)
            possible = int(re.search(r"can be pruned to (\d+)", str(error))[1])
            assert edited.prune(possible).get_n_leaves() == possible > size
            outcomes.add("refused")
            continue
        assert set(pruned.predict(rows)) == {"good"} and pruned.get_n_leaves() == size
        has_the_split = tree.get_n_leaves() + 1 in by_rule(pruned, "rows")
        assert ("was split off" in str(pruned.rules())) == has_the_split
        outcomes.add("held")
    assert outcomes == {"held", "refused"}


def test_a_merge_that_would_lose_an_override_says_how_to_go_on():
    frame = classes()
    draft = FrameTreeClassifier().draft(frame, "y").split(1, "age", 30).set_prediction(1, "bad")
    for attempt in (lambda: draft.merge(1, 2), lambda: draft.finish().prune(1)):
        with pytest.raises(FrameTreeError, match=r"rule 1 would be lost.*\(1, None\)"):
            attempt()
    assert set(draft.set_prediction(1, None).merge(1, 2).finish().predict(frame)) == {"good"}


@pytest.mark.parametrize("weights", ["w", np.arange(3_000) % 5 + 1.0], ids=["column", "array"])
def test_weights_cannot_be_left_behind(weights):
    frame = classes()
    training = frame.with_columns(w=pl.col("age") % 5 + 1) if isinstance(weights, str) else frame
    tree = FrameTreeClassifier().fit(training, "y", weights)
    for call in (tree.rules, tree.drift, tree.edit, tree.refit, tree.profile):
        with pytest.raises(FrameTreeError, match="sample weights"):
            call(frame)


@dataclass
class Ledger:
    """What people have said about each row of a table. It knows nothing of trees."""

    overrides: np.ndarray
    comments: dict[str, np.ndarray] = field(default_factory=dict)


class Session:
    """Takes random steps. Each returns the new estimator, and the rows whose prediction it frees.

    It also writes what it asks for into `predictions`, `actions` and the ledger.
    """

    def __init__(self, seed, review, folder):
        self.rng = np.random.default_rng(seed)
        self.review = review
        self.path = folder / "tree.json"
        self.is_numeric = seed % 3 == 0
        table = numbers if self.is_numeric else classes
        # In the newer rows income means less and the outcome is worse, so that figures change.
        newer = table(seed + 100, 1_200)
        worse = pl.col("y") + 80
        if not self.is_numeric:
            worse = pl.when(pl.col("noise") > 0.4).then(pl.lit("bad")).otherwise("y")
        self.tables = [table(seed, 1_200), newer.with_columns(y=worse)]
        self.rows = pl.concat(self.tables)
        kind = FrameTreeRegressor if self.is_numeric else FrameTreeClassifier
        self.tree = kind(max_leaf_nodes=7, min_samples_leaf=0.04).fit(self.tables[0], "y")
        if seed % 2:
            shares = {"Decline": 0.3, "Refer": 0.4}
            self.tree = self.tree.decide(shares, otherwise="Approve", by="share")
        self.ledger = Ledger(np.full(self.rows.height, None))

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def scored(self, estimator):
        frame = estimator.predict_frame(self.rows)
        actions = frame["action"] if "action" in frame.columns else [None] * frame.height
        return [
            np.array(list(each), object) for each in (frame["rule"], frame["prediction"], actions)
        ]

    def label(self):
        return float(self.rng.integers(-99, 99)) if self.is_numeric else self.pick(["bad", "good"])

    def step(self):
        before = self.tree
        self.rules, self.predictions, self.actions = self.scored(before)
        rules_before, predictions_before, actions_before = self.scored(before)
        self.rule = self.pick(sorted(set(self.rules)))
        self.own = self.rules == self.rule
        self.half = int(self.rng.integers(2))
        self.draft = None
        steps = [self.nothing, self.override, self.reviewed, self.split, self.split, self.move]
        steps += [self.merge, self.prune, self.merge_same, self.saved, self.refit, self.act]
        step = self.pick(steps)
        try:
            self.tree, is_free = step()
        except FrameTreeError as error:
            assert re.search(r"[Rr]ules? \d", str(error))
            return None

        rules, predictions, actions = self.scored(self.tree)
        is_overridden = np.not_equal(self.ledger.overrides, None)
        assert (predictions == self.ledger.overrides)[is_overridden].all(), step
        assert (predictions == self.predictions)[np.logical_not(is_free) & ~is_overridden].all(), (
            step
        )
        assert (actions == self.actions).all(), step
        comments = by_rule(self.tree, "comment")
        for comment, said_of in self.ledger.comments.items():
            assert all(comment in comments[rule] for rule in set(rules[said_of])), step
        for note in self.tree.rules().notes:
            if named := re.match(r"Edited: Rule (\d+) ", note):
                assert int(named[1]) in by_rule(self.tree, "rows"), note
        if self.draft is not None:
            in_draft = np.arange(self.rows.height) // 1_200 == self.half
            is_changed = (predictions != predictions_before) | (actions != actions_before)
            changes = self.draft.changes()
            assert changes.rows_changed == is_changed[in_draft].sum(), step
            assert changes.rows_moved == (rules != rules_before)[in_draft].sum(), step
        return step.__name__

    def edit(self):
        self.draft = self.tree.edit(self.tables[self.half])
        return self.draft

    def nothing(self):
        return self.edit().finish(), False

    def override(self):
        label = self.label()
        finished = self.edit().set_prediction(self.rule, label).finish()
        self.ledger.overrides[self.own] = label
        return finished, False

    def act(self):
        if self.actions[0] is None:
            return self.nothing()
        action = self.pick(["Decline", "Refer", "Approve"])
        finished = self.edit().set_action(self.rule, action).finish()
        self.actions[self.own] = action
        return finished, False

    def reviewed(self):
        label = self.pick([None, self.label()])
        comment = f"Comment {len(self.ledger.comments)}."
        path = self.review(self.tree, {self.rule: [label, comment]})
        finished = self.edit().read_review(path).finish()
        if label is not None:
            self.ledger.overrides[self.own] = label
        self.ledger.comments[comment] = self.own
        return finished, False

    def split(self):
        column, at = self.pick([("shop", None), ("noise", None), ("age", 45), ("region", "east")])
        return self.edit().split(self.rule, column, at).finish(), self.own

    def move(self):
        finished = self.edit().move(self.rule, "income", self.rng.integers(15e3, 30e3)).finish()
        # A row that is moved takes on all that was said of its new rule.
        rules = self.scored(finished)[0]
        arrivals = np.flatnonzero(rules != self.rules)
        examples = [np.flatnonzero(self.rules == rule)[0] for rule in rules[arrivals]]
        ledger = self.ledger
        for said in (self.predictions, self.actions, ledger.overrides, *ledger.comments.values()):
            said[arrivals] = said[examples]
        is_touched = np.isin(rules, [*rules[arrivals], *self.rules[arrivals]])
        return finished, is_touched & self.is_numeric

    def merge(self):
        nodes = [node for node, _ in oracle.walk(oracle.nested(self.tree))]
        groups = [rules for rules in map(oracle.rules_below, nodes) if 1 < len(rules) <= 3]
        if not groups:
            return self.split()
        return self.joined(self.edit().merge(*self.pick(groups)).finish())

    def prune(self):
        return self.joined(self.tree.prune(max(self.tree.get_n_leaves() - 2, 2)))

    def merge_same(self):
        return self.joined(self.tree.merge_same_decisions())[0], False

    def joined(self, estimator):
        """Frees the rows of rules that were joined and did not agree. An override spreads."""
        rules = self.scored(estimator)[0]
        is_free = np.zeros(len(rules), bool)
        for own in (rules == rule for rule in set(rules)):
            is_free[own] = len(set(self.predictions[own])) > 1
            if overrides := set(self.ledger.overrides[own]) - {None}:
                (self.ledger.overrides[own],) = overrides
        return estimator, is_free

    def saved(self):
        self.tree.save(self.path)
        return frametree.load(self.path), False

    def refit(self):
        return self.tree.refit(self.tables[self.half]), True


@pytest.mark.parametrize("seed", range(9))
def test_random_steps_change_what_they_ask_for_and_nothing_else(seed, review, tmp_path):
    with warnings.catch_warnings(action="ignore", category=frametree.FrameTreeWarning):
        session = Session(seed, review, tmp_path)
        taken = [session.step() for _ in range(20)]
    assert len(set(taken) - {None}) >= 5
