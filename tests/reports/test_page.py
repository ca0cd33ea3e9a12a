import pytest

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
    assert tab.title() == "4 rules for status, from 1,000 rows (20.0% bad)"
    assert tab.locator("#rules .ft-alert").all_inner_texts() == ["did not hold: lower"]
    sql = tab.inner_text("#sql pre")
    assert "mysql" in sql.splitlines()[0].lower() and "`age`" in sql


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
