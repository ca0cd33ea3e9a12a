"""What a tree predicts."""

from dataclasses import dataclass
from functools import cached_property

from frametree.errors import ParameterError, suggestion
from frametree.targets.families import Classes, Poisson, Prices, SquaredError, TargetFamily
from frametree.targets.summary import Label, Summary


@dataclass(frozen=True)
class Target:
    """The predicted column. It has no classes in regression."""

    name: str
    classes: tuple[Label, ...] = ()
    # prices[actual][called], with class weights multiplied in. Empty: every mistake costs 1.
    prices: Prices = ()
    weighted: bool = False  # Whether the rows had sample weights.
    weight_column: str | None = None
    groups_column: str | None = None
    frequency_column: str | None = None
    exposure_column: str | None = None
    amounts: tuple[str, ...] = ()  # The columns that each summary totals.
    # How many times the groups multiply the variance of the target's mean. 1 without groups.
    design_effect: float = 1.0
    poisson: bool = False  # Whether it is a count, predicted as a rate.

    @cached_property
    def family(self) -> TargetFamily:
        if self.classes:
            return Classes(self.classes, self.prices)
        return Poisson() if self.poisson else SquaredError()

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

    def decide(self, summary: Summary) -> Label:
        return self.family.decide(summary)

    def risk_index(self, overall: Summary) -> int:
        """Which of `means` ranks the rules: true or 1 if there is such a class, else the rarest."""
        if self.is_yes_no or not self.classes:
            return len(overall.means) - 1
        return min(reversed(range(len(self.classes))), key=lambda k: round(overall.means[k], 12))
