"""The rules alone, on simulated scores. `make bench MEASURES=early_stopping` is the large version."""

from collections import Counter
from itertools import permutations, product
from statistics import median

import numpy as np
import pytest

from darebench_core.spec.campaign import Stop
from darebench_core.stopping.order import blocks_of
from darebench_core.stopping.rules import UNKNOWN, Race, Ruling
from darebench_core.stopping.wager import Wager
from tests.support import races


def test_the_leaderboard_is_decided_rightly_on_a_third_of_the_runs():
    dice = np.random.default_rng(0)

    found = [races.race(seed, races.played(dice, races.drawn(dice))) for seed in range(40)]

    assert median(each.share for each in found) <= 1 / 3
    assert not any(each.wrong for each in found)


@pytest.mark.parametrize("play", [races.race, races.gate])
def test_a_rival_just_outside_the_margin_wins_no_more_often_than_the_risk(play):
    dice = np.random.default_rng(0)
    table = races.just_outside(dice, races.played(dice, races.equal(dice, 2)))

    wrong = sum(play(seed, table).wrong for seed in range(150))

    assert wrong <= 150 * races.STOP.risk


def test_equal_models_that_stop_early_are_called_different_no_more_often_than_the_level():
    misses = [races.interval_misses(seed, 233, 1, races.STOP) for seed in range(200)]

    _, allowed_for, _, ignored = np.mean(misses, axis=0)

    assert allowed_for <= 0.05 < ignored


@pytest.mark.parametrize("risk", [0.5, 0.3])
def test_over_every_order_a_false_claim_wins_no_more_often_than_the_risk(risk):
    strata = [(-1, -1, 0, 1, 1, 1), (-1, -1, -1, 1, 1, 1)]  # their sum is 1, and the claim is 0 or less
    orders = list(product(*(set(permutations(stratum)) for stratum in strata)))
    won = 0
    for order in orders:
        wager = Wager(6, 12, 0, risk)
        for block in zip(*order, strict=True):
            wager.see(block)
        won += wager.won

    assert 0 < won / len(orders) <= risk


@pytest.mark.parametrize(("tasks", "repeats"), [(1, 1), (3, 2), (37, 1), (233, 3)])
def test_the_order_holds_every_run_once(tasks, repeats):
    line = races.TASKS[:tasks]

    drawn = [draw for block in blocks_of(line, repeats, "a") for draw in block if draw]

    assert sorted(drawn) == sorted((task, repeat) for *_, task in line for repeat in range(repeats))


def test_every_block_is_spread_over_the_families_and_depends_on_the_seed_alone():
    line = [("text", f"family {at % 4}", f"task {at}") for at in range(64)]

    blocks = blocks_of(line, 2, "a")

    assert all(Counter(int(d.task[5:]) % 4 for d in block) == dict.fromkeys(range(4), 1) for block in blocks)
    assert blocks == blocks_of(reversed(line), 2, "a") != blocks_of(line, 2, "b")


def test_runs_with_no_score_count_against_whoever_would_lead():
    course = races.course(0)
    hard = {task for *_, task in races.TASKS[::3]}

    def scores(model, draw):
        """`shy` leads on what it finished, and might be behind or ahead on the whole."""
        if model == "shy":
            return UNKNOWN if draw.task in hard else (1, 1)
        return (0.8, 0.8) if model == "steady" else (0, 0)

    rule = Race(course, Stop(margin=3), ["shy", "steady", "weak"])

    assert rule.replay(scores) == Ruling(known=False, leader="steady")
    assert rule.depths["weak"] < rule.depths["shy"] == len(course.blocks)


def test_a_model_that_rests_runs_again_for_a_new_leader():
    course = races.course(0)
    early = set(course.blocks[0])
    levels = {"flash": (1, 0.1), "steady": (0.8, 0.5), "late": (0.6, 1)}
    rule, depths = Race(course, Stop(margin=3), list(levels)), []

    while rule.answer is None:
        depths.append(rule.depths["late"])
        rule.look(lambda model, draw: (levels[model][draw not in early],) * 2)

    assert depths[0] == depths[1] == 1
    assert rule.answer == Ruling(known=True, leader="late")
