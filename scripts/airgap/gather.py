"""Gather into one folder all that a machine with no network needs. `make airgap OUT=DIR` runs this."""

import argparse
import asyncio
import json
import platform
import re
import shutil
import sys
import tarfile
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path, PurePath

import yaml

from darebench_controller.sandbox.cache.toolchain import ensure_installed
from darebench_controller.sandbox.images import chosen_images, image_name
from darebench_core.errors import DareError
from scripts.airgap import install
from scripts.airgap.environments import built_environments
from scripts.airgap.install import (
    CONTENTS,
    ENVIRONMENTS,
    SUMS,
    Refusal,
    digest_of,
    files_in,
    run,
    without_host,
)
from scripts.airgap.materials import bill_of_materials
from scripts.airgap.wheels import gather_wheels

CHECKOUT = Path(__file__).resolve().parents[2]
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
TOOLCHAINS = ("sandbox", "bubblewrap")
_AS_THEY_ARE = ("LICENSE", "README.md", "compose.yaml", "docs", "examples")
# Installers' own notes hold the mirror's address, perhaps with a password, and nothing reads them.
_LEFT_OUT = ("conda-meta", ".package-lock.json")


def find_images(names: Sequence[str], engine: str) -> list[dict[str, str]]:
    """It comes first, so that a missing image is known before the long part."""
    images = {}
    for name in dict.fromkeys(names):
        short = without_host(name)
        if "@" in name or ":" not in short:
            raise Refusal(f"{name} must be NAME:TAG, since a saved image loses its digest.\nTag it first.")
        if short in images:
            raise Refusal(f"Two images would be pushed as {short}.\nGive {name} another tag.")
        try:
            found = run(engine, "image", "inspect", "--format", "{{.Id}}", name)
        except Refusal as error:
            remedy = "Run `make images`, and pull any others. With no engine, add AIRGAP_FLAGS=--no-images."
            raise Refusal(f"{name} was not found. {error}\n{remedy}") from None
        images[short] = {"name": name, "id": found, "file": f"images/{re.sub('[/:]', '+', short)}.tar"}
    return list(images.values())


def save_images(images: Sequence[dict[str, str]], engine: str, out: Path) -> None:
    for image in images:
        print(f"Saving {image['name']}", flush=True)
        file = out / image["file"]
        file.parent.mkdir(exist_ok=True)
        run(engine, "save", "--output", file, image["name"])
        file.chmod(0o644)


def package_chart(out: Path) -> Path:
    """What `helm package` makes, without needing Helm."""
    chart = CHECKOUT / "helm" / "darebench"
    file = out / "{name}-{version}.tgz".format_map(yaml.safe_load((chart / "Chart.yaml").read_text()))
    with tarfile.open(file, "w:gz") as tar:
        for name, path in sorted(files_in(chart).items()):
            if "__pycache__" not in path.parts:
                tar.add(path, f"{chart.name}/{name}", filter=_ownerless)
    return file


def pack_toolchain(folder: Path, file: Path) -> None:
    file.parent.mkdir(exist_ok=True)
    with tarfile.open(file, "w", format=tarfile.GNU_FORMAT) as tar:
        tar.add(folder, ".", filter=_ownerless)


def pack_environments(paths: Sequence[Path], out: Path) -> None:
    """Each under its path in the cache."""
    for path in paths:
        place = out / ENVIRONMENTS / path.parent.name / path.name
        place.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir():
            pack_toolchain(path, place.with_suffix(".tar"))
        else:
            shutil.copyfile(path, place)


def _ownerless(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return None if PurePath(member.name).name in _LEFT_OUT else member


def close_set(out: Path, contents: dict[str, object]) -> str:
    """The checksums come last, so an interrupted gathering never passes for a set."""
    shutil.copyfile(install.__file__, out / "install.py")
    (out / CONTENTS).write_text(json.dumps(contents, indent=2) + "\n")
    lines = [f"{digest_of(path)}  {name}\n" for name, path in sorted(files_in(out).items())]
    (out / SUMS).write_text("".join(lines))
    return digest_of(out / SUMS)


def gather(
    out: Path, pythons: Sequence[str], names: Sequence[str], engine: str, campaigns: Sequence[Path] = ()
) -> str:
    if out.exists() and any(out.iterdir()):
        raise Refusal(f"{out} is not empty.\nName a new folder, or remove that one.")
    if any(out.is_relative_to(CHECKOUT / name) for name in (*_AS_THEY_ARE, "helm")):
        raise Refusal(f"{out} is in a folder that the set holds.\nName one outside the checkout.")
    images = find_images(names, engine)
    environments = built_environments(campaigns)
    out.mkdir(parents=True, exist_ok=True)
    pack_environments(environments, out)
    gather_wheels(CHECKOUT, out, pythons)
    for name in TOOLCHAINS:
        print(f"Packing {name}", flush=True)
        pack_toolchain(asyncio.run(ensure_installed(name, print)), out / "toolchains" / f"{name}.tar")
    save_images(images, engine, out)
    package_chart(out)
    for name in _AS_THEY_ARE:
        (shutil.copytree if (CHECKOUT / name).is_dir() else shutil.copyfile)(CHECKOUT / name, out / name)
    locks = (*TOOLCHAINS, "minio") if image_name("darebench-minio") in names else TOOLCHAINS
    bill = bill_of_materials(version("darebench"), (out / "wheels").iterdir(), locks, images)
    (out / "sbom.cdx.json").write_text(json.dumps(bill, indent=1) + "\n")
    return close_set(
        out,
        {
            "version": version("darebench"),
            "machine": platform.machine(),
            "pythons": pythons,
            "toolchains": TOOLCHAINS,
            "images": images,
        },
    )


def _python(text: str) -> str:
    if not re.fullmatch(r"3\.(1[1-9]|[2-9]\d)", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a version such as 3.12, from 3.11 on")
    return text


def parser() -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    result.add_argument("out", type=Path, metavar="DIR", help="a new or empty folder")
    result.add_argument("--python", type=_python, action="append", help=f"default: {', '.join(PYTHONS)}")
    result.add_argument("--no-images", action="store_true", help="leave DAREBench's images out")
    result.add_argument("--image", action="append", default=[], metavar="NAME:TAG", help="add another image")
    result.add_argument(
        "--campaign",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="add its built environments",
    )
    result.add_argument("--engine", default="docker", metavar="PROGRAM", help="docker or podman")
    return result


def main() -> None:
    arguments = parser().parse_args()
    ours = [] if arguments.no_images else [image_name(image) for image in chosen_images((), print)]
    out = arguments.out.expanduser().resolve()
    try:
        images = [*ours, *arguments.image]
        digest = gather(out, arguments.python or PYTHONS, images, arguments.engine, arguments.campaign)
    except (Refusal, DareError, OSError) as error:
        sys.exit(f"error: {error}")
    size = sum(path.stat().st_size for path in files_in(out).values())
    print(f"{out} holds {size / 1e9:.1f} GB. Carry it over, and its digest by another route. There, run:")
    print(f"  python3 {out.name}/install.py ~/darebench --expect {digest}")


if __name__ == "__main__":
    main()
