"""What a tree predicts, what a group of rows says about it, and the decision that follows."""

from collections.abc import Sequence
from dataclasses import dataclass

from frametree.errors import ParameterError, suggestion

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

    @classmethod
    def of_classes(cls, rows: int, weights: Sequence[float]) -> "Summary":
        weight = sum(weights)
        rates = tuple(part / weight if weight else 0.0 for part in weights)
        return cls(rows, weight, rates, sum(rate * (1 - rate) for rate in rates))

    def squared_error(self, means: Sequence[float]) -> float:
        """Total loss of predicting `means` for these rows: the Brier score for classes."""
        bias = sum((own - given) ** 2 for own, given in zip(self.means, means, strict=True))
        return self.weight * (self.variance + bias)

    def __add__(self, other: "Summary") -> "Summary":
        if not self.weight or not other.weight:
            return self if self.weight else other
        weight = self.weight + other.weight
        means = tuple(
            (self.weight * ours + other.weight * theirs) / weight
            for ours, theirs in zip(self.means, other.means, strict=True)
        )
        variance = (self.squared_error(means) + other.squared_error(means)) / weight
        return Summary(self.rows + other.rows, weight, means, variance)


@dataclass(frozen=True, slots=True)
class Target:
    """The predicted column. It has no classes in regression."""

    name: str
    classes: tuple[Label, ...] = ()
    # prices[actual][called], with class weights multiplied in. Empty: every mistake costs 1.
    prices: tuple[tuple[float, ...], ...] = ()
    weighted: bool = False  # Whether the rows had sample weights.
    weight_column: str | None = None

    @property
    def is_yes_no(self) -> bool:
        """Whether the classes are booleans or 0 and 1, so that the positive one is known."""
        return bool(self.classes) and all(label in (0, 1) for label in self.classes)

    def index(self, label: object) -> int:
        if label not in self.classes:
            raise ParameterError(
                f"{label!r} is not a class of {self.name!r}. {suggestion(label, self.classes)}"
            )
        return self.classes.index(label)

    def expected_price(self, summary: Summary, called: int) -> float:
        """The mean price of giving all these rows the class numbered `called`."""
        if not self.prices:
            return 1.0 - summary.means[called]
        return sum(rate * row[called] for rate, row in zip(summary.means, self.prices, strict=True))

    def decide(self, summary: Summary) -> Label:
        """The mean, or the cheapest class; of classes that tie, the first."""
        if not self.classes:
            return summary.means[0]
        prices = [self.expected_price(summary, called) for called in range(len(self.classes))]
        cheapest = min(prices) * (1 + 1e-12)
        return next(c for c, price in zip(self.classes, prices, strict=True) if price <= cheapest)

    def risk_index(self, overall: Summary) -> int:
        """Which of `means` ranks the rules: true or 1 if there is such a class, else the rarest."""
        if self.is_yes_no or not self.classes:
            return len(overall.means) - 1
        return min(reversed(range(len(self.classes))), key=lambda k: round(overall.means[k], 12))
