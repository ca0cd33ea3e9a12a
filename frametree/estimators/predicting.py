"""The methods that score rows."""

from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from frametree.counting.measuring import measure
from frametree.counting.opening import is_in_memory, scored
from frametree.errors import ColumnTypeError
from frametree.estimators.fitted import FittedTree
from frametree.estimators.inputs import aligned, labelled
from frametree.frames.cells import is_pandas
from frametree.frames.tables import Table, as_table
from frametree.targets.summary import Label
from frametree.tree.outputs import all_outputs, choose_output, warn_if_constant
from frametree.tree.routing.expressions import output_expression, rule_expression
from frametree.tree.routing.rows import leaf_values
from frametree.tree.scores import plain_score


class Predicting(FittedTree):
    def _table(self, data: Any) -> Table:
        model = self._fitted()
        return aligned(data, model.tree, model.named, type(self).__name__)

    def _by_row(self, data: Any, by_node: np.ndarray) -> np.ndarray:
        tree = self._tree()
        if isinstance(data, pl.LazyFrame):
            node_of = np.zeros(max(tree.leaves) + 1, np.intp)
            node_of[list(tree.leaves)] = list(tree.leaves.values())
            prefix = "_" * max(map(len, data.collect_schema().names()))
            rules = scored(data, tree, all_outputs(tree, prefix=prefix)[:1]).select(pl.last())
            return by_node[node_of[rules.collect(engine="streaming").to_series().to_numpy()]]
        if not is_in_memory(data):
            raise ColumnTypeError(
                "These rows are not in memory and have no fixed order, so an array could not be "
                "matched to them. Score them where they are with predict_frame or to_select."
            )
        return leaf_values(tree, self._table(data), by_node)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class, or number. Columns are matched by name.

        Args:
            X: A frame, an array or a `LazyFrame` with the columns that the rules test.

        >>> tree.predict(loans.head(2)).tolist()
        ['good', 'good']
        """
        return self._by_row(X, self._fitted().prediction_by_node)

    def apply(self, X: Any) -> np.ndarray:
        """Each row's rule number, as in `rules()`.

        Args:
            X: A frame, an array or a `LazyFrame` with the columns that the rules test.

        >>> len(set(tree.apply(loans))) == tree.get_n_leaves()
        True
        """
        return self._by_row(X, self._fitted().rule_by_node)

    def predict_frame(self, data: Any, *, prefix: str = "") -> Any:
        """The same kind of frame, plus `rule`, `prediction` and `probability_<class>`.

        A tree with actions adds `action` too.

        Args:
            data: Any table that `fit` takes. A NumPy array gives a Polars frame.
            prefix: Goes before the name of each new column.

        >>> tree.predict_frame(loans).columns[-4:]
        ['rule', 'prediction', 'probability_bad', 'probability_good']
        """
        tree = self._tree()
        if not is_in_memory(data):
            return scored(data, tree, all_outputs(tree, labelled(data, None).features, prefix))
        table = self._table(data)
        outputs = all_outputs(tree, as_table(data).names, prefix)
        place = np.zeros(len(tree.nodes), np.uint32)
        place[list(tree.leaves.values())] = range(len(tree.leaves))
        places = pl.Series(leaf_values(tree, table, place))
        new = [pl.Series(o.name, list(o.by_rule.values())).gather(places) for o in outputs]
        if is_pandas(data):
            return data.assign(**{series.name: series.to_pandas().array for series in new})
        if isinstance(data, pa.Table | pa.RecordBatch):
            for series in new:
                data = data.append_column(series.name, series.to_arrow())
            return data
        if not isinstance(data, pl.DataFrame):
            data = pl.DataFrame([table.series(name) for name in table.names])
        return data.hstack(new)

    def to_expr(self, output: str = "prediction", positive: Label | None = None) -> pl.Expr:
        """The tree as a Polars expression.

        Args:
            output: What it gives for each row, as in `to_sql`.
            positive: The class whose probability is wanted, as in `to_sql`.

        >>> loans.select(tree.to_expr("rule"))["rule"].to_list() == tree.apply(loans).tolist()
        True
        """
        tree = self._tree()
        chosen = choose_output(tree, output, positive)
        warn_if_constant(chosen, tree)
        return output_expression(rule_expression(tree), chosen)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Accuracy, or R² for a regressor.

        Args:
            X: Any table that `fit` takes.
            y: The target, as for `fit`.
            sample_weight: The weights, as for `fit`.

        >>> tree.score(loans, "Status") > 0.75
        True
        """
        tree = self._tree()
        rows = self._later_rows((X, y, sample_weight), need_target=True, for_figures=False)
        # A class that training never saw is simply a miss.
        return plain_score(tree, measure(rows.source, tree, rows.roles, new_classes=True).by_rule)
