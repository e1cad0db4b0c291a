import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from darebench_core.errors import BadInput
from darebench_core.spec.task import TOOLS, McpServer, Page, Scorer, Script, Task, Weights
from darebench_core.spec.workloads import WORKLOADS
from darebench_core.spec.workspace import File
from darebench_core.task_file.reader import open_task_file
from darebench_core.task_file.writer import write_tasks
from darebench_tasks.sources import load_tasks
from tests.support.published_tasks import write_published_repository

AWKWARD = [
    "\n",
    "\n",
    "```",
    "~~~",
    "```python",
    "## Prompt",
    "## Automated Checks",
    "---",
    "\r",
    "1e3",
    "  ",
]
AWKWARD += ["null", "answer.txt", "ground_truth.csv", "eval.sh", ": ", "\x85", "\0", "#", "\t"]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=4), max_size=7).map("".join)
filled = texts.filter(str.strip)
names = ["a", "b c/d.txt", ".git/HEAD", "ground_truth.csv", "eval.sh", "back\\slash", "010", "数据.csv"]


def files(paths=names):
    one = st.builds(File, path=st.sampled_from(paths), data=st.binary(max_size=8), executable=st.booleans())
    return st.lists(one, max_size=3, unique_by=lambda file: file.path).map(tuple)


def several(strategy, least=0, key=None):
    return st.lists(strategy, min_size=least, max_size=2, unique_by=key).map(tuple)


tasks = st.builds(
    Task,
    id=filled | st.just("task_widesearch_01"),
    name=texts,
    level=texts,
    family=st.none() | filled,
    workload=st.sampled_from(WORKLOADS),
    conversations=several(several(filled, 1), 1),
    timeout_seconds=st.sampled_from([1e-7, 0.5, 120, 1e20]),
    files=files(),
    tools=st.none() | several(st.sampled_from(TOOLS)),
    skills=files(["tidy/SKILL.md", "sort/SKILL.md"]),
    mcp_servers=several(
        st.builds(McpServer, name=st.just("a"), command=several(texts), files=files()),
        0,
        lambda server: server.name,
    ),
    corpus=several(st.builds(Page, url=texts, title=texts, text=texts), 0, lambda page: page.url),
    live_web=st.booleans(),
    artifacts=several(st.sampled_from(names)),
    scorer=st.builds(
        Scorer,
        type=st.sampled_from(["automated", "llm_judge", "hybrid"]),
        weights=st.builds(Weights, automated=st.floats(0, 9)),
        grader=texts,
        files=files(),
        expected_behavior=texts,
        rubric=filled,
        gold_answer=texts,
    ),
    solution=st.tuples(st.builds(Script, language=st.sampled_from(["bash", "python"]), source=texts))
    | st.just(()),
)


@settings(max_examples=80)
@given(tasks)
def test_any_task_reads_back_from_its_files(task):
    with tempfile.TemporaryDirectory() as folder:
        [path] = write_tasks([task], Path(folder))
        assert open_task_file(path).load() == task


def test_published_tasks_are_written_as_readable_sections(tmp_path):
    published = load_tasks(["repository"], write_published_repository(tmp_path / "repository").parent)
    paths = write_tasks(published, tmp_path / "copy")
    assert load_tasks(["copy"], tmp_path) == published
    assert not any("sections:" in path.read_text() for path in paths)


def test_ids_that_share_a_file_name_get_files_of_their_own(tmp_path):
    [first, *_] = load_tasks(["smoke"], tmp_path)
    twins = [first.model_copy(update={"id": id}) for id in ("a", "A", "task_a", "../a", "README")]
    write_tasks(twins, tmp_path / "out")
    assert {task.id for task in load_tasks(["out"], tmp_path)} == {task.id for task in twins}
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_writing_again_is_harmless_but_an_edited_file_is_never_overwritten(tmp_path):
    smoke = load_tasks(["smoke"], tmp_path)
    write_tasks(smoke, tmp_path)
    edited = write_tasks(smoke, tmp_path)[-1]
    edited.write_text("my edit")
    with pytest.raises(BadInput, match="already exists"):
        write_tasks(smoke, tmp_path)
    assert edited.read_text() == "my edit"
