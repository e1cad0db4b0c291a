"""A task's packages, from an index and a registry that the test makes, through campaigns and the cache."""

import asyncio
import json
import os
import shutil

import pytest

from darebench_controller.sandbox.cache.cleaning import kept, prunable, remove
from darebench_core.errors import BadInput
from darebench_core.spec.environment import Environment
from darebench_core.task_file.reader import open_task_file
from darebench_core.task_file.writer import write_tasks
from scripts.airgap.environments import built_environments
from scripts.airgap.gather import pack_environments
from scripts.airgap.install import install_environments
from tests.support.package_index import write_tar, write_wheel
from tests.support.shell_agent import bash

TASK = """---
id: {id}
{environment}
---
## Prompt
Write what `pear` prints to answer.txt.

## Automated Checks
```python
import pathlib, pear
def grade(transcript, workspace):
    answer = pathlib.Path(workspace, "answer.txt")
    return {{"right": answer.exists() and answer.read_text() == "pear 2.0\\n"}}
```

## Reference Solution
```bash
pear > answer.txt
```
"""


def write_campaign(folder, default, **environments):
    (folder / "tasks").mkdir(exist_ok=True)
    for name, environment in environments.items():
        line = f"environment: {json.dumps(environment)}" if environment else ""
        (folder / f"tasks/{name}.md").write_text(TASK.format(id=name, environment=line))
    models = [{"name": name, "executor": f"scripted:{name}"} for name in ("oracle", "null")]
    campaign = {"name": "own", "tasks": ["tasks"], "models": models, "environment": default}
    (folder / "c.yaml").write_text(json.dumps(campaign))


def scores(cli):
    return sorted((row["model"], row["raw_score"]) for row in cli.json("runs", "own"))


@pytest.mark.sweep
def test_tasks_share_one_build_and_a_regrade_gets_the_stored_lock(cli, index):
    write_campaign(cli.folder, {"pip": ["pear"]}, own={"pip": ["pear"]}, plain=None)
    said = cli("run", "c.yaml").stderr
    assert (said.count("Resolving"), said.count("Building")) == (1, 1)
    assert scores(cli) == [("null", 0), ("null", 0), ("oracle", 1), ("oracle", 1)]
    assert cli.json("tasks", "lint", "c.yaml", "--only", "plain") == []

    write_wheel(index, "pear", "3.0", source="raise SystemExit")
    for part in ("package-locks", "layers"):
        shutil.rmtree(index.parent / "cache" / part)
    cli("run", "c.yaml", "--dry-run")
    said = cli("regrade", "own", "--file", "c.yaml").stderr
    assert (said.count("Resolving"), said.count("Building")) == (0, 1)
    assert scores(cli) == [("null", 0), ("null", 0), ("oracle", 1), ("oracle", 1)]

    write_campaign(cli.folder, {"pip": ["pear==1.0"]})
    assert "task plain: environment: has changed" in cli("run", "c.yaml", status=2).stderr


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("environment", "reason"),
    [
        (
            {"pip": ["peer"]},
            "task bad: environment.pip: cannot be installed:\nERROR: Could not find a version",
        ),
        ({"npm": ["plum"]}, "task bad: environment.npm: an install script failed"),
    ],
)
def test_what_cannot_be_built_is_refused_before_any_spend(cli, index, make_endpoint, environment, reason):
    endpoint = make_endpoint(lambda _: "Fine.")
    write_campaign(cli.folder, {}, bad=environment)
    campaign = {"name": "own", "tasks": ["tasks"], "models": [{"name": "m", "base_url": endpoint.url}]}
    (cli.folder / "c.yaml").write_text(json.dumps(campaign))

    assert reason in cli("run", "c.yaml", status=2).stderr
    assert reason in cli("tasks", "lint", "tasks", status=2).stderr
    assert not endpoint.requests
    assert "environment" not in [entry.kind for entry in kept()]


@pytest.mark.sweep
async def test_npms_install_scripts_run_in_a_sandbox_and_the_toolchain_stays_in_reach(sandboxes, index):
    holding, said = sandboxes.within(Environment(npm=("sloe",), pip=("pear",))), []
    await asyncio.gather(holding.prepare(said.append), holding.prepare(said.append))
    async with holding.open("run") as sandbox:
        script = """
            sloe; node -e 'require("sloe")'; echo 'import "sloe"' > a.mjs; node a.mjs
            wc -c < /opt/env/node_modules/sloe/reached
            echo 'def test(): import pear, yaml' > test_a.py; pytest -q > /dev/null; echo $?
        """
        ended = await bash(sandbox, script)
    assert ended.stdout.splitlines() == [*["sloe 1000"] * 3, "0", "0"], ended.stderr
    assert [note.split()[0] for note in said if "Waiting" not in note] == ["Resolving", "Building"]


@pytest.mark.sweep
async def test_condas_install_scripts_run_in_a_sandbox(sandboxes, index, monkeypatch):
    import rattler.index

    (index / "noarch").mkdir()
    script = f'touch {index}/ran; echo "$(id -u) $PREFIX/share" > $PREFIX/made'
    paths = [{"_path": "bin/.date-post-link.sh", "path_type": "hardlink"}]
    about = {"name": "date", "version": "1", "build": "0", "build_number": 0, "subdir": "noarch"}
    files = {
        "info/index.json": json.dumps(about | {"noarch": "generic", "depends": []}),
        "info/paths.json": json.dumps({"paths": paths, "paths_version": 1}),
        "bin/.date-post-link.sh": script,
    }
    write_tar(index / "noarch/date-1-0.tar.bz2", files)
    await rattler.index.index_fs(index, write_zst=False, write_shards=False)
    monkeypatch.setenv("DAREBENCH_CONDA_CHANNEL", index.as_uri())

    async with sandboxes.within(Environment(conda=("date",))).open("run") as sandbox:
        assert (await bash(sandbox, "cat /opt/env/made")).stdout == "1000 /opt/env/share\n"


@pytest.mark.sweep
async def test_pruning_leaves_what_is_in_use_or_recent(sandboxes, cli, index):
    async with sandboxes.within(Environment(pip=("pear",))).open("run") as sandbox:
        [entry] = [entry for entry in prunable(None) if entry.kind == "environment"]
        assert (entry.holds, remove(entry)) == ("pear", False)
        assert (await bash(sandbox, "pear")).stdout == "pear 2.0\n"
    assert cli.json("cache", "prune") == []
    for path in entry.paths:
        os.utime(path, (0, 0))

    assert [each["holds"] for each in cli.json("cache", "prune")] == ["pear"]
    assert not any(path.exists() for path in entry.paths)
    assert {each["kind"] for each in cli.json("cache")} >= {"locks", "toolchain"}


@pytest.mark.sweep
def test_an_air_gap_set_carries_what_lets_a_task_pass_lint_with_no_index(cli, index):
    write_campaign(cli.folder, {}, own={"pip": ["pear"]})
    cache, bundle = index.parent / "cache", cli.folder / "set"
    pack_environments(built_environments([cli.folder / "c.yaml"]), bundle)
    for gone in (cache / "package-locks", cache / "layers"):
        shutil.rmtree(gone)
    for wheel in index.glob("*.whl"):
        wheel.unlink()

    install_environments(bundle, cache)

    cli("tasks", "lint", "tasks")


@pytest.mark.parametrize(
    ("name", "line", "sets"),
    [
        ("task_terminalbench2_1", "environment: {type: docker}", ("build",)),
        ("task_terminalbench2_1", "environment: {sets: []}", ()),
        ("task_gpqa_1", "", ()),
        ("own", "environment: {type: sandbox, sets: [office], pip: [a==1.10]}", ("office",)),
    ],
)
def test_a_task_file_gives_its_environment_and_is_written_back_with_it(tmp_path, name, line, sets):
    (tmp_path / "task.md").write_text(TASK.format(id=name, environment=line))
    task = open_task_file(tmp_path / "task.md").load()
    [written] = write_tasks([task], tmp_path / "out")
    assert (task.environment.sets, open_task_file(written).load()) == (sets, task)


@pytest.mark.parametrize(
    "given", ["{sets: [ofice]}", "{pip: [../a]}", "{lock: {machine: x86_64}}", "{apt: [a]}"]
)
def test_a_task_file_cannot_name_an_unknown_set_a_path_or_a_lock(tmp_path, given):
    (tmp_path / "task.md").write_text(TASK.format(id="own", environment=f"environment: {given}"))
    with pytest.raises(BadInput, match=r"environment\.(sets|pip|lock|apt)"):
        open_task_file(tmp_path / "task.md").load()
