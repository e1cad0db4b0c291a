"""The library that computes a workbook's formulas for a grader, in whichever environment.

It is a dependency of DAREBench whose wheel fits every Python, so its layer is a copy and needs no network.
"""

import asyncio
import shutil
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from darebench_controller.sandbox.cache.layers import ensure_layer, layer_folder
from darebench_controller.sandbox.protocol import Command, Sandbox
from darebench_core.values import sha256
from darebench_sandbox.layout import PACKAGE, PYTHON

_MOUNT = "/opt/formulas"
_NAME = "formualizer"
_SECONDS = 60


@cache
def _installed() -> tuple[Path, str]:
    found = distribution(_NAME)
    return Path(str(found.locate_file(_NAME))), found.version


async def engine_layer() -> dict[str, Path]:
    source, version = _installed()

    async def copy(draft: Path, _: Path) -> None:
        await asyncio.to_thread(shutil.copytree, source, draft / _NAME)

    folder = layer_folder(sha256(f"{_NAME} {version}".encode()))
    return {_MOUNT: await ensure_layer(folder, copy, lambda _: None, f"layer: {_NAME} {version}")}


async def compute_formulas(sandbox: Sandbox, workbooks: tuple[str, ...], now: str | None) -> str:
    """In a sandbox that holds the engine's layer. It returns what could not be computed, as sentences."""
    argv = (PYTHON, "-I", f"{PACKAGE}/formulas.py", f"--engine={_MOUNT}", "--", *workbooks)
    command = Command(argv, {"DAREBENCH_NOW": now} if now else {})
    try:
        async with asyncio.timeout(_SECONDS):
            ended = await sandbox.run(command)
    except TimeoutError:
        return f"The workbooks' formulas were not computed within {_SECONDS} s."
    said = " ".join(ended.stdout.split())[:1000]
    return said or ("The workbooks' formulas could not be computed." if ended.code else "")
