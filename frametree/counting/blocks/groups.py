"""Each group's sums, gathered from block after block, from which the design effects follow."""

from dataclasses import dataclass
from typing import Final

import numpy as np

from frametree.counting.blocks.block import Block
from frametree.counting.design_effects import GroupMoments
from frametree.counting.memory.facts import scores_by_group

# Past this many numbers, only every other group is kept, and so on. The correlations that they are
# for need far fewer.
_MOST_NUMBERS: Final = 1 << 22
_FEWEST_GROUPS: Final = 2_000  # However many columns there are.


@dataclass(frozen=True, eq=False)
class GroupSums:
    """Of the groups whose key is a multiple of `sampling`. Those of two blocks add up."""

    keys: np.ndarray
    sums: np.ndarray  # By [sum, group]: the rows, and then each score's total and its squares.
    sampling: int = 1

    @classmethod
    def none(cls, columns: int) -> "GroupSums":
        return cls(np.empty(0, np.int64), np.empty((1 + 2 * (columns + 1), 0)))

    @classmethod
    def of(cls, block: Block, centre: float) -> "GroupSums":
        assert block.group_keys is not None
        keys, numbers = np.unique(block.group_keys, return_inverse=True)
        sums = [np.bincount(numbers, block.observations.frequencies)]
        for pair in scores_by_group(block.codes, block.observations, centre, numbers):
            sums += pair
        return cls(keys, np.array(sums, float))

    def __add__(self, other: "GroupSums") -> "GroupSums":
        keys, numbers = np.unique(np.concatenate([self.keys, other.keys]), return_inverse=True)
        sums = np.zeros((len(self.sums), len(keys)))
        sums[:, numbers[: len(self.keys)]] = self.sums
        sums[:, numbers[len(self.keys) :]] += other.sums
        most = max(_MOST_NUMBERS // len(sums), _FEWEST_GROUPS)
        sampling = max(self.sampling, other.sampling)
        while np.count_nonzero(is_kept := keys % sampling == 0) > most:
            sampling *= 2
        return GroupSums(keys[is_kept], sums[:, is_kept], sampling)

    @property
    def all_keys(self) -> np.ndarray | None:
        """Those of all the groups, if they are so few that chance would share them out unevenly."""
        return self.keys if self.sampling == 1 and len(self.keys) < _FEWEST_GROUPS else None

    def moments(self) -> GroupMoments:
        sizes, totals, squares = self.sums[0], self.sums[1::2], self.sums[2::2]
        return GroupMoments.of(sizes, zip(totals, squares.sum(axis=1), strict=True))
