"""Fitting again on folds and subsamples of rows that were binned once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, groupby

from frametree.counting.cached import CachedSource
from frametree.counting.nodes import NodeCounter
from frametree.counting.subsets import RowSubset
from frametree.learning.fitting import FOLDS, Learner
from frametree.learning.pruning.complexity import PruningPath, best_alpha
from frametree.tree.model import Tree
from frametree.tree.scores import plain_score, skill, training_summaries

Fold = tuple[RowSubset, RowSubset]  # The rows to learn from, and those to test on.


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
    parts = learners[0].everything.folds(folds)
    shares_folds = [each.settings.ccp_alpha == "cv" and folds == FOLDS for each in learners]
    others = [learner for learner, shares in zip(learners, shares_folds, strict=True) if not shares]

    def try_fold(fold: Fold) -> list[Trial]:
        training, testing = fold
        cached = {id(learner.source): CachedSource(learner.source) for learner in others}
        sharing = [replace(learner, source=cached[id(learner.source)]) for learner in others]
        pairs = zip(sharing, _trees(sharing, training), strict=True)
        return [_trial(learner, tree, testing, folds) for learner, tree in pairs]

    by_learner = zip(*NodeCounter(learners[0].source).map_fits(try_fold, parts), strict=True)
    return [
        _with_inner_folds_shared(learner, parts) if shares else list(next(by_learner))
        for learner, shares in zip(learners, shares_folds, strict=True)
    ]


def _with_inner_folds_shared(learner: Learner, parts: Sequence[Fold]) -> list[Trial]:
    """The folds that choose a tree's alpha are the outer folds that it was grown on.

    A tree that is grown without two folds then serves them both, which more than halves the work.
    """
    folds = len(parts)
    tests = [testing for _, testing in parts]

    def grown_without(left_out: tuple[int, ...]) -> PruningPath:
        spans = (span for at in range(folds) if at not in left_out for span in tests[at].spans)
        return learner.path(learner.before_complexity(replace(tests[0], spans=tuple(spans))).tree)

    left_out = [*combinations(range(folds), 1), *combinations(range(folds), 2)]
    grown = NodeCounter(learner.source).map_fits(grown_without, left_out)
    paths = dict(zip(map(frozenset, left_out), grown, strict=True))
    trials = []
    for outer, testing in enumerate(tests):
        inner = (
            learner.tested_path(paths[frozenset({outer, at})], tests[at], folds)
            for at in range(folds)
            if at != outer
        )
        path = paths[frozenset({outer})]
        trials.append(_trial(learner, path.pruned(best_alpha(path, inner)), testing, folds))
    return trials


def _trial(learner: Learner, tree: Tree, testing: RowSubset, folds: int) -> Trial:
    seen = learner.tested(tree, testing, folds)
    return Trial(
        rules=len(tree.leaves),
        depth=max(tree.depths),
        training_skill=skill(tree, training_summaries(tree)),
        skill=skill(tree, seen),
        score=plain_score(tree, seen),
    )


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
