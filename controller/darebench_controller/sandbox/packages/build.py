"""Installs a lock as one prefix, with every program in `bin`."""

import json
import platform
import shlex
import shutil
from pathlib import Path

from pydantic import TypeAdapter

from darebench_controller.sandbox.cache.layers import ensure_layer, layer_folder
from darebench_controller.sandbox.cache.toolchain import Say, ensure_installed
from darebench_controller.sandbox.packages.debian import unpack_debian
from darebench_controller.sandbox.packages.installers import PYTHON_VERSION, Installers
from darebench_core.errors import BadInput
from darebench_core.spec.packages import PackageLock
from darebench_core.values import sha256
from darebench_sandbox.layout import PYTHON, TOOLCHAIN
from darebench_sandbox.toolchain.lock import Package, ToolchainError

PREFIX = "/opt/agent"  # an agent's packages
ENVIRONMENT_PREFIX = "/opt/env"  # a task's
LIBRARIES = f"lib/python{PYTHON_VERSION}/site-packages"


def folder_of_lock(lock: PackageLock) -> Path:
    return layer_folder(sha256(json.dumps(lock.model_dump(mode="json"), sort_keys=True).encode()))


async def installed(lock: PackageLock, say: Say) -> Path:
    """An agent's packages, to be mounted at PREFIX."""

    async def fill(prefix: Path, scratch: Path) -> None:
        say(f"Installing the agent's packages in {folder}, once.")
        await install(lock, prefix, PREFIX, scratch, say)

    folder = folder_of_lock(lock)
    return await ensure_layer(folder, fill, say, "agent: its packages")


async def install(lock: PackageLock, prefix: Path, seen_at: str, scratch: Path, say: Say) -> None:
    if lock.machine != platform.machine():
        cause = f"was locked for {lock.machine}, and this machine is {platform.machine()}"
        raise BadInput(cause, remedy="Run it as a new campaign here.")
    installers = Installers(await ensure_installed("sandbox", say), scratch)
    if lock.conda:
        await _conda(lock, prefix, seen_at, scratch)
    (prefix / "bin").mkdir(exist_ok=True)
    if lock.pip:
        await _pip(lock, prefix, seen_at, installers)
    if lock.npm:
        await _npm(lock, prefix, installers)
    if lock.debian:
        await unpack_debian(lock.debian, prefix / "debian", scratch)
    # The installers' own notes hold the mirror's address, perhaps with a password.
    shutil.rmtree(prefix / "conda-meta", ignore_errors=True)
    (prefix / "node_modules/.package-lock.json").unlink(missing_ok=True)


def write_program(path: Path, content: bytes) -> None:
    path.unlink(missing_ok=True)
    path.write_bytes(content)
    path.chmod(0o755)


async def _conda(lock: PackageLock, prefix: Path, seen_at: str, scratch: Path) -> None:
    from darebench_sandbox.toolchain.conda import install_packages

    packages = TypeAdapter(list[Package]).validate_python(lock.conda)
    try:
        await install_packages(packages, prefix, seen_at, scratch / "conda", lambda _: None)
    except ToolchainError as error:
        raise BadInput(error.cause, field="conda", remedy=error.remedy) from None


async def _pip(lock: PackageLock, prefix: Path, seen_at: str, installers: Installers) -> None:
    """Unless conda brought a Python, the prefix becomes a virtual environment of the toolchain's."""
    if not (prefix / "bin/python").exists():
        (prefix / "pyvenv.cfg").write_text(f"home = {TOOLCHAIN}/bin\ninclude-system-site-packages = false\n")
        for name in ("python", "python3", f"python{PYTHON_VERSION}"):
            (prefix / "bin" / name).symlink_to(PYTHON)
    libraries, wanted = prefix / LIBRARIES, installers.folder / "wanted.txt"
    wanted.write_text("\n".join(lock.pip))
    exactly = ("--no-deps", "--require-hashes", "--upgrade", "--no-compile", f"--requirement={wanted}")
    await installers.pip_install(libraries, *exactly)
    for program in libraries.glob("bin/*"):
        content = program.read_bytes()
        if content.startswith(b"#!"):
            program.write_bytes(content.replace(installers.python.encode(), f"{seen_at}/bin/python".encode()))
        if content.startswith(b"\x7fELF"):  # a wheel may count on the system's libgcc and libstdc++
            seen = shlex.quote(f"{seen_at}/{program.relative_to(prefix)}")
            run = f'LD_LIBRARY_PATH={TOOLCHAIN}/lib exec {seen} "$@"'
            write_program(prefix / "bin" / program.name, f"#!/bin/sh\n{run}\n".encode())
        else:
            program.replace(prefix / "bin" / program.name)
    # A read-only sandbox would compile at every import.
    await installers.compile(libraries, "-x", "/site-packages/.*/tests?/", "-s", str(prefix), "-p", seen_at)


async def _npm(lock: PackageLock, prefix: Path, installers: Installers) -> None:
    manifest = lock.npm[""]
    assert isinstance(manifest, dict)
    locked = {"name": "agent", "lockfileVersion": 3, "requires": True, "packages": lock.npm}
    (installers.folder / "package-lock.json").write_text(json.dumps(locked))
    await installers.npm(manifest, "ci", "--prefer-offline", "--bin-links")
    modules = (installers.folder / "node_modules").rename(prefix / "node_modules")
    for program in modules.glob(".bin/*"):
        link = prefix / "bin" / program.name
        link.unlink(missing_ok=True)
        link.symlink_to(f"../node_modules/.bin/{program.name}")
