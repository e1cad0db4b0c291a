"""Resolves a list of packages to a lock.

The lock is kept in the cache, so the same list gives the same lock on this machine, with no network.
"""

import json
import platform
import tempfile
from dataclasses import asdict
from pathlib import Path

from pydantic import JsonValue

from darebench_controller.sandbox.cache.toolchain import Say, ensure_installed, exclusively
from darebench_controller.sandbox.packages.debian import resolve_debian
from darebench_controller.sandbox.packages.installers import GLIBC_MINOR, PYTHON_VERSION, Installers
from darebench_core.errors import BadInput
from darebench_core.files.homes import cache_home
from darebench_core.spec.packages import PackageLock, Packages
from darebench_core.values import sha256
from darebench_sandbox.toolchain.lock import PLATFORMS, ToolchainError


def known_lock(packages: Packages) -> PackageLock | None:
    return packages.lock or _read(lock_file(packages))


async def lock_of(
    packages: Packages, say: Say, debian: tuple[str, ...] = (), *, with_our_python: bool = False
) -> PackageLock:
    """Raises BadInput with the resolver's reason."""
    file = lock_file(packages, debian, with_our_python=with_our_python)
    if lock := packages.lock or _read(file):
        return lock
    toolchain = await ensure_installed("sandbox", say)
    async with exclusively(file, lambda: say("Waiting for another process to resolve the same packages.")):
        if lock := _read(file):
            return lock
        say(f"Resolving {', '.join((*packages.conda, *packages.pip, *packages.npm, *debian))}, once.")
        with tempfile.TemporaryDirectory() as folder:
            installers = Installers(toolchain, Path(folder))
            lock = PackageLock(
                machine=platform.machine(),
                pip=await _pip(packages.pip, installers) if packages.pip else (),
                npm=await _npm(packages.npm, installers) if packages.npm else {},
                conda=await _conda(packages, with_our_python) if packages.conda else (),
                debian=await resolve_debian(debian) if debian else (),
            )
        draft = file.with_suffix(".draft")
        draft.write_text(lock.model_dump_json())
        draft.rename(file)
    return lock


def _read(file: Path) -> PackageLock | None:
    return PackageLock.model_validate_json(file.read_bytes()) if file.exists() else None


def lock_file(packages: Packages, debian: tuple[str, ...] = (), *, with_our_python: bool = False) -> Path:
    names = (sorted(set(kind)) for kind in (packages.pip, packages.npm, packages.conda, debian))
    asked = [platform.machine(), PYTHON_VERSION, with_our_python, *names]
    return cache_home() / "package-locks" / f"{sha256(json.dumps(asked).encode())}.json"


async def _pip(wanted: tuple[str, ...], installers: Installers) -> tuple[str, ...]:
    report = installers.folder / "report.json"
    await installers.pip_install(installers.folder / "unused", "--dry-run", f"--report={report}", *wanted)
    lines = []
    for found in json.loads(report.read_bytes())["install"]:
        name, version = found["metadata"]["name"], found["metadata"]["version"]
        digest = found["download_info"].get("archive_info", {}).get("hashes", {}).get("sha256")
        if found["is_direct"] or not digest:
            raise _not_in_registry(name, "pip")
        lines.append(f"{name}=={version} --hash=sha256:{digest}")
    return tuple(sorted(lines, key=str.lower))


async def _npm(wanted: tuple[str, ...], installers: Installers) -> dict[str, JsonValue]:
    lock_only = ("--package-lock-only", "--package-lock", "--lockfile-version=3", "--save", "--save-exact")
    await installers.npm(
        {"name": "agent"}, "install", *lock_only, "--omit-lockfile-registry-resolved", *wanted
    )
    found = json.loads((installers.folder / "package-lock.json").read_bytes())["packages"]
    for path, package in found.items():
        if "resolved" in package:
            raise _not_in_registry(path.rpartition("node_modules/")[2], "npm")
        for prose in ("funding", "deprecated"):  # they change while the package does not
            package.pop(prose, None)
    return dict(found)


async def _conda(packages: Packages, with_our_python: bool) -> tuple[dict[str, JsonValue], ...]:
    from darebench_sandbox.toolchain.conda import solve_packages

    # pip's wheels go into the same prefix, and are for the toolchain's Python.
    limits = [f"python {PYTHON_VERSION}.*"] if with_our_python or packages.pip else []
    wanted, cache = packages.conda, cache_home() / "conda-index"
    try:
        found = await solve_packages(wanted, limits, PLATFORMS[platform.machine()], f"2.{GLIBC_MINOR}", cache)
    except ToolchainError as error:
        raise BadInput(error.cause, field="conda", remedy=error.remedy) from None
    return tuple(asdict(package) for package in sorted(found, key=lambda package: package.name))


def _not_in_registry(name: str, kind: str) -> BadInput:
    cause = f"needs {name}, which no registry gives with a hash, so it cannot be locked"
    return BadInput(cause, field=kind, remedy="Publish it to a registry, or give it as files.")
