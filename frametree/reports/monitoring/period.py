"""Whether some new rows, and their outcomes, have shifted from those of training.

A shift must be both beyond chance and large enough to matter. The first alone would raise an alarm
on every large table, and the second alone on every small one.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from typing import Final

import numpy as np
from scipy import special

from frametree.reports.formats.fields import PERCENT
from frametree.reports.rules.figures import Figures, HoldoutCheck, check_holdout
from frametree.reports.rules.scorer import THREE_DECIMALS
from frametree.reports.rules.view import View, counted
from frametree.targets.inference import FEWEST_ROWS, Floats, p_values_of_rates
from frametree.targets.summary import Summary
from frametree.tree.measurement import Measurement

# The bands that credit scoring customarily gives the population stability index.
MODERATE_PSI: Final = 0.1
LARGE_PSI: Final = 0.25
# For each of the four tests. It is stricter than a holdout's because training rates flatter the
# rules that were chosen on them, and because a monitor that cries wolf is switched off.
ALARM_CHANCE: Final = 0.0025
_MATERIAL_RISE: Final = 0.05  # In the share of rows whose value is missing or unseen.


@dataclass(frozen=True)
class Period:
    """Some new rows, beside the training rows of a view's tree."""

    view: View
    measurement: Measurement
    chance: float = ALARM_CHANCE

    @cached_property
    def all_rows(self) -> Figures:
        """Each rule's rows, with an outcome or not."""
        summaries = [self.measurement.all_rows(rule.number) for rule in self.view.rules]
        return Figures(summaries, self.view.tree.target)

    @cached_property
    def outcomes(self) -> Figures | None:
        """Each rule's rows whose outcome is known, if there are any."""
        figures = self.view.measured(self.measurement)
        return figures if figures.overall.rows and figures.overall.means else None

    @cached_property
    def psi_terms(self) -> Floats:
        """Each rule's part of the population stability index."""
        then = self.view.training
        now = self.all_rows
        # An empty rule would make the index infinite, so it counts as half a row.
        before = np.where(then.rows > 0, then.shares, 0.5 / then.overall.rows)
        after = np.where(now.rows > 0, now.shares, 0.5 / now.overall.rows)
        # But half a row of a small table may be a larger share than the rule ever had.
        emptied = np.where(now.rows == 0, np.minimum(after, before), after)
        before = np.where(then.rows == 0, np.minimum(before, emptied), before)
        return (emptied - before) * np.log(emptied / before)

    @cached_property
    def psi(self) -> float:
        return float(self.psi_terms.sum())

    @cached_property
    def checks(self) -> list[HoldoutCheck]:
        if self.outcomes is None:
            return []
        return check_holdout(self.view.training, self.outcomes, self.view.focus)

    @cached_property
    def expected(self) -> Summary | None:
        """What training's rates give in the mix of rules that the known outcomes have."""
        return None if self.outcomes is None else self._training_in_mix_of(self.outcomes)

    @cached_property
    def row_shifts(self) -> list[str]:
        """A sentence for each way in which the rows have shifted."""
        return [*self._shifts_of_shares(), *self._shifts_of_values()]

    @cached_property
    def outcome_shifts(self) -> list[str]:
        """Likewise for the outcomes, beyond what the shift of rows explains."""
        if self.outcomes is None:
            return []
        return [*self._shifts_overall(self.outcomes), *self._shifts_of_rules(self.outcomes)]

    @property
    def ok(self) -> bool:
        return not self.row_shifts and not self.outcome_shifts

    @cached_property
    def can_judge_rows(self) -> bool:
        return self._size(self.all_rows) >= FEWEST_ROWS

    @cached_property
    def can_judge_outcomes(self) -> bool:
        if self.outcomes is None or self.expected is None:
            return False
        inference = self.view.tree.target.family.inference
        overall = self._whole(self.outcomes.overall).sample()
        enough = inference.has_enough_rows(overall) & inference.has_enough_events(overall)
        return bool(enough.any())

    @property
    def outcome_notes(self) -> list[str]:
        """A sentence on the rows whose outcome is not known, if there are any."""
        if self.outcomes is None:
            return [f"The new rows have no {self.view.target_name}, so only shares are compared."]
        waiting = self.all_rows.overall.rows - self.outcomes.overall.rows
        if not waiting:
            return []
        return [f"Rows with no outcome yet ({waiting:,}) count towards shares only."]

    @property
    def psi_sentence(self) -> str:
        if self.psi < MODERATE_PSI:
            band = "little change"
        elif not self._shares_differ:
            band = "within chance for so few rows"
        else:
            band = "a moderate shift" if self.psi < LARGE_PSI else "a large shift"
        return f"Population stability index {THREE_DECIMALS.show(self.psi)}: {band}."

    @cached_property
    def _shares_differ(self) -> bool:
        """The index over (1/n + 1/m) is chi-square if nothing has changed (Yurdakul, 2018)."""
        sizes = [self._size(table) for table in (self.view.training, self.all_rows)]
        chi_square = self.psi / sum(1 / size for size in sizes)
        return bool(special.chdtrc(max(len(self.view.rules) - 1, 1), chi_square) < self.chance)

    def _size(self, table: Figures) -> float:
        return table.overall.effective_rows / self.view.tree.target.design_effect

    def _shifts_of_shares(self) -> Iterator[str]:
        if not self._shares_differ:
            return
        if self.psi >= MODERATE_PSI:
            yield self.psi_sentence
        # A small rule with an extreme rate can move the total and hardly move the index.
        expected = self._training_in_mix_of(self.all_rows)
        if expected is None:
            return
        samples = (self._whole(each).sample() for each in (self.view.overall, expected))
        is_material = self.view.tree.target.family.inference.is_material(*samples)[0]
        for index in self._watched_classes:
            if is_material[index]:
                yield (
                    f"The rows now fall in other rules. That alone moves the {self._name(index)} "
                    f"from {self._show(self.view.overall, index)} to {self._show(expected, index)}."
                )
                return

    def _shifts_of_values(self) -> Iterator[str]:
        """A broken feed shows as gaps or new codes, even where these go to the usual rule."""
        found = self.measurement
        wording = self.view.wording
        columns = self.view.tree.used_columns
        counts = [(c, "is missing", c.missing_rows, found.missing[c.name]) for c in columns]
        counts += [
            (c, "has an unseen value", c.rare_rows, found.unnamed[c.name])
            for c in columns
            if c.has_names
        ]
        sizes = np.array([[self.view.overall.rows], [self.all_rows.overall.rows]], np.float64)
        for column, fault, *rows in counts:
            then, now = np.array(rows)[:, None] / sizes
            if now - then < _MATERIAL_RISE:
                continue
            if p_values_of_rates(then, sizes[0], now, sizes[1]) < self.chance / len(counts):
                yield (
                    f"{wording.name(column)} {fault} in {PERCENT.show(now.item())} of rows, "
                    f"against {PERCENT.show(then.item())} in training."
                )

    def _shifts_overall(self, outcomes: Figures) -> Iterator[str]:
        if self.expected is None:
            return
        # A rule that had no rows in training has no rate to be held to.
        pairs = zip(outcomes.summaries, self.view.training.rows, strict=True)
        seen = reduce(add, (now for now, rows_then in pairs if rows_then))
        inference = self.view.tree.target.family.inference
        before, after = (self._whole(each).sample() for each in (self.expected, seen))
        shifted = inference.is_material(before, after)[0]
        if shifted.any():
            chance = self.chance / len(self._watched_classes)
            shifted &= inference.p_values(before, after)[0] < chance
        for index in self._watched_classes:
            if shifted[index]:
                yield (
                    f"The {self._name(index)} is {self._show(seen, index)}, where the rules "
                    f"expect {self._show(self.expected, index)}."
                )
                return

    def _shifts_of_rules(self, outcomes: Figures) -> Iterator[str]:
        failed = sum(check.failed for check in self.checks)
        if not failed:
            return
        view = self.view
        inference = view.tree.target.family.inference
        before, after = (table.sample(view.focus) for table in (view.training, outcomes))
        differs = inference.p_values(before, after) < self.chance / len(view.rules)
        if (differs & inference.is_material(before, after)).any():
            yield f"{failed:,} of {counted(len(view.rules), 'rule')} did not hold."

    def _training_in_mix_of(self, table: Figures) -> Summary | None:
        """The training rows, weighted so that each rule has the share that it has in `table`."""
        training = self.view.training
        weights = table.shares * training.overall.weight
        parts = [
            # With this sum of squared weights, a rule keeps its effective size.
            replace(own, weight=weight, squared_weights=weight**2 / own.effective_rows)
            for own, weight in zip(training.summaries, weights.tolist(), strict=True)
            if own.rows and weight
        ]
        return reduce(add, parts) if parts else None

    def _whole(self, summary: Summary) -> Figures:
        return Figures([summary], self.view.tree.target)

    @cached_property
    def _watched_classes(self) -> list[int]:
        """The class of interest, or else those that some rule predicts."""
        return np.unique(self.view.focus).tolist()

    def _name(self, index: int) -> str:
        view = self.view
        if not view.figure.has_one_scale:
            return f"rate of {view.class_name(index)}"
        return re.sub("^(Rate|Mean) ", lambda word: word[0].lower(), view.measure)

    def _show(self, summary: Summary, index: int) -> str:
        return self.view.style.show(summary.means[index])
