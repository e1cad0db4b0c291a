"""How the toolchain's pip and npm are run on this machine."""

import asyncio
import json
import os
import platform
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from darebench_controller.sandbox.cache.layers import ensure_layer
from darebench_controller.sandbox.packages import guarded_pip
from darebench_core.errors import BadInput
from darebench_sandbox.toolchain.install import run_program

PYTHON_VERSION = "3.12"
GLIBC_MINOR = 34  # of the sandbox's C library, which may be older than this machine's

_SAID_LINES = 25
_PIP_VARIABLES = {
    "PIP_REQUIRE_VIRTUALENV": "0",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_NO_BINARY": ":none:",
}
_PIP_REMEDY = "Check the names and versions, and pip's index settings. Every package needs a wheel."
_NPM_REMEDY = "Check the names and versions, and npm's registry settings."


@dataclass(frozen=True)
class Installers:
    toolchain: Path
    folder: Path  # where they work

    @property
    def python(self) -> str:
        return str(self.toolchain / "bin/python")

    async def pip_install(self, target: Path, *arguments: str) -> None:
        pip = await ensure_layer(Path(f"{self.toolchain}-pip"), self._unpack_pip, lambda _: None)
        systems = [*(f"manylinux_2_{minor}" for minor in range(GLIBC_MINOR, 4, -1)), "manylinux2014"]
        platforms = [f"--platform={system}_{platform.machine()}" for system in systems]
        fixed = ("--only-binary=:all:", "--ignore-installed", "--no-user", "--no-input", "--no-color")
        argv = (self.python, "-I", "-B", guarded_pip.__file__, str(pip), "install", f"--target={target}")
        failed, said = await run_program(
            self.folder, *argv, *fixed, *platforms, *arguments, env=os.environ | _PIP_VARIABLES
        )
        if failed and guarded_pip.REFUSAL in said:
            [*_, name] = "a package", *re.findall(r"(?m)^(?:Collecting|Processing) ([\w./-]+)", said)
            raise BadInput(
                f"needs {name} built from source, and {guarded_pip.REFUSAL}", field="pip", remedy=_PIP_REMEDY
            )
        if failed:
            # pip explains a conflict on its standard output, after pages of progress.
            lines = said[max(said.find("ERROR: "), 0) :].partition("To fix this you could")[0].splitlines()
            reason = shown([line for line in lines if not line.startswith("WARNING: ")])
            raise BadInput(f"cannot be installed:\n{reason}", field="pip", remedy=_PIP_REMEDY)

    async def _unpack_pip(self, folder: Path, _: Path) -> None:
        """The toolchain holds pip only as a wheel, from which each start would compile it again."""
        [wheel] = self.toolchain.glob(f"lib/python{PYTHON_VERSION}/ensurepip/_bundled/pip-*.whl")
        await asyncio.to_thread(shutil.unpack_archive, wheel, folder, "zip")
        await self.compile(folder)

    async def compile(self, folder: Path, *options: str) -> None:
        """A file that does not compile is left to fail if it is ever imported."""
        workers = f"-j{min(len(os.sched_getaffinity(0)), 4)}"
        compile_all = ("-I", "-B", "-m", "compileall", "-qq", workers, "--invalidation-mode=unchecked-hash")
        await run_program(self.folder, self.python, *compile_all, *options, str(folder))

    async def npm(self, manifest: Mapping[str, object], *arguments: str) -> None:
        (self.folder / "package.json").write_text(json.dumps(manifest))
        npm = (str(self.toolchain / "bin/node"), str(self.toolchain / "lib/node_modules/npm/bin/npm-cli.js"))
        # npm would run the build of a dependency from git, whatever it is told about scripts.
        fixed = ("--ignore-scripts", "--git=false", "--include=optional", f"--prefix={self.folder}")
        quiet = ("--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error", "--logs-max=0")
        failed, said = await run_program(self.folder, *npm, *arguments, *fixed, *quiet)
        if failed:
            reason = shown([line.removeprefix("npm error").strip() for line in said.splitlines()])
            raise BadInput(f"cannot be installed:\n{reason}", field="npm", remedy=_NPM_REMEDY)


def shown(lines: list[str]) -> str:
    return "\n".join([line[:400] for line in lines if line.strip()][:_SAID_LINES])
