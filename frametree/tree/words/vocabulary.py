"""The words that a user has chosen for a tree's title, columns and values."""

from dataclasses import dataclass
from functools import cached_property

from frametree.targets.summary import Label


@dataclass(frozen=True, slots=True)
class ValueLabel:
    value: Label  # A class or a category as it is; a number or a boolean as its `Cut`.
    text: str


@dataclass(frozen=True, slots=True)
class ColumnWords:
    """An empty text means that none was given."""

    column: str
    name: str = ""
    unit: str = ""
    labels: tuple[ValueLabel, ...] = ()


@dataclass(frozen=True)
class Vocabulary:
    title: str = ""
    columns: tuple[ColumnWords, ...] = ()  # The target may be among them.

    @cached_property
    def names(self) -> dict[str, str]:
        return {words.column: words.name for words in self.columns if words.name}

    @cached_property
    def units(self) -> dict[str, str]:
        return {words.column: words.unit for words in self.columns if words.unit}

    @cached_property
    def labels(self) -> dict[str, dict[Label, str]]:
        return {
            words.column: {label.value: label.text for label in words.labels}
            for words in self.columns
            if words.labels
        }
