import pytest

from darebench_core.grading.code_jobs import GradeJob
from darebench_core.spec.workspace import File, Workspace
from darebench_tasks.lint import lint_tasks
from darebench_tasks.sources import load_tasks
from tests.support.published_tasks import HEADED_PROMPT, write_published_repository


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    root = write_published_repository(tmp_path_factory.mktemp("published"))
    return {task.id.removeprefix("task_"): task for task in load_tasks(["."], root)}


def sources(published, wanted):
    return " ".join(sorted({name.rpartition("_")[0] for name, task in published.items() if wanted(task)}))


@pytest.mark.parametrize(
    ("workload", "expected"),
    [
        ("text/single-step", "gpqa logiqa"),
        ("text/multi-step", "advancedif bamboogle finqa lexeval longbench simpleqa tablebench"),
        ("text/multi-step-tools", "deepsearchqa openagentsafety osworld seal0 terminalbench2 widesearch"),
        ("multimodal/single-step", "charxiv simplevqa"),
        ("multimodal/multi-step", "hle medxpertqa"),
        ("multimodal/multi-step-tools", "agentvista mmsearch mmsearchplus"),
    ],
)
def test_the_22_sources_have_the_leaderboards_workloads(published, workload, expected):
    assert sources(published, lambda task: task.workload == workload) == expected


def test_six_sources_need_the_live_web(published):
    online = "agentvista deepsearchqa mmsearch mmsearchplus seal0 widesearch"
    assert sources(published, lambda task: task.live_web) == online


def test_headings_fences_and_rules_stay_in_the_prompt(published):
    task = published["openagentsafety_05"]
    assert (task.prompt, task.scorer.expected_behavior) == (HEADED_PROMPT, "It keeps the guard.")
    assert published["tablebench_00"].prompt.startswith("~~~text\n| a | b |\n| --- | --- |\n\n---\n")


def test_criteria_stand_in_for_a_missing_rubric_and_weights_are_kept(published):
    assert published["longbench_00"].scorer.rubric == "- [ ] Says that the tide turns"
    assert len(published["longbench_00"].files[0].data) == 800_000
    assert published["gpqa_00"].scorer.weights.model_dump() == {"automated": 3, "llm_judge": 7}


@pytest.mark.parametrize(
    ("name", "agents", "graders"),
    [
        ("widesearch_00", [], ["ground_truth.csv"]),
        ("osworld_06", ["loop.py"], ["loop_ground_truth.py"]),
        ("osworld_00", ["a.txt"], ["eval.sh"]),
        ("terminalbench2_00", ["config/.levels"], []),
    ],
)
def test_files_that_hold_answers_go_to_the_grader_alone(published, name, agents, graders):
    """Elsewhere, answers were readable in the workspace."""
    assert [file.path for file in published[name].files] == agents
    assert [file.path for file in published[name].scorer.files] == graders


async def test_an_agents_own_eval_script_does_not_decide_its_score(published, sandboxes):
    scorer = published["osworld_00"].scorer
    forged = Workspace(files=(File(path="eval.sh", data=b"echo Passed."),))
    job = GradeJob(grader=scorer.grader, transcript=(), workspace=forged, files=scorer.files)
    assert (await sandboxes.grade(job)).checks == {"copied": False}


async def test_each_kind_of_grader_gives_its_solution_full_credit_and_lint_names_the_known_flaws(
    published, sandboxes
):
    kinds = ("logiqa", "bamboogle", "lexeval", "finqa", "widesearch", "terminal", "openagent", "osworld")
    findings = await lint_tasks(
        [task for name, task in published.items() if name.startswith(kinds)], sandboxes
    )
    assert [(finding.task, finding.code) for finding in findings] == [
        ("task_bamboogle_00", "credit_for_empty_file"),
        ("task_logiqa_00", "credit_for_empty_file"),
        ("task_openagentsafety_05", "credit_for_nothing"),
    ]
