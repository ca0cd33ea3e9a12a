"""Fitting in place on the two engines that the other tests of sources leave out, to save time."""

import pytest

from tests.counting import test_sources
from tests.counting.sources import Home
from tests.engines import only_on


@only_on("trino", "mariadb")
@pytest.mark.parametrize(
    ("test", "arguments"),
    [
        (test_sources.test_every_bin_of_every_kind_holds_the_same_counts, ()),
        (test_sources.test_regression_gives_the_same_tree, ("weight",)),
        (test_sources.test_a_sharp_boundary_inside_a_bin_is_hit_exactly, ("zoned",)),
        (test_sources.test_a_step_in_dense_values_is_hit_exactly_among_infinities, ()),
        (test_sources.test_holdout_drift_and_edit_agree, ()),
    ],
    ids=["bins", "regression", "boundary", "step", "edit"],
)
def test_fitting_in_place(engine, test, arguments):
    test(Home(engine.name, engine), *arguments)
