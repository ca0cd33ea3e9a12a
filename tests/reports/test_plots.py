import sys
from itertools import combinations

import pytest
from matplotlib.text import Text

from frametree.errors import ParameterError
from frametree.reports.plots.bars import plot_importances
from frametree.reports.plots.tree import plot_tree
from frametree.reports.rules.view import View

from .trees import (
    TREES,
    bushy,
    chain,
    counts,
    edited,
    loan_tree,
    measured,
    odd_tree,
    table_of,
)


def words(figure):
    return [text.get_text().replace("\n", " ") for text in figure.findobj(Text)]


def assert_legible(figure, texts):
    figure.draw_without_rendering()
    extents = [text.get_window_extent() for text in texts]
    assert min(text.get_fontsize() for text in texts) >= 8
    assert all(figure.bbox.count_contains(extent.corners()) == 4 for extent in extents)
    assert not any(one.overlaps(other) for one, other in combinations(extents, 2))


@pytest.mark.parametrize("name", TREES)
def test_no_text_in_a_tree_is_clipped_or_overlaps(name):
    figure = plot_tree(View(TREES[name]()))
    assert_legible(figure, figure.axes[0].texts)
    assert max(figure.get_size_inches()) < 20


@pytest.mark.parametrize("name", TREES)
def test_no_label_in_a_bar_plot_is_clipped_or_overlaps(name):
    tree = TREES[name]()
    importances = [1 / len(tree.columns)] * len(tree.columns)
    for figure in (table_of(tree).plot(), plot_importances(View(tree), importances)):
        axes = figure.axes[0]
        assert_legible(
            figure, [*figure.texts, *axes.get_yticklabels(), *axes.texts, axes.xaxis.label]
        )


def test_the_picture_says_what_the_table_says():
    shown = words(plot_tree(View(edited(loan_tree(), 2, "bad", "Too young"))))
    assert {"age <= 25", "25 < age <= 40", "income <= 900 or missing", "Rule 1: bad"} <= set(shown)
    assert {"Rule 2: bad (set by a reviewer)", "200 rows, 30.0% bad Too young"} <= set(shown)
    assert "* Also met by a value that training never showed: a missing age." in shown


def test_dollars_are_not_read_as_mathematics():
    tree = odd_tree(("$x$", r"$\frac$"))
    for figure in (
        plot_tree(View(tree)),
        table_of(tree).plot(),
        plot_importances(View(tree), [1, 0]),
    ):
        assert figure._repr_png_().startswith(b"\x89PNG")
        with_dollars = [text for text in figure.findobj(Text) if "$" in text.get_text()]
        assert with_dollars and not any(text.get_parse_math() for text in with_dollars)


def test_a_large_tree_is_cut_at_a_stated_depth_or_refused():
    assert "Cut at depth 8 of 500. The rule table has every rule." in words(
        plot_tree(View(chain(500)))
    )
    with pytest.raises(ParameterError, match=r"too large to read.*max_depth=8"):
        plot_tree(View(bushy(1000)), max_depth=10)
    assert any("largest 64 of 500" in text for text in words(table_of(chain(499)).plot()))


def test_rates_are_plotted_for_training_and_holdout():
    holdout = measured(counts(2, 3), counts(3, 7), counts(1, 3), counts(1, 19))
    training, held = table_of(loan_tree(), holdout).plot().axes[0].containers
    assert list(training.lines[0].get_xdata()) == [0.8, 0.3, 0.15, 0.06]
    assert list(held.lines[0].get_xdata()) == [0.4, 0.3, 0.25, 0.05]


def test_importances_are_ranked_and_leave_out_unused_columns():
    axes = plot_importances(View(loan_tree()), [0.25, 0.75, 0.0]).axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["income", "age"]
    assert [bar.get_width() for bar in axes.patches] == [0.75, 0.25]


def test_without_matplotlib_plots_name_the_extra_and_the_page_still_works(monkeypatch):
    for module in [name for name in sys.modules if name.startswith("matplotlib")]:
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match="'plot' extra"):
        plot_tree(View(loan_tree()))
    assert "Rule 4: good" in table_of(loan_tree()).to_html()
