import base64
import json
from pathlib import Path

import pytest

from darebench_controller.attempt.runner import AttemptSpec, run_attempt
from darebench_controller.gateway.budget import Budget
from darebench_core.grading.code_jobs import GradeJob, ScriptJob
from darebench_core.spec.campaign import Limits
from darebench_core.spec.model import ModelSpec
from darebench_core.spec.task import Script
from darebench_core.spec.workspace import File
from darebench_tasks.suites.core import SUITE
from darebench_tasks.suites.family import LEVELS

FAIR = {"solution": 1, "artifacts": True, "nothing": 0, "empty": 0, "other_seed": 0}


def pytest_generate_tests(metafunc):
    """Each start of OpenClaw costs seconds, so only a run with `--seeds` takes every family through it."""
    if metafunc.function is test_the_oracle_passes_through_the_real_runtime:
        metafunc.parametrize(
            "family", list(SUITE.families)[:: 1 if metafunc.config.getoption("--seeds") else 4]
        )


async def unfair_scores(sandboxes, groups):
    """Each task of a group is also graded on the solved workspace of the one before it."""
    cases = {
        task.id: {
            "files": {file.path: base64.b64encode(file.data).decode() for file in task.files},
            "solution": [script.source for script in task.solution],
            "grader": task.scorer.grader,
            "gold": task.scorer.gold_answer,
            "artifacts": task.artifacts,
            "other": group[at - 1].id,
        }
        for group in groups
        for at, task in enumerate(group)
    }
    batch = Script(language="python", source=Path(__file__).with_name("batch.py").read_text())
    files = (File(path="cases.json", data=json.dumps(cases).encode()),)
    result = await sandboxes.run_scripts(ScriptJob(scripts=(batch,), files=files, timeout_seconds=500))
    assert result.error is None, result.output
    scores = json.loads(result.workspace.read("scores.json"))
    assert scores.keys() == cases.keys()
    return {name: found for name, found in scores.items() if found != FAIR}


async def test_only_its_own_solution_earns_credit_in_each_family(sandboxes):
    pairs = [[SUITE.instance(family, seed, "hard") for seed in (1, 2)] for family in SUITE.families]
    assert await unfair_scores(sandboxes, pairs) == {}


@pytest.mark.sweep
@pytest.mark.parametrize("family", SUITE.families)
async def test_only_its_own_solution_earns_credit_at_each_level(sandboxes, family, pytestconfig):
    seeds = range(100, 100 + (pytestconfig.getoption("--seeds") or 4))
    groups = [[SUITE.instance(family, seed, level) for seed in seeds] for level in LEVELS]
    assert await unfair_scores(sandboxes, groups) == {}


@pytest.mark.sweep
@pytest.mark.openclaw
async def test_the_oracle_passes_through_the_real_runtime(sandboxes, family):
    task = SUITE.instance(family, 7, "medium")
    model = ModelSpec(name="oracle", executor="scripted:oracle", vision=True)
    spec = AttemptSpec("oracle", task, model, None, Limits(), task.timeout_seconds, Budget(None))

    attempt = await run_attempt(spec, sandboxes)

    assert attempt.reason == "finished", attempt.detail
    assert all(attempt.workspace.read(path) for path in task.artifacts)
    if task.scorer.grader:
        job = GradeJob(grader=task.scorer.grader, transcript=(), workspace=attempt.workspace)
        assert (await sandboxes.grade(job)).score == 1
