import re

import pytest

from frametree import FrameTreeClassifier
from frametree.reports.rules.page import tree_fragment
from frametree.reports.rules.view import View

from .trees import (
    ODD_TEXTS,
    TREES,
    counts,
    loan_tree,
    measured,
    odd_tree,
    table_of,
)

CLIPPED = """() => [...document.querySelectorAll('html, td, th, dd, dt, pre, h1, .ft-node')]
    .filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.outerHTML)"""


@pytest.fixture
def tab(browser):
    page = browser.new_page(viewport={"width": 1280, "height": 800}, offline=True)
    yield page
    page.close()


def test_the_page_stands_alone(tab, tmp_path):
    requests, path = [], tmp_path / "rules.html"
    tab.on("request", lambda request: requests.append(request.url))
    holdout = measured(counts(20, 30), counts(30, 70), counts(0, 0), counts(10, 190))
    table_of(loan_tree(), holdout).to_html(path, dialect="mysql")
    tab.goto(path.as_uri())
    assert requests == [path.as_uri()]
    assert tab.locator("[src], link, script, [href]:not([href^='#'])").count() == 0
    assert tab.title() == "Policy for status"
    assert tab.locator("#rules .ft-alert").all_inner_texts() == ["did not hold: lower"]
    sql = tab.inner_text("#sql pre")
    assert "mysql" in sql.splitlines()[0].lower() and "`age`" in sql


def test_the_first_screen_has_all_that_a_manager_needs(tab, credit):
    tree = FrameTreeClassifier(max_leaf_nodes=10).fit(credit[::2], "Status")
    tree = tree.with_wording("Consumer loans").decide({"Decline": 0.6, "Refer": 0.35}, "Approve")
    tab.set_content(tree.rules(credit[1::2]).to_html())
    assert tab.locator("#opening").bounding_box()["height"] < 800
    assert tab.inner_text("h1") == "Consumer loans"
    shown = tab.inner_text("#opening")
    assert "2,227 rows" in shown and "were bad" in shown and "How to review" in shown
    lines = tree.policy().to_frame()
    assert tab.locator("#policy td:nth-child(3)").all_inner_texts() == lines["conditions"].to_list()
    flagged = (tree.predict_frame(credit[1::2])["action"] != "Approve").mean()
    assert f"{flagged:.1%} of rows get Decline or Refer" in tab.inner_text("#effect")
    assert "'Decline'" in tab.inner_text("#sql pre")


@pytest.mark.parametrize(
    ("holdout", "verdict"),
    [
        (None, "Not checked"),
        ([(80, 20), (60, 140), (30, 170), (30, 470)], "It held: on 1,000 rows"),
        ([(8, 2), (60, 140), (30, 170), (30, 470)], "too few cases to check line 1."),
        ([(20, 30), (30, 70), (15, 85), (10, 190)], "did not hold .* in line 1 and in rule 1."),
        ([(1, 1), (1, 1), (1, 1), (0, 1)], "Too early"),
    ],
)
def test_the_opening_says_whether_it_held(holdout, verdict):
    seen = holdout and measured(*(counts(*rule) for rule in holdout))
    assert re.search(verdict, table_of(loan_tree(), seen).to_html().partition("</header>")[0])


def test_a_branch_folds_away_its_own_rules(tab):
    tab.set_content(table_of(loan_tree()).to_html())
    tab.locator("summary", has_text="25 < age <= 40").click()
    assert tab.locator(".ft-outcome:visible").all_inner_texts() == ["Rule 1: bad", "Rule 4: good"]


def test_names_stay_text(tab):
    tab.set_content(table_of(odd_tree()).to_html() + tree_fragment(View(odd_tree())))
    assert tab.locator("script, r").count() == 0
    assert set(tab.locator("#rules td:nth-child(3)").all_inner_texts()) == set(ODD_TEXTS)


@pytest.mark.parametrize("name", TREES)
def test_nothing_is_clipped(tab, name):
    tree = TREES[name]()
    tab.set_content(table_of(tree).to_html())
    assert tab.locator("#rules tbody tr").count() == len(tree.leaves)
    assert tab.evaluate(CLIPPED) == []


@pytest.mark.parametrize("ink", ["rgb(17, 17, 17)", "rgb(238, 238, 238)"])
def test_a_notebook_fragment_takes_the_colour_of_its_notebook(tab, ink):
    fragments = table_of(loan_tree())._repr_html_() + tree_fragment(View(loan_tree()))
    tab.set_content(f"<!doctype html><body style='color: {ink}'>{fragments}")
    colours = tab.locator(".frametree *").evaluate_all(
        "all => all.map(e => getComputedStyle(e).color)"
    )
    assert set(colours) == {ink}
