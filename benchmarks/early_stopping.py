"""How many runs `stop:` uses, and how often it is wrong, in seeded simulations of the paper's leaderboard."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median, quantiles

import numpy as np

from benchmarks.tools.measurements import Measurement
from darebench_core.spec.campaign import Stop
from tests.support import races

_RISK = 100 * races.STOP.risk


def figures(scratch: Path, size: int = 1000) -> Iterator[Measurement]:
    for case, chances, most in (
        ("10 models of the leaderboard", races.drawn, 100 / 3),
        ("Its 10 best", races.strongest, None),
        ("10 equal models", races.equal, None),
    ):
        found, unlucky, unlucky_in_full = [], 0, 0
        for seed, dice in _seeded(size):
            table = races.played(dice, chance := chances(dice))
            found.append(races.race(seed, table))
            expected = 100 * chance.mean(axis=1)
            unlucky += races.is_outside(expected, found[-1].leader)
            unlucky_in_full += races.is_outside(expected, table.mean(axis=(1, 2)).argmax())
        yield from _summary(case, found, most)
        basis = f"{100 * unlucky_in_full / size:.1f}% with every run made"
        yield Measurement(
            f"{case}: outside the margin in expectation", 100 * unlucky / size, "%", _RISK, basis
        )
        yield from _bias(case, found)
    for case, play, models, is_hard in (
        ("9 rivals just outside the margin", races.race, 10, True),
        ("1 rival just outside the margin", races.race, 2, True),
        ("Gate, a candidate just outside the margin", races.gate, 2, True),
        ("Gate, an equal candidate", races.gate, 2, False),
    ):
        found = []
        for seed, dice in _seeded(size):
            table = races.played(dice, races.equal(dice, models))
            found.append(play(seed, races.just_outside(dice, table) if is_hard else table))
        yield from _summary(case, found)
    found = [
        races.gate(seed, races.played(dice, races.chances(dice, races.LEADERBOARD[0] - [[0], [0.15]])))
        for seed, dice in _seeded(size)
    ]
    yield from _summary("Gate, a candidate 15 points worse", found)
    yield from interval_figures(size)


def interval_figures(size: int) -> Iterator[Measurement]:
    for case, *design in (
        ("233 tasks, equal models", 233, 1, races.STOP),
        ("233 tasks, 3 repeats, equal models", 233, 3, races.STOP),
        ("233 tasks, a lead of 10 points", 233, 1, races.STOP, 0.1),
        ("1,000 tasks, equal models", 1000, 1, races.STOP),
        ("1,000 tasks, equal models, margin 0", 1000, 1, Stop(margin=0)),
        ("1,000 tasks, equal models, margin 1, risk 0.2", 1000, 1, Stop(margin=1, risk=0.2)),
        ("Gate, 233 tasks, an equal candidate", 233, 1, races.STOP, 0, True),
    ):
        misses = 100 * np.mean([races.interval_misses(seed, *design) for seed in range(size)], axis=0)
        for at, what in enumerate(("accuracy", "difference")):
            basis = f"{misses[at + 2]:.1f}% with no allowance for stopping"
            yield Measurement(f"{case}: the interval misses the {what}", float(misses[at]), "%", None, basis)


def _bias(case: str, found: list[races.Played]) -> Iterator[Measurement]:
    errors, first = np.array([it.errors for it in found]), np.array([it.first_errors for it in found])
    leads = np.eye(errors.shape[1], dtype=bool)[[it.leader for it in found]]
    for whose, some in (("any model", errors), ("the leader", errors[leads]), ("the others", errors[~leads])):
        yield Measurement(f"{case}: bias for {whose}", float(some.mean()), "points")
    basis = f"{np.sqrt(np.mean(first**2)):.1f} from the first block alone, which has no bias"
    yield Measurement(
        f"{case}: root mean square error", float(np.sqrt(np.mean(errors**2))), "points", None, basis
    )


def _seeded(size: int) -> Iterator[tuple[int, np.random.Generator]]:
    return ((seed, np.random.default_rng(seed)) for seed in range(size))


def _summary(case: str, found: list[races.Played], most: float | None = None) -> Iterator[Measurement]:
    shares = [100 * each.share for each in found]
    low, *_, high = quantiles(shares, n=10)
    yield Measurement(
        f"{case}: runs used", median(shares), "%", most, f"{low:.0f}% to {high:.0f}% in 8 of 10"
    )
    wrong = sum(each.wrong for each in found)
    yield Measurement(f"{case}: wrong", 100 * wrong / len(found), "%", _RISK, f"{wrong} of {len(found):,}")
