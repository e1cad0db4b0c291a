"""Simulated campaigns of the paper's shape, on which the product's own stopping rules are played.

Every score is 0 or 1, which is the noisiest case. docs/explanation/stopping.md states the assumptions.
"""

from dataclasses import dataclass
from statistics import fmean

import numpy as np

from darebench_core.spec.campaign import Stop
from darebench_core.stopping.order import blocks_of
from darebench_core.stopping.rules import Course, Race, RegressionCheck
from darebench_reports.published import SIZES, published_models
from darebench_reports.stats.intervals import difference_interval, score_interval

REPEATS, MODELS, FAMILY_SIZE = 3, 10, 5
STOP = Stop(margin=3, risk=0.05)
# Shares of the variance of a run's latent score. The last quarter is the luck of the run.
FAMILY, TASK, MODEL_BY_FAMILY, MODEL_BY_TASK, LUCK = 0.2, 0.3, 0.1, 0.15, 0.25

TASKS = [
    (cell, f"{cell} {at // FAMILY_SIZE}", f"{cell} {at:02}")
    for cell, size in SIZES.items()
    for at in range(size)
]
RUNS = len(TASKS) * REPEATS
JUST_OUTSIDE = int(RUNS * STOP.margin / 100) + 1  # runs
_INDEX = {task: at for at, (*_, task) in enumerate(TASKS)}
_CELLS, _FAMILIES = (np.unique([task[part] for task in TASKS], return_inverse=True)[1] for part in (0, 1))
_CELL_MEAN = np.eye(len(SIZES))[_CELLS] / np.bincount(_CELLS)
# The 34 models that took all 233 tasks, best first.
LEADERBOARD = np.array(
    [
        [model.accuracy[cell].mean / 100 for cell in sorted(SIZES)]
        for model in sorted(published_models(), key=lambda model: -model.accuracy["overall"].mean)
        if model.accuracy["multimodal"].n
    ]
)


def chances(dice, accuracies):
    """Each model's chance on each task, such that it expects the given accuracy in each workload."""

    def effect(share, *shape):
        return dice.normal(0, np.sqrt(share / LUCK * np.pi**2 / 3), shape)

    models, families = len(accuracies), _FAMILIES.max() + 1
    ease = (effect(FAMILY, families) + effect(MODEL_BY_FAMILY, models, families))[:, _FAMILIES]
    ease += effect(TASK, len(TASKS)) + effect(MODEL_BY_TASK, models, len(TASKS))
    ability = np.zeros_like(accuracies)
    for halvings in range(14):
        found = 1 / (1 + np.exp(-ease - ability[:, _CELLS]))
        ability += np.sign(accuracies - found @ _CELL_MEAN) * 12 / 2**halvings
    return found


def drawn(dice):
    return chances(dice, dice.choice(LEADERBOARD, MODELS, replace=False))


def strongest(dice):
    return chances(dice, LEADERBOARD[:MODELS])


def equal(dice, models=MODELS):
    return chances(dice, np.repeat(dice.choice(LEADERBOARD, 1), models, axis=0))


def played(dice, chance):
    """What every run would score, by model, task and repeat."""
    return (dice.random((*chance.shape, REPEATS)) < chance[..., None]).astype(float)


def just_outside(dice, table):
    """Runs are changed at random until every model is behind the first by the least that is too much."""
    for rival in table[1:].reshape(len(table) - 1, -1):
        excess = int(rival.sum() - table[0].sum()) + JUST_OUTSIDE
        rival[dice.choice(np.flatnonzero(rival == (excess > 0)), abs(excess), replace=False)] = excess < 0
    return table


@dataclass(frozen=True)
class Played:
    share: float  # of the planned runs, those that were used
    wrong: bool  # against the campaign with every run made
    leader: int = 0
    # In points, of each model's reported accuracy against that with every run made.
    errors: tuple[float, ...] = ()
    first_errors: tuple[float, ...] = ()  # likewise of its first block alone, which stopping cannot bias


def course(seed):
    return Course(blocks_of(TASKS, REPEATS, str(seed)), _INDEX, REPEATS)


def reader(table):
    rows = table.tolist()
    return lambda model, draw: (rows[int(model)][_INDEX[draw.task]][draw.repeat],) * 2


def race(seed, table):
    rule, scores = Race(course(seed), STOP, [str(at) for at in range(len(table))]), reader(table)
    leader, full = int(rule.replay(scores).leader), 100 * table.mean(axis=(1, 2))
    used = sum(len(list(rule.draws(0, depth))) for depth in rule.depths.values())

    def errors(depths):
        means = (task_scores(rule, scores, model, depth).values() for model, depth in depths.items())
        return tuple([100 * fmean(each) for each in means] - full)

    first = dict.fromkeys(rule.depths, 1)
    return Played(used / table.size, is_outside(full, leader), leader, errors(rule.depths), errors(first))


def task_scores(rule, scores, model, depth):
    by_task = {}
    for draw in rule.draws(0, depth):
        by_task.setdefault(draw.task, []).append(scores(model, draw)[0])
    return {task: sum(each) / len(each) for task, each in by_task.items()}


def interval_misses(seed, tasks, repeats, stop, lead=0.0, is_gate=False):
    """Whether the second of two models' intervals miss: of its accuracy, and of its difference to the first.

    They are given as reports have them, and then as if the number of runs had been fixed. No task has a
    family, since that makes intervals wider than stopping needs. The first model expects 70%, and the second
    `lead` less.
    """
    dice, names = np.random.default_rng(seed), [str(at) for at in range(tasks)]
    chance = dice.beta(1.4, 0.6, tasks) * [[1], [1 - lead / 0.7]]
    table = (dice.random((2, tasks, repeats)) < chance[..., None]).astype(float)
    rows = table.tolist()
    line = Course(blocks_of((("", "", name) for name in names), repeats, str(seed)), set(names), repeats)

    def scores(model, draw):
        return (rows[int(model)][int(draw.task)][draw.repeat],) * 2

    first = dict(zip(names, table[0].mean(axis=1).tolist(), strict=True))
    rule = RegressionCheck(line, stop, "1", first) if is_gate else Race(line, stop, ["0", "1"])
    rule.replay(scores)
    depth = rule.depths["1"]
    second = task_scores(rule, scores, "1", depth)
    first = first if is_gate else task_scores(rule, scores, "0", depth)
    own, gaps = [(1, it) for it in second.values()], [(1, it - first[task]) for task, it in second.items()]
    return [
        not found.low <= truth <= found.high
        for skipped in (1 - depth / len(line.blocks), 0)
        for found, truth in (
            (score_interval(own, skipped), 0.7 - lead),
            (difference_interval(gaps, skipped)[0], -lead),
        )
    ]


def is_outside(accuracies, model):
    return bool(accuracies.max() - accuracies[model] > STOP.margin)


def gate(seed, table):
    """The first model is the baseline, and the second the candidate."""
    rule = RegressionCheck(course(seed), STOP, "1", dict(zip(_INDEX, table[0].mean(axis=1), strict=True)))
    passed = rule.replay(reader(table)).passed
    fall = 100 * (table[0].mean() - table[1].mean())
    return Played(len(list(rule.draws(0, rule.depths["1"]))) / RUNS, passed != (fall <= STOP.margin))
