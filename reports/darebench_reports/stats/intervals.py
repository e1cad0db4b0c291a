"""95% intervals for a mean over clusters of tasks.

A sample of 20 can easily hold no failure, and then its own variance claims a certainty that it has not
earned. So each bound is that of the sample plus part of one unseen cluster at the far end of the scale: the
Bayesian bootstrap behind Gaffke's bound, with a beta distribution fitted to its first two moments. With
scores of 0 and 1 and a whole unseen cluster, that is the Clopper-Pearson interval.

`stop:` ends a model's runs when its scores happen to look decisive, so they stray further than those of a
sample of fixed size. Such a sample counts as fewer clusters, by the share of its runs that were `skipped`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import dist, exp, hypot, sqrt

from darebench_reports.stats.beta import beta_cdf, beta_quantile

# The weight of a cluster, which is usually its number of tasks, and the weighted sum of their values.
Cluster = tuple[float, float]

ALPHA = 0.05
# How much of a cluster is unseen. The coverage simulations in the tests hold these numbers.
_UNSEEN_AMONG_FEW, _UNSEEN_AMONG_MANY, _FEW = 0.8, 0.64, 30
_UNSEEN_DIFFERENCE = 0.7
_STOPPING = 0.7  # what the variance gains as the share of skipped runs nears 1
_Z = 1.959964


@dataclass(frozen=True, slots=True)
class Interval:
    mean: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class _Moments:
    size: float  # Kish's effective number of clusters
    mean: float
    variance: float  # between clusters

    @classmethod
    def of(cls, clusters: Sequence[Cluster], skipped: float = 0) -> "_Moments":
        weights, totals = zip(*clusters, strict=True)
        weight, norm = sum(weights), hypot(*weights)
        mean = sum(totals) / weight
        spread = dist(totals, [each * mean for each in weights])
        return cls((weight / norm) ** 2 / (1 + _STOPPING * skipped), mean, (spread / norm) ** 2)

    def beside(self, value: float, weight: float) -> tuple[float, float]:
        """The mean and variance with an unseen cluster added."""
        size = self.size + weight
        mean = (self.size * self.mean + weight * value) / size
        spread = self.size * (self.variance + (self.mean - mean) ** 2) + weight * (value - mean) ** 2
        return mean, spread / size

    def shape(self, weight: float) -> tuple[float, float] | None:
        """The beta distribution of the lower bound, or None if that bound can only be 0."""
        mean, variance = self.beside(0, weight)
        if mean < 1e-9:
            return None
        scale = max(mean * (1 - mean) / variance, 1) * (self.size + weight + 1) - 1
        return mean * scale, (1 - mean) * scale

    def lower(self, weight: float, risk: float = ALPHA / 2) -> float:
        shape = self.shape(weight)
        return min(beta_quantile(risk, *shape), self.mean) if shape else 0.0

    @property
    def fewness(self) -> float:
        """1 for a small sample, and falling towards 0 as it grows."""
        return min(1, _FEW / self.size)

    @property
    def mirrored(self) -> "_Moments":
        return _Moments(self.size, 1 - self.mean, self.variance)


def score_interval(clusters: Sequence[Cluster], skipped: float = 0) -> Interval:
    """For values from 0 to 1."""
    return _bounded(_Moments.of(clusters, skipped))


def widest_interval(mean: float, tasks: int) -> Interval:
    """For a mean whose scores are not known: as if each were 0 or 1."""
    return _bounded(_Moments(tasks, mean, mean * (1 - mean)))


@lru_cache(maxsize=4096)  # a frontier, or pass^1, often asks again for what the matrix has
def _bounded(sample: _Moments) -> Interval:
    return Interval(sample.mean, _lower_score(sample), 1 - _lower_score(sample.mirrored))


def _lower_score(sample: _Moments) -> float:
    """No upper bound is under that of a sample of zeros, so below there this one may take all the risk."""
    unseen = _UNSEEN_AMONG_MANY + (_UNSEEN_AMONG_FEW - _UNSEEN_AMONG_MANY) * sample.fewness
    bound = sample.lower(unseen)
    if sample.size <= _FEW:  # the two ends of the scale are then so near that both bounds could take it
        return bound
    least_upper = _upper_of_zeros(sample.size, unseen)
    return bound if bound >= least_upper else min(least_upper, sample.lower(unseen, ALPHA))


@lru_cache(maxsize=256)
def _upper_of_zeros(size: float, unseen: float) -> float:
    return 1 - _Moments(size, 1, 0).lower(unseen)


def difference_interval(clusters: Sequence[Cluster], skipped: float = 0) -> tuple[Interval, float]:
    """For paired differences, from -1 to 1. With it comes the two-sided p-value of "no difference"."""
    raw = _Moments.of(clusters, skipped)
    sample = _Moments(raw.size, (raw.mean + 1) / 2, raw.variance / 4)
    low, high = (2 * side.lower(_UNSEEN_DIFFERENCE) - 1 for side in (sample, sample.mirrored))
    return Interval(raw.mean, low, -high), difference_p_value(raw.size, raw.mean, raw.variance)


def difference_p_value(clusters: float, mean: float, variance: float) -> float:
    shape = _Moments(clusters, (abs(mean) + 1) / 2, variance / 4).shape(_UNSEEN_DIFFERENCE)
    return min(1.0, 2 * beta_cdf(0.5, *shape)) if shape else 1.0


def amount_interval(clusters: Sequence[Cluster]) -> Interval | None:
    """For tokens, dollars and seconds, which have a long tail and no ceiling. One cluster gives none.

    The interval is Student's on the logarithm of the mean, with an unseen cluster beyond the largest: the
    further beyond, the less of the tail the sample can have shown. In a small sample it is as many times the
    largest as that is times the mean, so that the more skewed the sample is, the more is allowed for.
    """
    sample = _Moments.of(clusters)
    if len(clusters) < 2:
        return None
    if sample.mean <= 0:
        return Interval(0.0, 0.0, 0.0)
    freedom = max(sample.size - 1, 1)
    t = student_quantile(freedom)
    largest = max([total / weight for weight, total in clusters])
    by_distance = largest + (largest - sample.mean) * (1 + sample.fewness) / 2
    by_ratio = largest * (largest / sample.mean) ** sample.fewness
    raised, variance = sample.beside(max(by_distance, by_ratio), 1)
    low = sample.mean * exp(-t * sqrt(sample.variance / freedom) / sample.mean)
    return Interval(sample.mean, low, raised * exp(t * sqrt(variance / (freedom + 1)) / raised))


def student_quantile(freedom: float) -> float:
    """For a two-sided 95% interval."""
    return _Z + 2.372 / freedom + 2.823 / freedom**2 + 2.556 / freedom**3 + 3 / freedom**4


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false "different" among them all is at most the level asked."""
    adjusted = [1.0] * len(p_values)
    floor = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        floor = adjusted[index] = max(floor, min(1.0, (len(p_values) - rank) * p_values[index]))
    return adjusted
