"""Finding a task's own image in the engine: pulled, or built once for each content of its build context.

The build goes through Docker's own command, since the SDK knows only the old builder, which lacks part of the
Dockerfile's syntax. An image gets its name only when it is whole.
"""

import asyncio
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from darebench_controller.sandbox.cache.toolchain import Say, exclusively
from darebench_controller.sandbox.docker.engine import Engine, Image
from darebench_controller.sandbox.images import LOCAL
from darebench_controller.sandbox.protocol import SandboxLost
from darebench_core.errors import BadInput
from darebench_core.files.homes import cache_home
from darebench_core.spec.environment import Environment
from darebench_core.values import sha256
from darebench_sandbox.toolchain.install import open_to_all

_SHOWN_LINES = 20
_SHOWN_CHARS = 3000


def built_name(environment: Environment) -> str:
    listed = sorted((file.path, file.executable, sha256(file.data)) for file in environment.context)
    return f"{LOCAL}/darebench-task:{sha256(repr((environment.dockerfile, listed)).encode())[:32]}"


async def task_image(engine: Engine, environment: Environment, say: Say = lambda _: None) -> Image:
    """Raises BadInput if the build fails, and SandboxLost if the image cannot be had."""
    name, pinned = environment.image or built_name(environment), environment.image_id
    if pinned and await asyncio.to_thread(engine.image_id, pinned):
        name = pinned
    elif pinned and environment.image and not name.startswith(f"{LOCAL}/"):
        name = f"{name.partition('@')[0]}@{pinned}"
    elif environment.dockerfile and not await asyncio.to_thread(engine.image_id, name):
        lock = cache_home() / "images" / name.rpartition(":")[2]
        async with exclusively(lock, lambda: say(f"Waiting for another process to build {name}.")):
            if not await asyncio.to_thread(engine.image_id, name):
                say(f"Building {name}, once.")
                await _build(environment, name)
    # On a writable root the supervisor counts what is written to a volume too.
    image = await asyncio.to_thread(engine.image, name, may_have_volumes=environment.writable)
    if pinned and pinned not in (image.id, image.digest):
        cause = f"The campaign was planned with the image {pinned}, and {name} is now another."
        remedy = "Bring that image here with `docker save` and `docker load`, or run under a new name."
        raise SandboxLost("sandbox_refused", cause, remedy=remedy)
    return image


async def _build(environment: Environment, name: str) -> None:
    if not any(file.path == environment.dockerfile for file in environment.context):
        raise BadInput(f"came without its Dockerfile, {environment.dockerfile!r}")
    builder = os.environ.get("DAREBENCH_BUILDER") or "docker"
    with tempfile.TemporaryDirectory(prefix="darebench-build-") as scratch:
        context, log = Path(scratch, "context"), Path(scratch, "log")
        await asyncio.to_thread(_write, environment, context)
        arguments = ("build", "--tag", name, "--file", f"{context}/{environment.dockerfile}", str(context))
        try:
            with log.open("wb") as output:
                process = await asyncio.create_subprocess_exec(
                    builder, *arguments, stdin=asyncio.subprocess.DEVNULL, stdout=output, stderr=output
                )
        except OSError as error:
            remedy = "Install Docker's command, or name another program in DAREBENCH_BUILDER."
            raise BadInput(f"{builder} cannot be run: {error.strerror}", remedy=remedy) from None
        try:
            async with asyncio.timeout(environment.build_seconds):
                if not await process.wait():
                    return
            cause, remedy = "its Dockerfile does not build", "Correct the Dockerfile."
        except TimeoutError:
            cause = f"its Dockerfile was not built in {environment.build_seconds:g} s"
            remedy = "Give it more time with `build_seconds`."
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
        said = "\n".join(log.read_text(errors="replace").strip().splitlines()[-_SHOWN_LINES:])
    raise BadInput(f"{cause}:\n{said[-_SHOWN_CHARS:]}", remedy=remedy)


def _write(environment: Environment, folder: Path) -> None:
    for file in environment.context:
        file.write_into(folder)
    open_to_all(folder)  # COPY keeps modes, so the image would depend on the umask
