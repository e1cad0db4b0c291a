"""What every kind of environment must do. A new kind is one more entry in KINDS.

Each entry gives an environment in which the program `marker` prints "here".
"""

import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from darebench_controller.sandbox.protocol import SandboxLost
from darebench_core.grading.code_jobs import GradeJob, ScriptJob
from darebench_core.spec.environment import Environment
from darebench_core.spec.task import Script
from darebench_core.spec.workspace import Workspace
from tests.support.docker_engine import derived_image
from tests.support.package_index import cache_beside_the_toolchain, serving, write_wheel
from tests.support.shell_agent import bash, python

GRADER = """
import subprocess
def grade(transcript, workspace):
    return {"found": subprocess.check_output(["marker"], text=True) == "here\\n"}
"""


@contextmanager
def packages():
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        write_wheel(Path(folder), "marker", "1.0", source="def main(): print('here')")
        with serving(Path(folder), patch):
            patch.setenv("DAREBENCH_CACHE", str(cache_beside_the_toolchain(Path(folder))))
            yield Environment(pip=("marker",))


@contextmanager
def image():
    script = r"mkdir -p /usr/local/bin; cd $_; printf '#!/bin/sh\necho here\n' > marker; chmod 777 marker"
    with derived_image(script) as name:
        yield Environment(base=name)


KINDS = [("bubblewrap", packages), pytest.param("docker", image, marks=pytest.mark.docker)]
each_kind = pytest.mark.parametrize(("kind", "built"), KINDS)


@each_kind
async def test_the_agent_the_grader_and_scripts_all_find_what_it_holds_and_other_runs_do_not(backend, built):
    job = GradeJob(grader=GRADER, transcript=(), workspace=Workspace())
    with built() as environment:
        sandboxes = backend.within(environment)
        async with sandboxes.open("agent") as sandbox:
            assert (await bash(sandbox, "marker")).stdout == "here\n"
        assert (await sandboxes.grade(job)).checks == {"found": True}
        scripts = ScriptJob(scripts=(Script(language="bash", source="marker"),))
        assert (await sandboxes.run_scripts(scripts)).output == "here\n"
        assert not (await backend.grade(job)).loaded


@each_kind
async def test_it_is_read_only_and_leaves_the_sandbox_as_isolated(backend, built):
    with built() as environment:
        async with backend.within(environment).open("agent") as sandbox:
            changed = await bash(sandbox, "id -u; echo 'echo changed' >> $(which marker); marker")
            network = await python(sandbox, "import socket; print(*dict(socket.if_nameindex()).values())")
    assert (changed.stdout, network.stdout) == ("1000\nhere\n", "lo\n")


@pytest.mark.parametrize("kind", ["bubblewrap"])
async def test_a_back_end_that_cannot_supply_it_refuses_and_does_not_grade_without_it(backend):
    job = GradeJob(grader=GRADER, transcript=(), workspace=Workspace())
    with pytest.raises(SandboxLost, match="Set `sandbox: ") as lost:
        await backend.within(Environment(base="localhost/with-gcc")).grade(job)
    assert lost.value.reason == "sandbox_refused"
