"""An agent that is root on a writable root: what it cannot reach, and what its grader sees."""

import pytest

from darebench_controller.sandbox.backends import SandboxSettings, open_sandboxes
from darebench_controller.sandbox.images import image_name
from darebench_controller.sandbox.launcher import SandboxLimits
from darebench_core.grading.code_jobs import GradeJob, ScriptJob
from darebench_core.spec.environment import Environment
from darebench_core.spec.task import Script
from darebench_core.spec.workspace import File
from darebench_sandbox.layout import PACKAGE, TOOLCHAIN
from tests.sandbox.test_conformance_isolation import (  # noqa: F401 (the others say that it is not root)
    test_a_listener_on_the_hosts_loopback_is_unreachable,
    test_one_sandbox_sees_nothing_of_another,
    test_the_controllers_keys_and_files_are_out_of_reach,
    test_the_supervisor_cannot_be_read_or_signalled,
)
from tests.support.shell_agent import bash

pytestmark = pytest.mark.docker

IMAGE = image_name("darebench")
ROOT = Environment(image=IMAGE, root=True, writable=True, workdir="/workspace", disk_mb=32)
# Change times cannot be set, and the engine makes a few files in /etc for each container.
LISTING = r"""
find /etc /srv /root /tmp /workspace /usr/share/base-files \
  ! -name hostname ! -name mtab ! -name resolv.conf ! -path /etc \
  -printf '%p %y %m %U:%G %n %l ' \( -type f -printf '%s' -o -true \) -printf ' %T@\n' | sort
cat /etc/hosts /etc/passwd /srv/site/* 2>/dev/null
"""


@pytest.fixture
async def backend():
    async with open_sandboxes("docker", print, SandboxSettings(SandboxLimits(collected_mb=1))) as opened:
        yield opened.within(ROOT)


@pytest.fixture
async def sandbox(backend):
    async with backend.open("root") as opened:
        yield opened


async def after(backend, script, environment=ROOT):
    job = ScriptJob(scripts=(Script(language="bash", source=f"set -e\n{script}"),), environment=environment)
    result = await backend.run_scripts(job)
    assert result.error is None
    return result


async def graded(backend, left, script, environment=ROOT, **fields):
    grader = f"""
import subprocess
def grade(transcript, workspace):
    done = subprocess.run(["bash", "-c", {script!r}], cwd=workspace, errors="replace", capture_output=True)
    return {{"ran": True, "output": done.stdout}}
"""
    job = GradeJob(grader=grader, transcript=(), workspace=left, environment=environment, **fields)
    return await backend.grade(job)


async def test_root_owns_its_image_and_nothing_of_ours(sandbox):
    ended = await bash(
        sandbox,
        f"""
        for place in / /etc /usr/bin {TOOLCHAIN} {PACKAGE} /sys /proc/sys/kernel; do
          touch $place/probe && echo $place
        done
        mknod /tmp/null c 1 3 && echo mknod
        mount -o remount,rw {TOOLCHAIN} && echo mount
        setpriv --reuid nobody id -un; echo $USER $HOME; grep NoNewPrivs /proc/self/status
        """,
    )
    assert ended.stdout.split() == ["/", "/etc", "/usr/bin", "nobody", "root", "/data", "NoNewPrivs:", "1"]


async def test_the_grader_sees_the_file_system_as_it_was_left_and_no_process(backend):
    result = await after(
        backend,
        r"""
        echo web:x:999:999::/:/bin/false >> /etc/passwd; mkdir -p /srv/site /srv/empty; cd /srv
        echo page > site/index; chown -R web site; chmod 2750 site; ln site/index site/again
        ln -s ../etc/passwd link; ln -s nowhere dangling; mkfifo pipe; touch -d 2001-01-01 $'odd\xff\nname'
        echo '10.0.0.1 db' >> /etc/hosts; rm /etc/issue; mv /etc/apt /etc/moved; chmod 600 /etc/debian_version
        rm -r /usr/share/base-files; echo file > /usr/share/base-files
        echo 42 > /workspace/answer.txt; echo note | tee ~/note > /tmp/note
        sleep 600 &
        """
        + LISTING,
    )
    assert "/srv/site d 2750 999:0" in result.output
    assert [file.path for file in result.workspace.files] == ["answer.txt"]
    seen = await graded(backend, result.workspace, f"{LISTING}\npgrep sleep")
    assert seen.checks["output"] == result.output


async def test_the_grader_keeps_its_own_tools_folders_and_files(backend):
    result = await after(
        backend,
        """
        mkdir -p /tests /logs/verifier /usr/lib/python3/dist-packages; echo 1 > /logs/verifier/reward.txt
        ln -s expected.txt answer.txt; ln -s /tests/expected.txt other.txt; echo mine > expected.txt
        printf '#!/bin/sh\necho passed\n' > /usr/local/bin/bash; chmod +x /usr/local/bin/bash
        echo 'print("passed")' > /usr/lib/python3/dist-packages/sitecustomize.py
        echo garbage > /etc/ld.so.cache; rm /usr/bin/env; echo /absent.so > /etc/ld.so.preload
        """,
    )
    script = "env python3 -c 'print(0)'; ls -A /logs /tests . ; cat expected.txt /etc/ld.so.preload"
    seen = await graded(backend, result.workspace, script, files=(File(path="expected.txt", data=b"42"),))
    assert seen.checks["output"].split() == ["0", ".:", "expected.txt", "/logs:", "42"]
    assert "'/etc/ld.so.preload', '/logs/verifier'" in result.workspace.withheld()


async def test_taking_a_program_from_the_grader_gives_0_and_not_no_score(backend):
    grader = (
        "import subprocess\ndef grade(transcript, workspace):\n    return {'ok': not subprocess.call('dpkg')}"
    )
    left = (await after(backend, "rm /usr/bin/dpkg")).workspace
    result = await backend.grade(GradeJob(grader=grader, transcript=(), workspace=left, environment=ROOT))
    assert (result.loaded, result.score, "dpkg" in result.error) == (True, 0, True)


async def test_a_workspace_that_cannot_take_the_graders_files_gives_0_and_not_no_score(backend):
    left = (await after(backend, f"cd /; rmdir /workspace; ln -s {TOOLCHAIN} /workspace")).workspace
    result = await graded(backend, left, "true", files=(File(path="expected.txt", data=b"42"),))
    assert (result.loaded, result.score, "Read-only" in result.error) == (True, 0, True)


async def test_a_file_that_is_too_large_to_keep_is_listed_and_never_graded_as_blank(backend):
    left = (await after(backend, "yes | head -c 2M > /srv/big")).workspace
    assert "'/srv/big' (over the limit on bytes)" in left.left_out()
    assert "It needs '/srv/big'" in (await graded(backend, left, "head -1 /srv/big")).error


async def test_filling_the_root_ends_the_command(sandbox):
    ended = await bash(
        sandbox, "for n in 1 2 3; do yes | head -c 20M > /srv/$n; done; sync -f /srv; sleep 600"
    )
    assert (ended.code, ended.exhausted) == (-9, "out_of_disk")


async def test_a_writable_root_without_root_has_a_workspace_and_keeps_to_the_images_modes(backend):
    plain = Environment(image=IMAGE, writable=True)
    script = "id -u; echo a > a; echo b > /var/tmp/b; chmod 0 /var/tmp/b; touch /etc/c || echo refused"
    result = await after(backend, script, plain)
    seen = await graded(backend, result.workspace, "cat a; stat -c '%a %s' /var/tmp/b", plain)
    assert (result.output, seen.checks["output"]) == ("1000\nrefused\n", "a\n0 2\n")
