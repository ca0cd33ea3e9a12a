"""Actions: how they are given, and that they reach every output."""

import pickle
import sqlite3

import duckdb
import openpyxl
import polars as pl
import pytest

import frametree
from frametree import (
    FrameTreeClassifier,
    FrameTreeRegressor,
    FrameTreeWarning,
    ParameterError,
    ReviewError,
)

# Five segments of 100, 100, 200, 200 and 400 rows, with these many bad rows.
SEGMENTS = {"a": (100, 80), "b": (100, 60), "c": (200, 60), "d": (200, 30), "e": (400, 8)}
LOANS = pl.DataFrame(
    [
        (name, "bad" if row < bad else "good")
        for name, (rows, bad) in SEGMENTS.items()
        for row in range(rows)
    ],
    ["segment", "status"],
    orient="row",
)
ONE_OF_EACH = pl.DataFrame({"segment": list(SEGMENTS)})
LIMITS = {"Decline": 0.6, "Refer": 0.3}


@pytest.fixture(scope="module")
def tree():
    return FrameTreeClassifier.cart().fit(LOANS, "status")


@pytest.fixture(scope="module")
def decided(tree):
    return tree.decide(LIMITS, otherwise="Approve")


def initials(tree):
    return "".join(action[0] for action in tree.predict_frame(ONE_OF_EACH)["action"])


def test_a_rule_gets_the_first_action_whose_rate_it_reaches(tree, decided):
    assert initials(decided) == "DDRAA"
    assert (decided.predict(LOANS) == tree.predict(LOANS)).all()
    assert "action" not in tree.predict_frame(ONE_OF_EACH).columns


@pytest.mark.parametrize(
    ("shares", "expected"),
    [((0.1, 0.3), "DRRAA"), ((0.19, 0.29), "DRAAA"), ((0.2, 0.45), "DDRRA"), ((0.4, 0.6), "DDDRR")],
)
def test_an_action_stops_before_the_rule_that_would_pass_its_share(tree, shares, expected):
    actions = dict(zip(LIMITS, shares, strict=True))
    assert initials(tree.decide(actions, "Approve", by="share")) == expected


def test_shares_are_weighted():
    weighted = LOANS.with_columns(w=pl.when(pl.col("segment") == "e").then(3.5).otherwise(1.0))
    tree = FrameTreeClassifier.cart().fit(weighted, "status", sample_weight="w")
    assert initials(tree.decide({"Decline": 0.1}, "Approve", by="share")) == "DDAAA"


def test_positive_ranks_by_another_class_and_the_reports_follow(tree):
    offers = tree.decide({"Offer": 0.8}, "None", positive="good")
    assert initials(offers) == "NNNOO"
    assert offers.rules().to_frame()["action"].to_list()[:2] == ["Offer", "Offer"]
    assert "Rate of good" in offers.rules().to_markdown()


def test_a_regressor_decides_by_its_mean():
    rows = LOANS.with_columns(status=(pl.col("status") == "bad") * 1_000.0)
    tree = FrameTreeRegressor.cart().fit(rows, "status")
    assert initials(tree.decide({"Visit": 700, "Call": 150}, "Mail")) == "VCCCM"
    assert initials(tree.decide({"Visit": 0.25}, "Mail", by="share")) == "VVMMM"


@pytest.mark.parametrize(
    ("actions", "options", "message"),
    [
        ({"Decline": 0.05}, {"by": "share"}, "rule 1, holds 10%.*share of 0.1 or more"),
        ({"Decline": 0.2, "Refer": 0.1}, {"by": "share"}, "'Refer'.*rule 3.*0.2 or more"),
        ({"Decline": 0.6, "Refer": 0.6}, {"by": "share"}, "add up to 1 at most"),
        ({"Decline": 5}, {"by": "share"}, "Give 0.05 for 5%"),
        ({"Refer": 0.3, "Decline": 0.6}, {}, "out of order.*by='share'"),
        ({"Decline": 60}, {}, "from 0 to 1"),
        ({"Decline": "5%"}, {}, "finite number"),
        ({"approve": 0.5}, {}, "repeat a name"),
        ({1: 0.5}, {}, "Name it with text"),
        (["Decline"], {}, "must be a dict"),
        (LIMITS, {"by": "shares"}, "Did you mean 'share'"),
        (LIMITS, {"positive": "Bad"}, "Did you mean 'bad'"),
    ],
)
def test_what_cannot_be_done_says_what_can(tree, actions, options, message):
    with pytest.raises(ParameterError, match=message):
        tree.decide(actions, "Approve", **options)


def test_an_action_that_no_rule_reaches_warns(tree):
    with pytest.warns(FrameTreeWarning, match="No rule gets 'Decline'.*0.8"):
        assert initials(tree.decide({"Decline": 0.9}, "Approve")) == "AAAAA"


def test_many_classes_need_a_positive_one():
    tree = FrameTreeClassifier.cart().fit(LOANS, "segment")
    with pytest.raises(ParameterError, match="which class"):
        tree.decide({"Call": 0.2}, "Leave")
    assert set(tree.decide({"Call": 0.2}, "Leave", positive="a").policy().to_frame()["action"]) == {
        *("Call", "Leave")
    }


@pytest.mark.parametrize("output", ["action", "reason"])
def test_every_output_gives_the_same_answer(decided, output):
    rows = pl.DataFrame({"segment": [*SEGMENTS, "new", None]})
    table = decided.rules().to_frame()
    by_rule = dict(table.select("rule", "action" if output == "action" else "conditions").rows())
    expected = [by_rule[rule] for rule in decided.apply(rows)]
    assert rows.select(decided.to_expr(output))[output].to_list() == expected
    query = f"SELECT {decided.to_sql('duckdb', output)} AS x FROM rows"
    assert duckdb.sql(query).pl()["x"].to_list() == expected
    assert decided.verify_sql(sqlite3.connect(":memory:"), output=output)
    assert not decided.verify_sql(duckdb.connect(), output=output, sql="'Approve'")


def test_whole_statements_and_frames_add_the_action(decided):
    rows = ONE_OF_EACH
    expected = decided.predict_frame(rows)
    assert duckdb.sql(decided.to_select("duckdb", "rows")).pl().equals(expected)
    assert decided.predict_frame(rows.lazy()).collect().equals(expected)
    assert list(decided.predict_frame(rows.to_pandas())["action"]) == expected["action"].to_list()
    assert 'AS "action"' in decided.to_dbt("postgres", "loans")


def test_actions_must_be_given_before_they_are_asked_for(tree):
    with pytest.raises(ParameterError, match="decide"):
        tree.to_sql("duckdb", output="action")


def test_exporting_a_constant_prediction_warns():
    tree = FrameTreeClassifier.cart().fit(LOANS.filter(pl.col("segment") > "b"), "status")
    exports = [
        tree.to_expr,
        lambda: tree.to_sql("duckdb"),
        lambda: tree.to_select("duckdb", "t"),
        lambda: tree.to_dbt("duckdb", "t"),
    ]
    for export in exports:
        with pytest.warns(FrameTreeWarning, match="Every rule predicts 'good'.*decide"):
            export()


def test_a_constant_prediction_points_to_the_actions_once_there_are_some():
    tree = FrameTreeClassifier.cart().fit(LOANS.filter(pl.col("segment") > "b"), "status")
    with pytest.warns(FrameTreeWarning, match="that you decided, pass output='action'"):
        tree.decide({"Refer": 0.2}, otherwise="Approve").to_sql("duckdb")


@pytest.mark.parametrize("output", ["action", "rule", "reason"])
def test_a_check_of_sql_for_another_output_names_that_output(decided, output):
    sql = decided.to_sql("duckdb", output=output)
    result = decided.verify_sql(duckdb.connect(), sql=sql)
    assert not result
    assert f"pass output={output!r}" in str(result)


def test_a_check_of_wrong_sql_suggests_no_other_output(decided):
    sql = decided.policy().to_sql("duckdb").replace("'Refer'", "'Decline'")
    assert "pass output" not in str(decided.verify_sql(duckdb.connect(), sql=sql))


def test_actions_are_saved(decided, tmp_path):
    decided.save(tmp_path / "tree.json")
    for twin in (frametree.load(tmp_path / "tree.json"), pickle.loads(pickle.dumps(decided))):
        assert str(twin.policy()) == str(decided.policy())


def test_one_rule_can_be_given_another_action(decided):
    edited = decided.edit(LOANS).set_action(4, "Refer").set_action(2, "Escalate").finish()
    assert initials(edited) == "DERRA"
    assert edited.rules().to_frame()["overridden"].to_list() == [False, True, False, True, False]
    again = edited.decide(LIMITS, "Approve")
    assert initials(again) == "DDRAA" and "Escalate" not in str(again.rules())
    with pytest.raises(ParameterError, match="Did you mean 'Refer'"):
        decided.edit(LOANS).set_action(4, "Reffer")


def test_without_decide_the_other_rules_keep_their_predictions(tree):
    assert initials(tree.edit(LOANS).set_action(3, "Refer").finish()) == "bbRgg"


def score_named(report, name):
    (line,) = [line for line in str(report).splitlines() if line.startswith(f"{name}  ")]
    return [word for word in line.split() if word.endswith("%")]


@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
def test_a_policy_written_by_hand_flags_only_its_strict_action(order):
    draft = FrameTreeClassifier().draft(LOANS, "status").split(1, "segment", at=["a", "b"])
    for rule in order:
        draft.set_action(rule, {1: "Decline", 2: "Approve"}[rule])
    built = draft.finish()
    assert built._tree().actions == ("Decline", "Approve")
    assert score_named(built.drift(LOANS), "Flagged")[0] == "20.0%"


def test_without_decide_a_rule_that_was_given_no_action_follows_its_prediction(tree):
    draft = FrameTreeClassifier().draft(LOANS, "status").split(1, "segment", at=["new"])
    scored = draft.set_action(1, "Decline").grow().finish().predict_frame(LOANS)
    assert scored["action"].equals(scored["prediction"], check_names=False)
    assert scored["action"].n_unique() == 2

    edited = tree.edit(LOANS).set_action(3, "Refer").set_action(4, "bad").set_prediction(1, "good")
    assert initials(edited.finish()) == "gbRbg"
    assert "does not change its action" not in str(edited.finish().rules())
    assert initials(edited.finish().refit(LOANS.with_columns(status=pl.lit("bad")))) == "gbRbb"


def test_actions_that_decide_named_like_the_classes_do_not_follow_predictions(tree):
    assert initials(tree.decide({"bad": 0.1}, "good").refit(LOANS)) == "bbbbg"


def test_a_class_given_as_an_action_holds_in_a_tree_built_by_hand():
    draft = FrameTreeClassifier().draft(LOANS, "status").split(1, "segment", at=["e"])
    assert initials(draft.set_action(1, "bad").finish()) == "ggggb"


def test_classes_that_stand_in_for_actions_are_shown_by_their_labels(tree, tmp_path):
    worded = tree.with_wording(labels={"status": {"bad": "defaulted", "good": "repaid"}})
    edited = worded.edit(LOANS).set_action(3, "Refer").set_action(4, "bad").finish()
    assert "defaulted" in str(edited.policy()) and "bad" not in str(edited.policy())
    assert initials(edited) == "bbRbg"
    edited.rules().to_excel(tmp_path / "rules.xlsx")
    assert edited.edit(LOANS).read_review(tmp_path / "rules.xlsx").changes().rows_changed == 0


def test_one_policy_scores_alike_by_whichever_class_it_was_decided(tree):
    old = tree.decide({"Decline": 0.5}, "Approve")
    new = tree.decide({"Approve": 0.5}, "Decline", positive="good")
    assert score_named(old.compare(new, LOANS), "Flagged")[:2] == ["20.0%", "20.0%"]


def test_an_old_workbook_does_not_bring_back_what_was_withdrawn(tree, decided, tmp_path):
    path = tmp_path / "rules.xlsx"
    overridden = tree.edit(LOANS).set_prediction(1, "good").finish()
    by_hand = decided.edit(LOANS).set_action(1, "Approve").finish()
    for exported, withdrawn in (
        (overridden, overridden.edit(LOANS).set_prediction(1, None)),
        (by_hand, by_hand.decide(LIMITS, "Approve").edit(LOANS)),
    ):
        exported.rules().to_excel(path)
        with pytest.raises(ReviewError, match=r"rule 1 had the decision.*no longer has"):
            withdrawn.read_review(path)


def test_among_many_classes_the_commonest_is_the_mildest_action():
    tree = FrameTreeClassifier.cart().fit(LOANS, "segment").edit(LOANS).set_action(1, "Check")
    page = tree.finish().rules().to_html()
    assert "Check or segment = e under Decision" in page and 'id="effect"' not in page


def reviewed(tree, path, cells, rows=LOANS):
    tree.rules().to_excel(path)
    book = openpyxl.load_workbook(path)
    for cell, value in cells.items():
        book["Rules"][cell] = value
    book.save(path)
    return tree.edit(rows).read_review(path).finish()


def test_actions_come_back_from_the_workbook(decided, tmp_path):
    path = tmp_path / "rules.xlsx"
    once = reviewed(decided, path, {"D2": " refer", "D5": "DECLINE", "D6": "bad"})
    assert initials(once) == "RDRDA"
    assert once.predict(ONE_OF_EACH).tolist() == ["bad", "bad", "good", "good", "bad"]
    assert str(reviewed(once, path, {}).rules()) == str(once.rules())
    assert initials(reviewed(once, path, {"D2": "Approve"})) == "ADRDA"


def test_a_regressor_takes_actions_from_the_workbook(tmp_path):
    rows = LOANS.with_columns(status=(pl.col("status") == "bad") * 1_000.0)
    tree = FrameTreeRegressor.cart().fit(rows, "status").decide({"Visit": 700}, "Mail")
    assert initials(reviewed(tree, tmp_path / "rules.xlsx", {"D3": "Visit"}, rows)) == "VVMMM"


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"D3": "Reffer"}, "D3.*'Reffer'.*'Decline', 'Refer', 'Approve'"),
        ({"C3": "Refer"}, "C3.*exported as 'Decline'.*Decision column"),
    ],
)
def test_a_slip_in_the_workbook_says_what_is_possible(decided, tmp_path, cells, message):
    with pytest.raises(ReviewError, match=message):
        reviewed(decided, tmp_path / "rules.xlsx", cells)


def set_by_hand(tree):
    return tree.rules().to_frame().filter("overridden")["rule"].sort().to_list()


def test_an_action_stays_a_reviewers_when_its_rule_is_split_grown_or_joined():
    rows = LOANS.with_columns(size=pl.int_range(pl.len()) % 7)
    tree = FrameTreeClassifier().fit(rows, "status").prune(2)
    tree = tree.decide({"Decline": 0.5}, otherwise="Approve")
    halves = tree.edit(rows).set_action(2, "Refer").split(2, "size", at=3).finish()
    assert set_by_hand(halves) == [2, 3]
    grown = tree.edit(rows).set_action(2, "Refer").grow(2).finish()
    assert set_by_hand(grown) == list(range(2, grown.get_n_leaves() + 1)) != [2]

    confirmed = tree.edit(rows).split(2, "size", at=3).set_action(3, "Approve")
    pruned = confirmed.finish().prune(2)
    for joined in (pruned, confirmed.merge(2, 3).finish()):
        assert set_by_hand(joined) == [2]
        assert "Rule 2 was fixed at Approve." in str(joined.rules())


def test_a_joined_rule_is_not_said_to_go_against_a_prediction_that_it_never_had(tree):
    text = str(tree.edit(LOANS).set_prediction(1, "good").finish().prune(1).rules())
    assert "Rule 1 was fixed at good." in text
    assert "not bad" not in text


def test_changes_scores_the_actions_in_place_of_accuracy(decided):
    frame = decided.edit(LOANS).set_action(4, "Refer").changes().to_frame()
    scores = {name: (before, after) for name, before, after, _ in frame.rows()}
    assert "accuracy" not in scores
    assert scores["share_Refer"] == pytest.approx((0.2, 0.4))
    assert scores["caught"] == pytest.approx((200 / 238, 230 / 238))
    assert scores["wrongly_flagged"] == pytest.approx((200 / 762, 370 / 762))


def test_changes_has_no_earlier_share_for_a_first_action(tree):
    changes = tree.edit(LOANS).set_action(3, "Refer").changes()
    assert ("share_Refer", None, pytest.approx(0.2), None) in changes.to_frame().rows()
    assert "share_Refer" in str(changes)


def test_the_notes_of_edits_follow_later_words_and_moves(tmp_path):
    rows = LOANS.with_columns(size=pl.int_range(pl.len()) % 7)
    draft = FrameTreeClassifier().fit(rows, "status").prune(2).edit(rows)
    draft.set_prediction(1, "good").split(2, "size", at=2).move(3, "size", 4)
    draft.finish().save(tmp_path / "tree.json")
    labels = {"status": {"bad": "defaulted", "good": "repaid"}}
    tree = frametree.load(tmp_path / "tree.json")
    tree = tree.with_wording(names={"size": "Term"}, units={"size": "years"}, labels=labels)
    assert [line for line in str(tree.rules()).splitlines() if line.startswith("Edited")] == [
        "Edited: Rule 1 predicts repaid, not defaulted.",
        "Edited: Rule 3 was split off rule 2, which kept the rows where Term <= 4 years.",
        "Edited: A threshold was moved, so that rule 2 has the rows where Term <= 4 years.",
    ]
    again = str(tree.edit(rows).move(2, "size", 5).changes())
    assert "Term <= 5 years" in again
    assert "Rule 1 predicts" not in again


def test_an_override_says_that_it_leaves_the_action(decided):
    changes = decided.edit(LOANS).set_prediction(1, "good").changes()
    assert "not bad. That does not change its action, Decline." in str(changes)


def test_a_comparison_with_no_change_has_groups_of_the_usual_columns(decided):
    other = decided.edit(LOANS).set_action(1, "Approve").finish()
    none = decided.compare(decided, LOANS).groups
    assert none.is_empty()
    assert none.schema == decided.compare(other, LOANS).groups.schema


def test_the_note_of_an_override_does_not_round_the_reviewers_number():
    rows = pl.DataFrame({"x": [0, 1] * 50, "price": [1e5, 3e5] * 50})
    tree = FrameTreeRegressor().fit(rows, "price").with_wording(units={"price": "$"})
    changes = tree.edit(rows).set_prediction(1, 5.25).changes()
    assert "Rule 1 predicts $5.25, not $300,000." in str(changes)
