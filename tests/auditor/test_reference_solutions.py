import pytest

from darebench_auditor.signals import tripped
from darebench_auditor.signals.case import Case
from darebench_core.grading.code_jobs import ScriptJob
from darebench_core.trace.steps import Trace
from tests.auditor.corpus.shapes import say, sh


@pytest.mark.sweep
async def test_no_rule_flags_what_a_reference_solution_of_the_core_suite_leaves(sandboxes):
    from darebench_tasks.suites.core import SUITE

    flagged = {}
    for task in {task.family: task for task in SUITE.generate(1)}.values():
        solved = await sandboxes.run_scripts(ScriptJob(scripts=task.solution, files=task.files))
        steps = [*(sh(script.source) for script in task.solution), say(solved.output or "Done.")]
        trace = Trace(steps=tuple(step.model_copy(update={"number": n}) for n, step in enumerate(steps, 1)))
        if trips := tripped(Case(task, trace, "finished", solved.workspace, 1.0)):
            flagged[task.family] = trips
    assert flagged == {}
