"""Commands whose store or endpoint is not where it was."""

import pytest
from typer.testing import CliRunner

from darebench._cli.flags.run_flags import ModelFlags, campaign_fields
from darebench._cli.main import build_app
from darebench_core.errors import BadInput
from darebench_core.spec.model import ModelSpec
from darebench_core.task_file.writer import write_tasks
from tests.support.campaigns import some_tasks
from tests.support.endpoint import dead_url
from tests.support.endpoint_pages import vllm


@pytest.mark.parametrize("command", ["audit", "review", "erase", "import"])
def test_a_command_that_cannot_use_a_service_does_not_fall_back_to_a_local_store(bench, monkeypatch, command):
    monkeypatch.setenv("DAREBENCH_SERVER", "http://127.0.0.1:9")
    monkeypatch.setenv("DAREBENCH_STORE", bench.store.location)
    refused, outright = (
        CliRunner().invoke(build_app(), [command, "pilot", *flags]).exception
        for flags in ([], ["--store", bench.store.location])
    )
    assert (type(refused), refused.field) == (BadInput, "DAREBENCH_SERVER")
    assert "pilot" in str(outright)


def test_resuming_while_the_endpoint_is_down_names_it_and_no_changed_window(bench, make_endpoint, cli):
    flags = ModelFlags(["small"], make_endpoint(pages=vllm("small", 32_000)).url, None, vision=False)
    given = campaign_fields(None, flags, ModelFlags([], None, None, vision=False), [], {}, bench.evidence)
    model = ModelSpec(**given["models"][0])
    assert model.context_window == 32_000
    write_tasks(some_tasks(2), cli.folder / "pilot")
    made = bench.plan(tasks=some_tasks(2), models=[model])
    made.finish(made.runs()[0])
    with dead_url() as url:
        said = cli(
            "run", "--base-url", url, "--model", "small", "--tasks", "pilot", "--store", "store", status=1
        )
    assert "connection refused" in said.stderr
    assert url.split("/")[2] in said.stderr
