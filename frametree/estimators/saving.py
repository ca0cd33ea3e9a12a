"""An estimator to and from a model file."""

import copy
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, Final, Self, TypeVar

from frametree.estimators.fitted import FittedTree, Model
from frametree.estimators.parameters import checked
from frametree.files import FilePath
from frametree.tree.storage.model_file import damaged, read_model, write_model

C = TypeVar("C", bound=FittedTree)
R = TypeVar("R", bound=FittedTree)
# What JSON lacks is saved as {"tag": content}. A datetime is a date too, so it comes first.
_TEXTS: Final[dict[str, Any]] = {
    "datetime": datetime,
    "date": date,
    "time": time,
    "decimal": Decimal,
}
_RESOLVED: Final = {
    "min_samples_leaf": int,
    "min_samples_split": int,
    "min_impurity_decrease": float,
    "ccp_alpha": float,
}


class Saving(FittedTree):
    def save(self, path: FilePath) -> None:
        """Write the model as JSON. A failure leaves an old file whole.

        The file holds no training rows, and no value of a column that no rule tests.

        Args:
            path: The file to write.

        >>> import frametree
        >>> tree.save("tree.json")
        >>> frametree.load("tree.json").to_sql("duckdb") == tree.to_sql("duckdb")
        True
        """
        model = self._fitted().for_saving()
        parameters = {name: _encoded(value) for name, value in model.parameters.items()}
        about = {"parameters": parameters, "resolved": dict(model.resolved), "named": model.named}
        write_model(path, model.tree, about)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no more than a model file does."""
        state = dict(super().__getstate__())
        if model := state.get("_model"):
            state["_model"] = model.for_saving()
            state["ordered"] = model.of_tested_columns(state["ordered"])
        return state

    # A copy stays in memory, so unlike a pickle it keeps everything.
    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = copy.copy(self)
        twin.__dict__.update(copy.deepcopy(vars(self), memo))
        return twin


def load_as(path: FilePath, classifier: type[C], regressor: type[R]) -> C | R:
    tree, about = read_model(path)
    kind = classifier if tree.target.classes else regressor
    try:
        estimator = kind(**{name: _decoded(value) for name, value in about["parameters"].items()})
        parameters = checked(estimator.get_params(), kind._numeric)
        resolved = {name: plain(about["resolved"][name]) for name, plain in _RESOLVED.items()}
        return estimator._adopt(Model(tree, parameters, resolved, about["named"] is True))
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise damaged(path, f"its settings are wrong ({error})") from error


def _encoded(value: Any) -> Any:
    if isinstance(value, dict):
        return {"dict": [[_encoded(key), _encoded(item)] for key, item in value.items()]}
    if isinstance(value, list | tuple):
        items = list(map(_encoded, value))
        return {"tuple": items} if isinstance(value, tuple) else items
    tags = (tag for tag, kind in _TEXTS.items() if isinstance(value, kind))
    return {tag: str(value)} if (tag := next(tags, None)) else value


def _decoded(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_decoded, value))
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    if tag in _TEXTS:
        return Decimal(content) if tag == "decimal" else _TEXTS[tag].fromisoformat(content)
    return {"dict": dict, "tuple": tuple}[tag](_decoded(content))
