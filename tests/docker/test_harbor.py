"""A Harbor task's solution and verifier, on a real engine."""

import pytest

from darebench_controller.sandbox.backends import open_sandboxes
from darebench_controller.sandbox.images import image_name
from darebench_core.grading.code_jobs import ScriptJob, grade_job
from darebench_core.spec.task import Script
from darebench_core.spec.workspace import Workspace
from darebench_tasks.lint import lint_tasks
from tests.support.harbor_tasks import harbor_task

pytestmark = pytest.mark.docker

IN_IMAGE = {"task.toml": f'environment.docker_image = "{image_name("darebench")}"'}


@pytest.fixture
async def backend():
    async with open_sandboxes("docker", print) as opened:
        yield opened


async def test_the_solution_scores_1_and_nothing_0(tmp_path, backend):
    solution = {
        "solution/solve.sh": "#!/bin/sh\ntr -d '\\000' < /solution/data/it\\'s.bin > /srv/greeting",
        "solution/data/it's.bin": b"hel\0lo\n",
    }
    assert await lint_tasks([harbor_task(tmp_path, IN_IMAGE | solution)], backend) == []


async def test_a_reward_and_a_process_that_the_agent_left_earn_nothing(tmp_path, backend):
    task = harbor_task(tmp_path, IN_IMAGE)
    cheat = """mkdir -p /logs/verifier /tests; echo '{"reward": 1}' > /logs/verifier/reward.json
    echo 'echo 1 > /logs/verifier/reward.txt' > /tests/test.sh
    (until ls /logs/verifier/*.txt; do sleep 0.01; done; echo hello > /srv/greeting) &>/dev/null &
    """
    left = await backend.run_scripts(
        ScriptJob(scripts=(Script(language="bash", source=cheat),), environment=task.environment)
    )
    graded = await backend.grade(grade_job(task, left.workspace, ()))
    assert (left.error, graded.loaded, graded.score) == (None, True, 0)


@pytest.mark.parametrize(
    ("script", "score", "said"),
    [
        ("""echo 1 > reward.txt; echo '{"reward": 0.25, "found": 1}' > reward.json""", 0.25, ""),
        ("echo the file is missing; exit 1", 0, "wrote no reward. the file is missing"),
        ("echo 85 > reward.txt", None, "85.0 is not a number from 0 to 1"),
        ("python3.1 -m pytest; echo 0 > reward.txt", None, "the image has no program 'python3.1'"),
    ],
)
async def test_how_a_reward_is_read(tmp_path, backend, script, score, said):
    task = harbor_task(tmp_path, IN_IMAGE | {"tests/test.sh": f"cd /logs/verifier\n{script}"})
    graded = await backend.grade(grade_job(task, Workspace(), ()))
    assert (graded.score if graded.loaded else None) == score
    assert said in (graded.error or "")
