"""One object for each kind of target, so that nothing else has to ask which kind it has."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import ClassVar, Final

import numpy as np

from frametree.targets.chi_square import Sides, of_classes, of_counts, of_means
from frametree.targets.impurity import Entropy, Gini, Impurity, PoissonDeviance, Variance
from frametree.targets.inference import CountInference, Inference, MeanInference, RateInference
from frametree.targets.summary import Label, Summary
from frametree.targets.sums import ClassSums, NumericSums, SumLayout

Prices = tuple[tuple[float, ...], ...]
_TIE: Final = 1e-12  # Prices that differ by less than this share differ only by rounding.


class TargetFamily(ABC):
    has_classes: ClassVar[bool] = False  # Whether a source reads the target as labels, not numbers.
    score_name: ClassVar[str]  # Of what `score` gives.
    # The share of the root's impurity that is always worth a rule. A number is worth predicting in
    # finer steps than a rate is.
    worthwhile_gain: ClassVar[float]
    inference: ClassVar[Inference]  # Intervals, and tests between two tables.

    @abstractmethod
    def sum_layout(self, weighted: bool) -> SumLayout:
        """What a source must add up."""

    @abstractmethod
    def impurity(self, criterion: str, weighted: bool) -> Impurity:
        """What a split tries to lower."""

    @abstractmethod
    def chi_square(self, sides: Sides, weighted: bool) -> np.ndarray:
        """How far the sides of some cuts differ."""

    @abstractmethod
    def decide(self, summary: Summary) -> Label:
        """The prediction for these rows."""

    @abstractmethod
    def predicted_means(self, summary: Summary, fixed: Label | None) -> tuple[float, ...]:
        """What a rule's squared error is measured from, given any prediction that is `fixed`."""

    @abstractmethod
    def score(self, predictions: Sequence[Label], seen: Sequence[Summary]) -> float:
        """What scikit-learn's `score` gives, for groups of rows that each get one prediction."""

    @abstractmethod
    def losses(self, trained: Sequence[Summary], seen: Sequence[Summary], loss: str) -> np.ndarray:
        """The total loss of each group of rows in `seen`, if it is predicted from `trained`."""


@dataclass(frozen=True)
class Classes(TargetFamily):
    classes: tuple[Label, ...]
    # prices[actual][called], with class weights multiplied in. Empty: every mistake costs 1.
    prices: Prices = ()

    has_classes = True
    score_name = "accuracy"
    worthwhile_gain = 0.002
    inference = RateInference()

    def sum_layout(self, weighted: bool) -> ClassSums:
        return ClassSums(weighted, self.classes)

    def impurity(self, criterion: str, weighted: bool) -> Impurity:
        kind = Gini if criterion == "gini" else Entropy
        return kind(self.sum_layout(weighted), self.class_scale())

    def chi_square(self, sides: Sides, weighted: bool) -> np.ndarray:
        return of_classes(self.sum_layout(weighted), sides)

    def expected_price(self, summary: Summary, called: int) -> float:
        """The mean price of giving all these rows the class numbered `called`."""
        if not self.prices:
            return 1.0 - summary.means[called]
        return sum(rate * row[called] for rate, row in zip(summary.means, self.prices, strict=True))

    def cheapest(self, summary: Summary) -> int:
        """The number of the class that costs least to call; of those that tie, the first."""
        prices = [self.expected_price(summary, called) for called in range(len(self.classes))]
        least = min(prices) * (1 + _TIE)
        return [price <= least for price in prices].index(True)

    def decide(self, summary: Summary) -> Label:
        return self.classes[self.cheapest(summary)]

    def predicted_means(self, summary: Summary, fixed: Label | None) -> tuple[float, ...]:
        return summary.means

    def score(self, predictions: Sequence[Label], seen: Sequence[Summary]) -> float:
        right = sum(
            rows.weight * rows.means[self.classes.index(called)]
            for called, rows in zip(predictions, seen, strict=True)
        )
        return right / (sum(rows.weight for rows in seen) or 1.0)

    def class_scale(self) -> np.ndarray | None:
        """How much a row of each class counts in a split: Breiman's altered priors.

        None if they all count alike.
        """
        if len(self.prices) < 2:
            return None
        prices = np.array(self.prices)
        # Only what a mistake costs beyond the right call matters.
        scale = (prices - prices.min(axis=1, keepdims=True)).sum(axis=1) / (len(prices) - 1)
        # A class that counted for nothing at all would leave some nodes with no weight.
        return np.maximum(scale, scale.max() * 1e-9) if scale.any() else None

    def losses(self, trained: Sequence[Summary], seen: Sequence[Summary], loss: str) -> np.ndarray:
        """The price of the mistakes for `loss="error"`, or else the Brier score.

        Class weights and costs count in the Brier score as they do in splits.
        """
        if loss == "error":
            pairs = zip(trained, seen, strict=True)
            return np.array(
                [rows.weight * self.expected_price(rows, self.cheapest(own)) for own, rows in pairs]
            )
        weights = np.array([rows.means for rows in seen]) * [[rows.weight] for rows in seen]
        rates = np.array([own.means for own in trained])
        if (scale := self.class_scale()) is not None:
            weights *= scale
            rates *= scale
            rates /= rates.sum(axis=1, keepdims=True)
        # A row of class k loses (1 - rate_k)**2, and rate**2 for each other class.
        loss_of_a_row = 1 - 2 * rates + (rates**2).sum(axis=1, keepdims=True)
        return (weights * loss_of_a_row).sum(axis=1)


@dataclass(frozen=True)
class SquaredError(TargetFamily):
    """A number, predicted by its mean."""

    score_name = "r2"
    worthwhile_gain = 0.0003
    inference: ClassVar[Inference] = MeanInference()

    def sum_layout(self, weighted: bool) -> NumericSums:
        return NumericSums(weighted)

    def impurity(self, criterion: str, weighted: bool) -> Impurity:
        return Variance(self.sum_layout(weighted))

    def chi_square(self, sides: Sides, weighted: bool) -> np.ndarray:
        return of_means(self.sum_layout(weighted), sides)

    def decide(self, summary: Summary) -> Label:
        return summary.means[0]

    def predicted_means(self, summary: Summary, fixed: Label | None) -> tuple[float, ...]:
        return summary.means if fixed is None else (float(fixed),)

    def score(self, predictions: Sequence[Label], seen: Sequence[Summary]) -> float:
        """R², about these rows' own mean."""
        overall = reduce(add, seen)
        pairs = zip(predictions, seen, strict=True)
        error = sum(rows.squared_error((float(predicted),)) for predicted, rows in pairs)
        if not overall.variance:
            return 0.0 if error else 1.0
        return 1 - error / overall.weight / overall.variance

    def losses(self, trained: Sequence[Summary], seen: Sequence[Summary], loss: str) -> np.ndarray:
        pairs = zip(trained, seen, strict=True)
        return np.array([rows.squared_error(own.means) for own, rows in pairs])


@dataclass(frozen=True)
class Poisson(SquaredError):
    """A count. A row's target is its count over its exposure, and its weight is its exposure."""

    inference = CountInference()
    worthwhile_gain = Classes.worthwhile_gain  # Events are as noisy whether counted or flagged.

    def impurity(self, criterion: str, weighted: bool) -> Impurity:
        return PoissonDeviance(self.sum_layout(weighted))

    def chi_square(self, sides: Sides, weighted: bool) -> np.ndarray:
        return of_counts(self.sum_layout(weighted), sides)
