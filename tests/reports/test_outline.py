import pytest

from frametree.errors import ParameterError
from frametree.reports.rules.outline import outline, outline_text, readable_depth
from frametree.reports.rules.view import View

from .trees import bushy, chain, loan_tree


def test_the_tree_as_text():
    assert outline_text(outline(View(loan_tree()))).splitlines() == [
        "all rows  [1,000 rows, 20.0% bad]",
        "├─ age <= 40  [500 rows, 34.0% bad]",
        "│  ├─ age <= 25 → Rule 1: bad  [100 rows, 80.0% bad]",
        "│  └─ 25 < age <= 40  [400 rows, 22.5% bad]",
        "│     ├─ income <= 900 or missing → Rule 2: good  [200 rows, 30.0% bad]",
        "│     └─ income > 900 → Rule 3: good  [200 rows, 15.0% bad]",
        "└─ age > 40* → Rule 4: good  [500 rows, 6.0% bad]",
        "",
        "* Also met by a value that training never showed: a missing age.",
    ]


def test_a_cut_says_what_it_hides():
    text = outline_text(outline(View(loan_tree()), max_depth=1))
    assert "├─ age <= 40 → 3 rules not shown  [500 rows, 34.0% bad]" in text
    assert "Cut at depth 1 of 3." in text
    with pytest.raises(ParameterError, match="max_depth=-1"):
        outline(View(loan_tree()), max_depth=-1)


def test_a_very_deep_line_says_its_depth_and_is_not_indented_further():
    lines = outline_text(outline(View(chain(500)))).splitlines()
    assert max(map(len, lines)) < 200
    assert lines[1000].strip().startswith("(depth 500) age > 499")


def test_the_readable_depth_obeys_both_limits():
    assert readable_depth(bushy(1000), most_ends=64, deepest=20) == 6
    assert readable_depth(chain(500), most_ends=64, deepest=20) == 20
    assert readable_depth(loan_tree(), most_ends=64, deepest=20) == 3
