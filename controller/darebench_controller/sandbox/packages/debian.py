"""Debian's packages, fetched by this machine's apt and unpacked into a folder. None of their scripts runs.

apt works in a folder of the cache, as if nothing were installed, so it needs no root and changes nothing.
"""

import asyncio
import hashlib
import os
import re
import shutil
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import unquote

from darebench_controller.sandbox.cache.toolchain import exclusively
from darebench_controller.sandbox.packages.installers import shown
from darebench_core.errors import BadInput
from darebench_core.files.homes import cache_home
from darebench_sandbox.toolchain.install import run_program

_REMEDY = (
    "The browser comes from Debian, through apt-get. Outside Debian, or for a version that Debian has since"
    " replaced, set DAREBENCH_APT_SOURCES to a file of sources that have it."
)
# A headless browser uses none of these, and they would bring a desktop's drivers and Perl.
_PRETENDED = ("x11-utils", "xdg-utils", "libgl1-mesa-dri", "mesa-libgallium", "debconf")
_FILE = re.compile(r"^'\S+' ([^_ ]+)_([^_ ]+)_\w+\.deb \d+ SHA256:(\w{64})$", re.MULTILINE)


async def resolve_debian(wanted: Sequence[str]) -> tuple[str, ...]:
    """`NAME=VERSION SHA256` for each package and all that it needs."""
    async with _apt() as (apt, updated):
        plan = await _run(updated, *apt, "install", "--simulate", "--no-install-recommends", *wanted)
        names = [f"{name}={version}" for name, version in re.findall(r"(?m)^Inst (\S+) \((\S+)", plan)]
        files = await _run(updated, *apt, "download", "--print-uris", *names)
    lines = sorted(f"{name}={unquote(version)} {digest}" for name, version, digest in _FILE.findall(files))
    if not lines or len(lines) != len(names):
        raise BadInput("Debian's packages came without hashes", field="sets", remedy=_REMEDY)
    return tuple(lines)


async def unpack_debian(locked: Sequence[str], root: Path, scratch: Path) -> None:
    digests = {line.split()[1] for line in locked}
    async with _apt() as (apt, updated):
        await _run(updated, *apt, "download", *(line.split()[0] for line in locked), folder=scratch)
    for file in sorted(scratch.glob("*.deb")):
        if await asyncio.to_thread(_digest, file) not in digests:
            raise BadInput(f"{file.name} is not the file that was locked", field="sets", remedy=_REMEDY)
        await _run("", "dpkg-deb", "--extract", str(file), str(root))
    for unread in ("doc", "man", "locale"):
        await asyncio.to_thread(shutil.rmtree, root / "usr/share" / unread, ignore_errors=True)


@asynccontextmanager
async def _apt() -> AsyncIterator[tuple[tuple[str, ...], str]]:
    """Its command, and what it said if it could not update every source. Few of them are needed."""
    if not shutil.which("apt-get"):
        raise BadInput("`browser` needs apt-get, which this machine lacks", field="sets", remedy=_REMEDY)
    state = cache_home() / "apt-index"
    async with exclusively(state, lambda: None):
        (state / "lists/partial").mkdir(parents=True, exist_ok=True)
        installed = "Package: {}\nStatus: install ok installed\nArchitecture: all\nVersion: 999:0\n\n"
        (state / "status").write_text("".join(map(installed.format, _PRETENDED)))
        # The machine's hooks tidy the machine's own folders.
        hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
        (state / "apt.conf").write_text("".join(f"#clear APT::Update::{hook};\n" for hook in hooks))
        options = {"Dir::State": state, "Dir::State::status": state / "status", "Dir::Cache": state}
        if sources := os.environ.get("DAREBENCH_APT_SOURCES"):
            options |= {
                "Dir::Etc::SourceList": Path(sources).absolute(),
                "Dir::Etc::SourceParts": Path(os.devnull),
            }
        settings = (f"--option={name}={value}" for name, value in options.items())
        apt = ("apt-get", "-qq", f"--config-file={state}/apt.conf", *settings)
        yield apt, (await run_program(state, *apt, "update"))[1]


async def _run(said_before: str, *argv: str, folder: Path | None = None) -> str:
    failed, said = await run_program(folder or cache_home() / "apt-index", *argv)
    if failed:
        reason = shown((said + said_before).splitlines())
        raise BadInput(f"`browser` cannot be installed:\n{reason}", field="sets", remedy=_REMEDY)
    return said


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
