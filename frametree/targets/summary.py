"""What a group of rows says about the target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import add

Label = str | int | float | bool


@dataclass(frozen=True, slots=True)
class Summary:
    """The target over some rows, weighted by sample weights and never by class weights.

    A class is treated as a column of zeros and ones. So `means` holds each class's observed rate,
    or the one mean of a numeric target, and `variance` is Gini impurity or ordinary variance.
    """

    rows: int
    weight: float
    means: tuple[float, ...]
    variance: float
    squared_weights: float | None = None  # Their sum. None: every row weighs the same.
    # Plain totals, which like `rows` take no notice of sample weights.
    amounts: tuple[tuple[float, ...], ...] = ()  # By [amount, class]. A number is one class.
    exposure: float | None = None
    class_rows: tuple[int, ...] = ()  # Only with sample weights: otherwise the rates give them.

    @classmethod
    def of_classes(
        cls, rows: int, weights: Sequence[float], squared_weights: float | None = None
    ) -> "Summary":
        """From the weight of each class."""
        weight = sum(weights)
        rates = [part / weight if weight else 0.0 for part in weights]
        impurity = sum([rate * (1 - rate) for rate in rates])
        return cls(rows, weight, tuple(rates), impurity, squared_weights)

    @property
    def effective_rows(self) -> float:
        """How many rows of equal weight would give as precise a mean (Kish, 1965)."""
        if not self.squared_weights:
            return self.rows
        return min(self.weight**2 / self.squared_weights, self.rows)

    def squared_error(self, means: Sequence[float]) -> float:
        """Total loss of predicting `means` for these rows: the Brier score for classes."""
        bias = sum([(own - given) ** 2 for own, given in zip(self.means, means, strict=True)])
        return self.weight * (self.variance + bias)

    def without_target(self) -> "Summary":
        """The same rows, as if their outcomes were not known."""
        amounts = tuple((sum(by_class),) for by_class in self.amounts)
        return replace(self, means=(), variance=0.0, amounts=amounts, class_rows=())

    def emptied(self) -> "Summary":
        """The summary of no rows, in the shape of this one."""
        return Summary(
            rows=0,
            weight=0.0,
            means=(0.0,) * len(self.means),
            variance=0.0,
            amounts=tuple((0.0,) * len(by_class) for by_class in self.amounts),
            exposure=None if self.exposure is None else 0.0,
        )

    def __add__(self, other: "Summary") -> "Summary":
        if not self.weight or not other.weight:
            return self if self.weight else other
        weight = self.weight + other.weight
        means = tuple(
            (self.weight * ours + other.weight * theirs) / weight
            for ours, theirs in zip(self.means, other.means, strict=True)
        )
        variance = (self.squared_error(means) + other.squared_error(means)) / weight
        return Summary(
            rows=self.rows + other.rows,
            weight=weight,
            means=means,
            variance=variance,
            squared_weights=_sum_if_known(self.squared_weights, other.squared_weights),
            amounts=tuple(
                tuple(map(add, ours, theirs))
                for ours, theirs in zip(self.amounts, other.amounts, strict=False)
            ),
            exposure=_sum_if_known(self.exposure, other.exposure),
            class_rows=tuple(map(add, self.class_rows, other.class_rows)),
        )


def _sum_if_known(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else first + second
