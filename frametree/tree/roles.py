"""The columns of a table that describe its rows, and are not there to be split on."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Roles:
    """The name of the column in each role, or None where no column has it."""

    target: str | None = None
    weight: str | None = None  # Sample weights. Only their relative size matters.
    groups: str | None = None  # Rows of one group are not independent.
    frequency: str | None = None  # How many rows each row stands for.
    exposure: str | None = None  # What the target is a count over, such as years insured.
    amounts: tuple[str, ...] = ()  # Totalled for each rule. They may also be split on.

    @property
    def reserved(self) -> list[str]:
        """The columns that are never learned from."""
        names = (self.target, self.weight, self.groups, self.frequency, self.exposure)
        return [name for name in names if name is not None]
