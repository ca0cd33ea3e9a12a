"""The one figure by which a report compares its rules, and all the wording that follows from it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from frametree.errors import ParameterError
from frametree.reports.formats.fields import PERCENT, Field, NumberStyle, amount_style, rate_style
from frametree.reports.rules.figures import Figures, known
from frametree.targets.families import Poisson
from frametree.targets.summary import Label, Summary
from frametree.tree.model import Tree
from frametree.tree.words.phrases import with_unit
from frametree.tree.words.wording import Wording


class MainFigure(ABC):
    noun: ClassVar[str] = "rate"
    is_percent: ClassVar[bool] = True
    has_one_scale: ClassVar[bool] = True  # Whether every rule's figure is of the same thing.

    def __init__(self, tree: Tree, wording: Wording, risk: int = 0) -> None:
        self.tree = tree
        self.wording = wording
        self.risk = risk  # Which of a summary's `means` ranks the rules.
        self.overall = tree.nodes[0].summary

    @property
    @abstractmethod
    def heading(self) -> str: ...

    @property
    @abstractmethod
    def style(self) -> NumberStyle: ...

    @property
    @abstractmethod
    def subject(self) -> str:
        """What is counted or averaged, in a sentence."""

    @property
    @abstractmethod
    def meaning(self) -> str:
        """For the guide."""

    @property
    @abstractmethod
    def overview(self) -> str:
        """The figure of all rows, as a sentence."""

    @abstractmethod
    def text(self, summary: Summary, focus: int) -> str:
        """The figure of some rows, such as `14.7% bad`."""

    @abstractmethod
    def prediction_text(self, prediction: Label) -> str: ...

    @abstractmethod
    def prediction_field(self, heading: str, predictions: Sequence[Label]) -> Field: ...

    @abstractmethod
    def frame_columns(self, figures: Figures, with_lift: bool) -> dict[str, NDArray]: ...

    def spread_fields(self, figures: Figures) -> list[Field]:
        """How mixed the rows of each rule are, where the figure itself does not say."""
        return []

    def focus_of(self, prediction: Label) -> int:
        """Which of `means` is shown beside a prediction."""
        return self.risk

    def reading_order(self, leaves: Sequence[int]) -> list[int]:
        return self.tree.by_risk(leaves, self.risk)


class ClassRate(MainFigure):
    """The rate of one class."""

    _CLASSES_IN_MIX: ClassVar[int] = 3

    @property
    def subject(self) -> str:
        return self._class_name(self.risk)

    @property
    def heading(self) -> str:
        return f"Rate of {self.subject}"

    @cached_property
    def style(self) -> NumberStyle:
        return rate_style(self.overall.means[self.risk])

    @property
    def meaning(self) -> str:
        return f"The share of the rule's rows that really were {self.subject}."

    @property
    def overview(self) -> str:
        verb = "had" if " = " in self.subject else "were"
        return f"Of these, {self.style.show(self.overall.means[self.risk])} {verb} {self.subject}."

    def text(self, summary: Summary, focus: int) -> str:
        return f"{self.style.show(summary.means[focus])} {self._class_name(focus)}"

    def prediction_text(self, prediction: Label) -> str:
        return self.wording.class_name(prediction)

    def prediction_field(self, heading: str, predictions: Sequence[Label]) -> Field:
        return Field(heading, list(map(self.prediction_text, predictions)))

    def frame_columns(self, figures: Figures, with_lift: bool) -> dict[str, NDArray]:
        low, high = figures.interval
        columns: dict[str, NDArray] = {}
        for pair in ({"rate": figures.means, "lift": figures.lifts}, {"low": low, "high": high}):
            for index, label in enumerate(self.tree.target.classes):
                columns |= {f"{name}_{label}": values[:, index] for name, values in pair.items()}
        return columns

    def spread_fields(self, figures: Figures) -> list[Field]:
        if len(self.tree.target.classes) <= 2:
            return []
        return [Field("Largest classes", list(map(self._mix, figures.means)))]

    def _mix(self, rates: NDArray) -> str:
        largest = np.argsort(-rates, kind="stable")[: self._CLASSES_IN_MIX]
        return ",\n".join(
            f"{PERCENT.show(rates[index])} {self._class_name(index)}"
            for index in largest
            if rates[index] > 0
        )

    def _class_name(self, index: int) -> str:
        return self.wording.class_name(self.tree.target.classes[index])


class PredictedRate(ClassRate):
    """Among many classes no single one matters most, so each rule speaks of the one it predicts."""

    has_one_scale = False

    @property
    def subject(self) -> str:
        return "the predicted class"

    @property
    def heading(self) -> str:
        return "Rate of prediction"

    @cached_property
    def style(self) -> NumberStyle:
        return PERCENT

    @property
    def overview(self) -> str:
        common = int(np.argmax(self.overall.means))
        return (
            f"They are in {len(self.overall.means):,} classes, of which the commonest is "
            f"{self._class_name(common)} ({PERCENT.show(self.overall.means[common])})."
        )

    def focus_of(self, prediction: Label) -> int:
        return self.tree.target.index(prediction)

    def reading_order(self, leaves: Sequence[int]) -> list[int]:
        return self.tree.by_class(leaves)


class Mean(MainFigure):
    noun = "mean"
    is_percent = False

    @property
    def subject(self) -> str:
        return self.wording.target_name

    @property
    def heading(self) -> str:
        return f"Mean {self.subject} ({self._unit})" if self._unit else f"Mean {self.subject}"

    @cached_property
    def style(self) -> NumberStyle:
        return amount_style(max(self.overall.variance, 0.0) ** 0.5 or abs(self.overall.means[0]))

    @property
    def meaning(self) -> str:
        return f"The average {self.subject} of the rule's rows."

    @property
    def overview(self) -> str:
        return f"Their mean {self.subject} was {self.prediction_text(self.overall.means[0])}."

    @property
    def _unit(self) -> str:
        return self.wording.units.get(self.tree.target.name, "")

    def text(self, summary: Summary, focus: int) -> str:
        return f"mean {self.prediction_text(summary.means[0])}"

    def prediction_text(self, prediction: Label) -> str:
        return with_unit(self.style.show(float(prediction)), self._unit)

    def prediction_field(self, heading: str, predictions: Sequence[Label]) -> Field:
        return Field(heading, list(map(float, predictions)), self.style)

    def frame_columns(self, figures: Figures, with_lift: bool) -> dict[str, NDArray]:
        low, high = figures.interval
        columns = {
            "mean": figures.means[:, 0],
            "std": figures.deviations,
            "low": low[:, 0],
            "high": high[:, 0],
        }
        if with_lift:
            columns["lift"] = figures.lifts[:, 0]
        return columns

    def spread_fields(self, figures: Figures) -> list[Field]:
        return [Field("Std dev", known(figures.deviations), self.style)]


class CountRate(Mean):
    """A count for one unit of exposure."""

    noun = "rate"

    @property
    def heading(self) -> str:
        return f"{self.subject} {self._per}"

    @cached_property
    def style(self) -> NumberStyle:
        return amount_style(self.overall.means[0])

    @property
    def meaning(self) -> str:
        return f"The rule's total {self.subject} over its total {self._exposure}."

    @property
    def overview(self) -> str:
        return f"They had {self.text(self.overall, 0)}."

    @property
    def _exposure(self) -> str:
        column = self.tree.target.exposure_column
        return "exposure" if column is None else self.wording.names.get(column, column)

    @property
    def _per(self) -> str:
        unit = self.wording.units.get(self.tree.target.exposure_column or "")
        return f"per {unit}" if unit else f"per unit of {self._exposure}"

    def text(self, summary: Summary, focus: int) -> str:
        return f"{self.style.show(summary.means[0])} {self.heading}"

    def frame_columns(self, figures: Figures, with_lift: bool) -> dict[str, NDArray]:
        """It keeps `mean`, which every regressor's frame has."""
        columns = super().frame_columns(figures, with_lift)
        del columns["std"]  # Of counts over uneven exposures, it would mean nothing to a reader.
        return {"rate": columns["mean"], **columns}

    def spread_fields(self, figures: Figures) -> list[Field]:
        return []


def main_figure(tree: Tree, wording: Wording, positive: Label | None) -> MainFigure:
    """The only place where the rule reports ask what kind of target a tree has."""
    target = tree.target
    if not target.classes:
        if positive is not None:
            raise ParameterError("positive= names a class, and this tree has none. Leave it out.")
        has_exposure = tree.nodes[0].summary.exposure is not None
        is_rate = isinstance(target.family, Poisson) and has_exposure
        return CountRate(tree, wording) if is_rate else Mean(tree, wording)
    if positive is None:
        positive = tree.positive
    if positive is not None:
        return ClassRate(tree, wording, target.index(positive))
    kind = PredictedRate if len(target.classes) > 2 else ClassRate
    return kind(tree, wording, target.risk_index(tree.nodes[0].summary))
