"""A task's packages as a sandbox gets them: one prefix, first on the PATH, over the toolchain's libraries."""

import asyncio
import json
import os
from collections.abc import Mapping
from pathlib import Path

from darebench_controller.sandbox.cache.layers import ensure_layer, layer_folder
from darebench_controller.sandbox.cache.toolchain import Say, folder_of
from darebench_controller.sandbox.packages.build import (
    ENVIRONMENT_PREFIX,
    LIBRARIES,
    folder_of_lock,
    install,
    write_program,
)
from darebench_controller.sandbox.packages.install_scripts import RunOver, run_install_scripts
from darebench_controller.sandbox.packages.resolve import lock_file, lock_of
from darebench_controller.sandbox.packages.sets import (
    BROWSERS,
    complete_sets,
    debian_packages_of,
    packages_of,
)
from darebench_core.spec.environment import Environment
from darebench_core.spec.packages import PackageLock
from darebench_core.values import sha256
from darebench_sandbox.layout import ENVIRONMENT, PYTHON, TOOLCHAIN
from darebench_sandbox.toolchain.install import open_to_all

_RECIPE = 1  # raise it when the same lock is to give another layer


async def environment_lock(environment: Environment, say: Say) -> PackageLock:
    """Raises BadInput with the resolver's reason."""
    debian = debian_packages_of(environment)
    return environment.lock or await lock_of(packages_of(environment), say, debian, with_our_python=True)


def environment_lock_file(environment: Environment) -> Path:
    return lock_file(packages_of(environment), debian_packages_of(environment), with_our_python=True)


def environment_folder(environment: Environment, lock: PackageLock) -> Path:
    made_of = [_RECIPE, folder_of_lock(lock).name, sorted(set(environment.sets))]
    return layer_folder(sha256(json.dumps(made_of).encode()))


async def task_layers(environment: Environment, run_over: RunOver, say: Say) -> dict[str, Path]:
    """By their paths in a sandbox. Raises BadInput. After the first call all is in the cache."""
    if not environment.has_packages:
        return {}
    lock = await environment_lock(environment, say)
    folder = environment_folder(environment, lock)
    named = ", ".join((*environment.sets, *environment.conda, *environment.pip, *environment.npm))

    async def fill(prefix: Path, scratch: Path) -> None:
        say(f"Building the environment with {named}, once.")
        await install(lock, prefix, ENVIRONMENT_PREFIX, scratch, say)
        await asyncio.to_thread(_complete, environment, prefix)
        await run_install_scripts(lock, prefix, run_over)

    async def link_modules(links: Path, _: Path) -> None:
        for module in (folder / "node_modules").iterdir():
            (links / module.name).symlink_to(f"{ENVIRONMENT_PREFIX}/node_modules/{module.name}")

    layers = {ENVIRONMENT_PREFIX: await ensure_layer(folder, fill, say, f"environment: {named}")}
    if lock.npm:  # Node looks in every folder above a script, for `import` as for `require`
        layers["/node_modules"] = await ensure_layer(Path(f"{folder}-links"), link_modules, say)
    return layers


def layer_variables(layers: Mapping[str, Path]) -> dict[str, str]:
    """With these every command finds the task's programs first."""
    if (folder := layers.get(ENVIRONMENT_PREFIX)) is None:
        return {}
    browsers = {"PLAYWRIGHT_BROWSERS_PATH": BROWSERS} if (folder / "browsers").exists() else {}
    return {"PATH": f"{ENVIRONMENT_PREFIX}/bin:{ENVIRONMENT['PATH']}"} | browsers


def python_of(layers: Mapping[str, Path]) -> str:
    """The Python that has the task's libraries as well as the toolchain's."""
    folder = layers.get(ENVIRONMENT_PREFIX)
    return f"{ENVIRONMENT_PREFIX}/bin/python" if folder and os.path.lexists(folder / "bin/python") else PYTHON


def _complete(environment: Environment, prefix: Path) -> None:
    if os.path.lexists(prefix / "bin/python"):
        _share_the_toolchain(prefix)
    complete_sets(environment, prefix, prefix / LIBRARIES)
    open_to_all(prefix)


def _share_the_toolchain(prefix: Path) -> None:
    """Its libraries come after the task's, and its programs such as `pytest` see both."""
    (prefix / LIBRARIES).mkdir(parents=True, exist_ok=True)
    sharing = f"import site; site.addsitedir('{TOOLCHAIN}/{LIBRARIES}')\n"
    (prefix / LIBRARIES / "zz-toolchain.pth").write_text(sharing)
    for program in (folder_of("sandbox") / "bin").iterdir():
        if program.is_file() and not os.path.lexists(prefix / "bin" / program.name):
            with program.open("rb") as content:
                if content.readline(200).startswith(f"#!{TOOLCHAIN}/bin/python".encode()):
                    first = f"#!{ENVIRONMENT_PREFIX}/bin/python\n".encode()
                    write_program(prefix / "bin" / program.name, first + content.read())
