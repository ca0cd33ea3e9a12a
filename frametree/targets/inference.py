"""How far a group's rate or mean can be trusted, and whether two tables agree about it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special, stats

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

CHANCE: Final = 0.05  # That an interval misses the truth.
FEWEST_ROWS: Final = 20
# With fewer, chance alone can halve or double a rate, so agreement shows nothing.
FEWEST_EVENTS: Final = 10
# But few events among rows that would usually have this many do show that a rule is safe.
_USUAL_EVENTS: Final = 4 * FEWEST_EVENTS
# The least change that matters. In odds, a ratio of 1.2 is a tenth of a standard deviation of
# the logistic distribution: ln(1.2) / 1.81 (Chinn, 2000).
_MATERIAL_RATIO: Final = 1.2
_MATERIAL_DEVIATIONS: Final = 0.1
# From this many expected rows in every cell, the normal curve gives Fisher's answer far sooner.
_LARGE_CELL: Final = 200


@dataclass(frozen=True, slots=True)
class Sample:
    """One figure in some groups of rows. The arrays broadcast, and NaN stands for unknown."""

    means: Floats
    variances: Floats
    rows: Floats
    weights: Floats
    effective_rows: Floats  # Fewer than `rows` where weights are uneven.
    overall_mean: Floats  # Of the whole table.
    design_effect: float = 1.0  # How many rows of one group tell as much as one independent row.

    @property
    def sizes(self) -> Floats:
        """How many independent rows of equal weight would tell as much."""
        return self.effective_rows / self.design_effect

    @property
    def deviations(self) -> Floats:
        """The sample standard deviation."""
        return np.sqrt(self.variances * ratio(self.effective_rows, self.effective_rows - 1))


class Inference(ABC):
    @abstractmethod
    def interval(self, sample: Sample) -> tuple[Floats, Floats]:
        """The ends of each group's 95% interval."""

    @abstractmethod
    def p_values(self, before: Sample, after: Sample) -> Floats:
        """The chance of so wide a gap, either way, if nothing had changed. NaN: no telling."""

    @abstractmethod
    def is_material(self, before: Sample, after: Sample) -> Flags:
        """Whether a gap is wide enough to matter. With enough rows, any gap is beyond chance."""

    def has_enough_rows(self, sample: Sample) -> Flags:
        return sample.sizes >= FEWEST_ROWS

    def has_enough_events(self, sample: Sample) -> Flags:
        return np.ones(np.shape(sample.means), bool)


class RateInference(Inference):
    """For the share of rows that are of one class."""

    def interval(self, sample: Sample) -> tuple[Floats, Floats]:
        """Wilson's (1927), which stays sound near 0 and 1."""
        sizes, rates = sample.sizes, sample.means
        prior = special.ndtri(CHANCE / 2) ** 2
        centre = (rates * sizes + prior / 2) / (sizes + prior)
        reach = np.sqrt(prior * (sizes * rates * (1 - rates) + prior / 4)) / (sizes + prior)
        return np.clip(centre - reach, 0, rates), np.clip(centre + reach, rates, 1)

    def p_values(self, before: Sample, after: Sample) -> Floats:
        return p_values_of_rates(before.means, before.sizes, after.means, after.sizes)

    def is_material(self, before: Sample, after: Sample) -> Flags:
        # The odds ratio is `up / down`, which is not divided so that rates of 0 and 1 work.
        up = after.means * (1 - before.means)
        down = before.means * (1 - after.means)
        return np.maximum(up, down) > _MATERIAL_RATIO * np.minimum(up, down)

    def has_enough_events(self, sample: Sample) -> Flags:
        """The events are the rows of the class, or of the rest if the rest is rarer overall."""
        is_rare = sample.overall_mean <= 0.5
        rates = np.where(is_rare, sample.means, 1 - sample.means)
        usual = np.where(is_rare, sample.overall_mean, 1 - sample.overall_mean)
        return _enough_events(rates * sample.sizes, usual * sample.sizes)


class MeanInference(Inference):
    """For the mean of a number."""

    def interval(self, sample: Sample) -> tuple[Floats, Floats]:
        """Student's."""
        error = sample.deviations * np.sqrt(ratio(1, sample.sizes))
        freedom = np.maximum(sample.sizes - 1, 1)
        reach = special.stdtrit(freedom, 1 - CHANCE / 2) * error
        return sample.means - reach, sample.means + reach

    def p_values(self, before: Sample, after: Sample) -> Floats:
        """A t test that gives both sides the wider spread: a few skewed rows understate theirs."""
        fewer = np.minimum(before.sizes, after.sizes)
        spread = np.maximum(before.deviations, after.deviations)
        error = spread * np.sqrt(ratio(1, before.sizes) + ratio(1, after.sizes))
        # A constant target has no spread, and its two means may still differ in the last bit.
        error = np.maximum(error, 1e-12 * np.maximum(abs(before.means), abs(after.means)))
        chance = 2 * special.stdtr(fewer - 1, -ratio(abs(after.means - before.means), error))
        return np.where(fewer >= FEWEST_ROWS, chance, np.nan)

    def is_material(self, before: Sample, after: Sample) -> Flags:
        """Set against the spread, or against the mean where a long tail dwarfs it."""
        by_spread = _MATERIAL_DEVIATIONS * np.sqrt(before.variances)
        by_mean = (_MATERIAL_RATIO - 1) * abs(before.means)
        return abs(after.means - before.means) > np.minimum(by_spread, by_mean)


class CountInference(Inference):
    """For a count over an exposure, which is the sample's weight.

    Real counts vary more than Poisson's law allows. As in a quasi-Poisson model, counts and
    exposure are divided by how much more, and are then taken to follow it.
    """

    def interval(self, sample: Sample) -> tuple[Floats, Floats]:
        """Garwood's (1936) exact interval, from the gamma distribution."""
        exposure = sample.weights / _dispersion(sample)
        count = sample.means * exposure
        low = np.where(count == 0, 0, special.gammaincinv(count, CHANCE / 2))
        high = special.gammaincinv(count + 1, 1 - CHANCE / 2)
        return ratio(low, exposure), ratio(high, exposure)

    def p_values(self, before: Sample, after: Sample) -> Floats:
        """Given both counts' sum, the later one is binomial with its share of the exposure."""
        dispersion = np.maximum(_dispersion(before), _dispersion(after))
        earlier = before.means * before.weights / dispersion
        later = after.means * after.weights / dispersion
        share = ratio(after.weights, before.weights + after.weights)
        # The binomial's tails as incomplete beta functions, which take counts that are not whole.
        as_many = np.where(later == 0, 1, special.betainc(later, earlier + 1, share))
        as_few = np.where(earlier == 0, 1, special.betainc(earlier, later + 1, 1 - share))
        return 2 * np.minimum(as_many, as_few)

    def is_material(self, before: Sample, after: Sample) -> Flags:
        lower = np.minimum(before.means, after.means)
        return np.maximum(before.means, after.means) > _MATERIAL_RATIO * lower

    def has_enough_rows(self, sample: Sample) -> Flags:
        """One row may stand for thousands of years, so only events count."""
        return sample.rows > 0

    def has_enough_events(self, sample: Sample) -> Flags:
        exposure = sample.weights / sample.design_effect
        return _enough_events(sample.means * exposure, sample.overall_mean * exposure)


def _dispersion(sample: Sample) -> Floats:
    """Pearson's chi-square over its degrees of freedom, at least 1, times the design effect.

    With rate r, a row's count y and exposure e, the chi-square is the sum of (y - e r)**2 / (e r).
    That is the sum of e (y / e - r)**2, which is the weight times the variance, over r.
    """
    chi_square = ratio(sample.weights * sample.variances, sample.means)
    return np.fmax(ratio(chi_square, sample.rows - 1), 1) * sample.design_effect


def _enough_events(events: Floats, usual_events: Floats) -> Flags:
    return (np.round(events) >= FEWEST_EVENTS) | (usual_events >= _USUAL_EVENTS)


def p_values_of_rates(
    rates_before: Floats, sizes_before: Floats, rates_after: Floats, sizes_after: Floats
) -> Floats:
    """Fisher's exact test, which is fair however few the rows, on the nearest whole counts."""
    earlier = np.round(sizes_before)
    later = np.round(sizes_after)
    hits = np.round(np.nan_to_num(rates_after) * later)
    all_hits = np.round(np.nan_to_num(rates_before) * earlier) + hits
    hits, all_hits, later, rows = np.broadcast_arrays(hits, all_hits, later, earlier + later)

    rate = ratio(all_hits, rows)
    variance = later * rate * (1 - rate) * ratio(rows - later, rows - 1)
    gap = abs(hits - later * rate) - 0.5  # With Yates's correction.
    chances = 2 * special.ndtr(-ratio(gap, np.sqrt(variance)))

    smallest_cell = np.minimum(later, rows - later) * np.minimum(rate, 1 - rate)
    small = smallest_cell < _LARGE_CELL
    if small.any():
        figures = (hits, rows, all_hits, later, np.nan_to_num(variance))
        chances[small] = _exact_p_values(*(each[small] for each in figures))
    return chances


def _exact_p_values(
    hits: Floats, rows: Floats, all_hits: Floats, drawn: Floats, variances: Floats
) -> Floats:
    """Twice the smaller tail of the hypergeometric distribution, where some cell is small.

    SciPy's own tails take time in proportion to `rows`, so the terms are added here. Beyond
    `reach` from the mean they come to under 1e-12, by Bernstein's inequality.
    """
    reach = 20 + int(8 * np.sqrt(variances.max()))
    counts = np.round(drawn * all_hits / rows) + np.arange(-reach, reach + 1)[:, None]
    terms = np.exp(stats.hypergeom.logpmf(counts, rows, all_hits, drawn))
    as_many = terms.sum(axis=0, where=counts >= hits)
    as_few = terms.sum(axis=0, where=counts <= hits)
    return 2 * np.minimum(as_many, as_few)


def ratio(part: ArrayLike, whole: ArrayLike) -> Floats:
    """NaN where the whole is not positive."""
    divisor = np.asarray(whole, dtype=np.float64)
    return np.asarray(part, dtype=np.float64) / np.where(divisor > 0, divisor, np.nan)
