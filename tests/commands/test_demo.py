"""What the demo submits. The real one is too slow for this suite."""

from contextlib import asynccontextmanager, nullcontext
from types import SimpleNamespace

import pytest

from darebench import _demo
from darebench_core.model_spec import ModelSpec


@pytest.fixture
def submitted(monkeypatch):
    monkeypatch.setattr(_demo, "open_sandboxes", lambda *_: nullcontext())

    async def run(submission, watcher):
        return submission

    async def demo(notes):
        watcher = SimpleNamespace(note=notes.append, installing=None)
        return await _demo.run_demo(SimpleNamespace(run=run), watcher)

    return demo


async def test_a_slow_machine_has_twelve_minutes_for_a_task(submitted, monkeypatch):
    """Two busy cores took 174 s over the first step, of the task's 180."""

    @asynccontextmanager
    async def served(say):
        yield ModelSpec(name="tiny", base_url="http://127.0.0.1:1/v1")

    monkeypatch.setattr(_demo, "embedded_model", served)
    submission = await submitted([])
    campaign = submission.campaign
    assert (campaign.models[0].name, campaign.judge.name) == ("tiny", "tiny")
    assert {task.timeout_seconds * campaign.timeout_multiplier for task in submission.tasks} == {720}


async def test_a_failed_download_leaves_the_baselines_and_the_automated_tasks(
    submitted, make_endpoint, tmp_path, monkeypatch
):
    monkeypatch.setenv("DAREBENCH_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_ENDPOINT", make_endpoint().origin)
    notes = []
    submission = await submitted(notes)
    assert [model.name for model in submission.campaign.models] == ["oracle", "null", "bluffer"]
    assert [task.scorer.type for task in submission.tasks] == ["automated"] * 5
    assert notes[-1].startswith("Could not fetch") and "baselines alone" in notes[-1]
