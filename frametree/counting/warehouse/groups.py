"""The sums over groups from which the design effects follow. Only one row comes back."""

from collections.abc import Sequence

import numpy as np

from frametree.counting.design_effects import GroupMoments
from frametree.counting.warehouse.codes import Coding
from frametree.counting.warehouse.grouping import Key, in_batches
from frametree.counting.warehouse.phrases import Scan, double, nested, select
from frametree.counting.warehouse.routing import Router
from frametree.sql.writing.conditions import as_double


def group_moments(router: Router, codings: Sequence[Coding], scan: Scan) -> GroupMoments:
    engine, reading = router.relation.engine, router.reading
    scores = [coding.code for coding in codings]
    if reading.layout.has_deviations:
        scores.append(f"{router.target} - {double(reading.centre, engine.dialect)}")
    else:
        scores.append(router.label)
    moments = []
    for some in in_batches([Key(score) for score in scores], engine):
        (answer,) = scan(_query(router, scores[some]), "groups")
        groups, rows, squared_sizes, *own = map(float, answer)
        moments += own
    return GroupMoments(int(groups), rows, squared_sizes, *np.reshape(moments, (len(scores), -1)).T)


def _query(router: Router, scores: Sequence[str]) -> str:
    """Its answers are in the order of the fields of `GroupMoments`."""
    relation = router.relation
    dialect = relation.engine.dialect
    assert relation.roles.groups is not None
    of_a_row = [
        f"{relation.roles.groups.value} AS group_key",
        f"{relation.frequency or double(1, dialect)} AS copies",
    ]
    of_a_group = ["SUM(copies) AS n"]
    overall = ["COUNT(*)", "SUM(n)", "SUM(n * n)"]
    for at, score in enumerate(scores):
        of_a_row.append(f"{as_double(score, dialect)} AS x{at}")
        of_a_group += [f"SUM(copies * x{at}) AS s{at}", f"SUM(copies * x{at} * x{at}) AS q{at}"]
        overall += [f"SUM(s{at})", f"SUM(s{at} * s{at})", f"SUM(n * s{at})", f"SUM(q{at})"]
    rows = nested(select(of_a_row, relation.kept_rows, relation.engine.fence), "scored")
    groups = nested(select(of_a_group, rows, "\nGROUP BY group_key"), "by_group")
    return select([f"{item} AS m{at}" for at, item in enumerate(overall)], groups)
