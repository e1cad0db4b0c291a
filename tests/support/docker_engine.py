"""The `docker` command, on the engine at DOCKER_HOST. With no engine a test fails: it is never skipped."""

import json
import subprocess
import time

from darebench_controller.sandbox.docker.container_spec import SANDBOX_LABEL


def docker(*words, status=0, **options):
    done = subprocess.run(["docker", *map(str, words)], text=True, capture_output=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout.strip()


def inspect(name):
    return json.loads(docker("inspect", name))[0]


def containers_of(*run_ids):
    """The state of each, such as "created" or "running", by its id."""
    columns = f'{{{{.ID}}}} {{{{.State}}}} {{{{.Label "{SANDBOX_LABEL}"}}}}'
    rows = [line.split() for line in docker("ps", "--all", "--no-trunc", "--format", columns).splitlines()]
    return {container: state for container, state, *label in rows if set(label) & set(run_ids)}


def until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain"
        time.sleep(0.5)
    return found
