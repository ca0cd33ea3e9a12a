"""Fitting again on folds and subsamples of rows that were binned once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from frametree.counting.cached import CachedSource
from frametree.counting.nodes import NodeCounter
from frametree.counting.subsets import RowSubset
from frametree.learning.fitting import Learner
from frametree.tree.model import Tree
from frametree.tree.scores import plain_score, skill, training_summaries


@dataclass(frozen=True, slots=True)
class Trial:
    """One tree, fitted without a fold and scored on it."""

    rules: int
    depth: int
    training_skill: float
    skill: float
    score: float


def cross_validate(learners: Sequence[Learner], folds: int) -> list[list[Trial]]:
    """Each learner's trials, all on the folds of the first one."""

    def try_fold(fold: tuple[RowSubset, RowSubset]) -> list[Trial]:
        training, testing = fold
        cached = {id(learner.source): CachedSource(learner.source) for learner in learners}
        sharing = [replace(learner, source=cached[id(learner.source)]) for learner in learners]
        trials = []
        for learner, tree in zip(sharing, _trees(sharing, training), strict=True):
            seen = learner.tested(tree, testing, folds)
            trials.append(
                Trial(
                    rules=len(tree.leaves),
                    depth=max(tree.depths),
                    training_skill=skill(tree, training_summaries(tree)),
                    skill=skill(tree, seen),
                    score=plain_score(tree, seen),
                )
            )
        return trials

    first = learners[0]
    by_fold = NodeCounter(first.source).map_fits(try_fold, first.everything.folds(folds))
    return [list(own) for own in zip(*by_fold, strict=True)]


def _trees(learners: Sequence[Learner], subset: RowSubset) -> Iterator[Tree]:
    """Neighbouring learners that differ only in how they prune share one grown tree."""
    for _, growing_alike in groupby(learners, key=_without_kind_of_pruning):
        grown = None
        for before_alpha, alike in groupby(growing_alike, key=_without_alpha):
            grown = grown or before_alpha.unpruned(subset)
            validated = before_alpha.pruned_on_held_out(grown, subset)
            for learner in alike:
                yield learner.pruned_by_alpha(validated, subset).tree


def _without_alpha(learner: Learner) -> Learner:
    return replace(learner, settings=replace(learner.settings, ccp_alpha=0.0))


def _without_kind_of_pruning(learner: Learner) -> tuple[Learner, bool]:
    """All that decides which tree is grown. That includes whether rows are held out."""
    settings = replace(learner.settings, ccp_alpha=0.0, pruning=None)
    return replace(learner, settings=settings), learner.settings.pruning is None


def subsample_trees(learner: Learner, count: int, fraction: float) -> list[Tree]:
    seeds = range(learner.settings.random_state, learner.settings.random_state + count)
    return [learner.fit(RowSubset(seed).divided(0, fraction)[1]).tree for seed in seeds]
