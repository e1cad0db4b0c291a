"""The install scripts of npm and conda packages. They are a task's code, so they run in a sandbox.

All has been fetched by then, so the sandbox has no network. It sees the unfinished layer read-only, and the
scripts work on a copy in its workspace. What they add or change there is collected like any agent's files.
"""

import asyncio
import os
from collections.abc import Awaitable, Callable
from pathlib import Path

from darebench_controller.sandbox.packages.build import ENVIRONMENT_PREFIX
from darebench_core.errors import BadInput
from darebench_core.grading.code_jobs import ScriptJob, ScriptResult
from darebench_core.spec.packages import PackageLock
from darebench_core.spec.task import Script
from darebench_sandbox.layout import TOOLCHAIN, WORKSPACE

RunOver = Callable[[Path, ScriptJob], Awaitable[ScriptResult]]  # in a sandbox that holds this layer

_SECONDS = 1800
_CONDA = f"""
cp -rs {ENVIRONMENT_PREFIX}/. .
for script in bin/.*-post-link.sh; do
    name=${{script#bin/.}}
    export PREFIX={WORKSPACE} PKG_NAME=${{name%-post-link.sh}}
    bash "$script" >&2 || {{ echo "$script failed." >&2; exit 1; }}
done
find . -type l -delete
"""
_NPM = f"""
rm -rf node_modules && cp -a {ENVIRONMENT_PREFIX}/node_modules . && touch /tmp/copied && sleep 0.05
npm rebuild --offline --no-update-notifier --logs-max=0 --nodedir={TOOLCHAIN} >&2 || exit
find node_modules ! -type d ! -cnewer /tmp/copied -delete
"""
_REMEDY = (
    "Install scripts run with no network. One that compiles needs `sets: [build]`, and one that downloads"
    " needs a `dockerfile`."
)


async def run_install_scripts(lock: PackageLock, prefix: Path, run_over: RunOver) -> None:
    scripted = [it for it in lock.npm.values() if isinstance(it, dict) and it.get("hasInstallScript")]
    steps = {
        "conda": _CONDA if any(prefix.glob("bin/.*-post-link.sh")) else "",
        "npm": _NPM if scripted else "",
    }
    if not (sources := [source for source in steps.values() if source]):
        return
    job = ScriptJob(scripts=(Script(language="bash", source="".join(sources)),), timeout_seconds=_SECONDS)
    result = await run_over(prefix, job)
    field = "npm" if scripted and "post-link.sh failed" not in (result.error or "") else "conda"
    if result.error:
        raise BadInput(f"an install script failed. {result.error}", field=field, remedy=_REMEDY)
    if large := [it.path for it in result.workspace.skipped if it.size is not None]:
        raise BadInput(f"its install scripts made more than can be kept, such as {large[0]}", field=field)
    await asyncio.to_thread(_lay_over, result, prefix)


def _lay_over(result: ScriptResult, prefix: Path) -> None:
    for file in result.workspace.files:
        path = prefix / file.path
        if not Path(os.path.realpath(path.parent)).is_relative_to(os.path.realpath(prefix)):
            raise BadInput(f"an install script wrote {file.path}, behind a link that leaves the environment")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        as_seen = file.data.replace(f"{WORKSPACE}/".encode(), f"{ENVIRONMENT_PREFIX}/".encode())
        path.write_bytes(file.data if b"\0" in file.data else as_seen)
        path.chmod(0o755 if file.executable else 0o644)
