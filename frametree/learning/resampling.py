"""Fitting again on folds and subsamples of rows that were binned once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from frametree.counting.cached import CachedSource
from frametree.counting.subsets import RowSubset
from frametree.learning.fitting import Learner
from frametree.learning.pruning import subtrees
from frametree.threads import map_in_threads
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
    first = learners[0]

    def try_fold(parts: tuple[RowSubset, RowSubset]) -> list[Trial]:
        grown: list[tuple[Learner, Tree]] = []
        shared = {id(learner.source): CachedSource(learner.source) for learner in learners}
        trials = []
        for learner in learners:
            learner = replace(learner, source=shared[id(learner.source)])
            tree = _fitted(learner, parts[0], grown)
            seen, trained = learner.tested(tree, parts[1], folds), training_summaries(tree)
            scores = skill(tree, trained), skill(tree, seen), plain_score(tree, seen)
            trials.append(Trial(len(tree.leaves), max(tree.depths), *scores))
        return trials

    # A small table's time goes on Python, which threads cannot share.
    rows = first.source.survey.rows_in_memory
    by_fold = map_in_threads(try_fold, first.everything.folds(folds), rows * folds)
    return [list(own) for own in zip(*by_fold, strict=True)]


def _fitted(learner: Learner, part: RowSubset, grown: list[tuple[Learner, Tree]]) -> Tree:
    """Learners that differ only in a given alpha share one grown tree, kept in `grown`."""
    settings = learner.settings
    if isinstance(settings.ccp_alpha, str):
        return learner.fit(part).tree
    unpruned = replace(learner, settings=replace(settings, ccp_alpha=0.0))
    if not grown or grown[0][0] != unpruned:
        grown[:] = [(unpruned, unpruned.fit(part).tree)]
    tree = grown[0][1]
    if not settings.ccp_alpha:
        return tree
    branches = learner.path(tree).branches_cut(settings.ccp_alpha)
    return subtrees.cut(tree, branches, "ccp_alpha", settings.criterion)


def subsample_trees(learner: Learner, count: int, fraction: float) -> list[Tree]:
    seeds = range(learner.settings.random_state, learner.settings.random_state + count)
    return [learner.fit(RowSubset(seed).divided(0, fraction)[1]).tree for seed in seeds]
