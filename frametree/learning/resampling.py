"""Fitting again on folds and subsamples of rows that were binned once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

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
    """Neighbouring learners that differ only in alpha share one grown tree."""
    grown_by = None
    for learner in learners:
        unpruned = replace(learner, settings=replace(learner.settings, ccp_alpha=0.0))
        if unpruned != grown_by:
            grown = unpruned.fit(subset)
            grown_by = unpruned
        yield learner.pruned_by_alpha(grown, subset).tree


def subsample_trees(learner: Learner, count: int, fraction: float) -> list[Tree]:
    seeds = range(learner.settings.random_state, learner.settings.random_state + count)
    return [learner.fit(RowSubset(seed).divided(0, fraction)[1]).tree for seed in seeds]
