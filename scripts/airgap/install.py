"""Check this DAREBench set, then install it with no network. With no arguments it only checks."""

import sys

if sys.version_info < (3, 11):  # noqa: UP036 (this runs before anything has checked)
    sys.exit("DAREBench needs Python 3.11 or newer.")
# Python looks beside a script first, so an added hashlib.py would run before the check had refused it.
if __name__ == "__main__" and not sys.flags.safe_path:
    del sys.path[0]

import argparse
import fcntl
import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import tarfile
import venv
from pathlib import Path

SUMS = "SHA256SUMS"
CONTENTS = "contents.json"
ENVIRONMENTS = "environments"
_OURS = ".darebench-airgap"
_WHERE = (
    "import sys; from darebench_controller.sandbox.cache.toolchain import folder_of; "
    "print(folder_of(sys.argv[1]))"
)
_CACHE = "from darebench_core.files.homes import cache_home; print(cache_home())"


class Refusal(Exception):
    """The cause, and on the next line the remedy."""


def digest_of(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def files_in(folder: Path) -> dict[str, Path]:
    """Everything but real folders, so that a link or a pipe cannot hide."""
    paths = (Path(parent, name) for parent, folders, files in os.walk(folder) for name in folders + files)
    return {str(path.relative_to(folder)): path for path in paths if path.is_symlink() or not path.is_dir()}


def check(folder: Path, expected: str | None) -> None:
    found = files_in(folder)
    again = "Copy the set again. Keep files of your own outside it."
    if not _is_plain(folder / SUMS):
        raise Refusal(f"{folder} has no {SUMS}, so it is not a whole set.\n{again}")
    digest = digest_of(found.pop(SUMS))
    if expected is not None and expected.strip().lower() != digest:
        raise Refusal(f"This set's digest is {digest}, and not the one given to --expect.\n{again}")
    lines = (folder / SUMS).read_text(errors="replace").splitlines()
    listed = {name: value for value, _, name in (line.partition("  ") for line in lines)}
    faults = [("missing", name) for name in listed if name not in found]
    for name, path in sorted(found.items()):
        if name not in listed:
            faults.append(("added", name))
        elif not _is_plain(path) or digest_of(path) != listed[name]:
            faults.append(("changed", name))
    if faults:
        listing = "".join(f"  {fault}: {name!r}\n" for fault, name in faults)
        raise Refusal(f"The set differs from {SUMS}, so nothing was installed.\n{listing}{again}")
    print(f"All {len(listed)} files match. The set's digest is {digest}")


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def check_fit(contents: dict, folder: Path, target: Path) -> None:
    """All that can be known before anything is written."""
    here = "{}.{}".format(*sys.version_info)
    if (platform.system(), platform.machine()) != ("Linux", contents["machine"]):
        raise Refusal(
            f"The set is for Linux on {contents['machine']}.\nGather one on a machine of this kind."
        )
    if here not in contents["pythons"]:
        raise Refusal(
            f"The set has wheels for Python {', '.join(contents['pythons'])}, and this is {here}.\n"
            f"Run this with one of those, or gather with AIRGAP_FLAGS='--python {here}'."
        )
    if target.is_relative_to(folder) or folder.is_relative_to(target):
        raise Refusal(f"{target} overlaps the set, which must stay as it is.\nName a folder outside it.")
    if target.exists() and any(target.iterdir()) and not (target / _OURS).exists():
        raise Refusal(f"{target} holds files that this script did not install.\nName a new or empty folder.")


def install_wheels(folder: Path, target: Path) -> None:
    """pip runs from its own wheel, so ensurepip is not needed."""
    print(f"Installing DAREBench in {target}")
    venv.create(target, clear=True, symlinks=True)
    (target / _OURS).touch()
    pip = next((folder / "wheels").glob("pip-*.whl")) / "pip"
    source = ("--no-index", "--find-links", folder / "wheels", "-r", folder / "requirements.txt")
    flags = ("--quiet", "--no-cache-dir", "--no-compile", "--no-deps", "--require-hashes")
    # This machine's pip settings may name an index or a folder of other wheels.
    environ = os.environ | {"PIP_CONFIG_FILE": os.devnull}
    run(target / "bin/python", "-I", pip, "--isolated", "install", *source, *flags, env=environ)


def install_toolchain(archive: Path, folder: Path, marker: str = ".complete") -> None:
    """The folder appears whole or not at all, under the lock that DAREBench itself takes."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (folder / marker).exists():
            print(f"{folder} is already installed")
            return
        print(f"Unpacking {folder}")
        draft = folder.with_name(f"{folder.name}.draft")
        for stale in (draft, folder):
            shutil.rmtree(stale, ignore_errors=True)
        with tarfile.open(archive) as tar:
            # The archive is as trusted as this script, and newer Pythons' filter would drop its modes.
            tar.extraction_filter = lambda member, _: member
            tar.extractall(draft)
        draft.rename(folder)


def install_environments(folder: Path, cache: Path) -> None:
    """The locks come last, so that none names an environment which is not there yet."""
    for name, file in sorted(files_in(folder / ENVIRONMENTS).items()):
        if file.suffix == ".tar":
            install_toolchain(file, (cache / name).with_suffix(""), marker=".")
        else:
            (cache / name).parent.mkdir(parents=True, exist_ok=True)
            Path(shutil.copyfile(file, cache / f"{name}.draft")).rename(cache / name)


def pushed_name(image: str, registry: str) -> str:
    """Only the host is replaced, which is where the chart's `global.imageRegistry` looks."""
    return f"{registry.rstrip('/')}/{without_host(image)}"


def without_host(image: str) -> str:
    return re.sub(r"^(localhost|[^/]*[.:][^/]*)/", "", image)


def load_images(folder: Path, images: list[dict], engine: str, registry: str | None) -> None:
    for image in images:
        run(engine, "load", "--input", folder / image["file"])
        print(f"Loaded {image['name']}")
        if registry:
            name = pushed_name(image["name"], registry)
            run(engine, "tag", image["name"], name)
            run(engine, "push", name)
            print(f"Pushed {name}")


def run(*words: object, **options: object) -> str:
    command = [str(word) for word in words]
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, **options)
    except OSError as error:
        raise Refusal(f"{command[0]} could not be run: {error.strerror}.") from None
    if done.returncode:
        raise Refusal(f"`{' '.join(command)}` ended with status {done.returncode}, for the reason above.")
    return done.stdout.strip()


def parser() -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    result.add_argument("venv", nargs="?", type=Path, metavar="FOLDER", help="install DAREBench there")
    result.add_argument("--expect", metavar="DIGEST", help="the digest that `make airgap` printed")
    result.add_argument("--load-images", action="store_true", help="load the images into the engine")
    result.add_argument("--push-images", metavar="REGISTRY", help="load them, and push them to HOST/PATH")
    result.add_argument("--engine", default="docker", metavar="PROGRAM", help="docker or podman")
    return result


def install(folder: Path, arguments: argparse.Namespace) -> None:
    check(folder, arguments.expect)
    contents = json.loads((folder / CONTENTS).read_text())
    if arguments.venv:
        check_fit(contents, folder, arguments.venv.resolve())
    if arguments.load_images or arguments.push_images:
        if not contents["images"]:
            raise Refusal("This set has no images.\nGather it again, without --no-images.")
        load_images(folder, contents["images"], arguments.engine, arguments.push_images)
    if arguments.venv:
        target = arguments.venv.resolve()
        install_wheels(folder, target)
        for name in contents["toolchains"]:
            place = run(target / "bin/python", "-I", "-c", _WHERE, name)
            install_toolchain(folder / "toolchains" / f"{name}.tar", Path(place))
        install_environments(folder, Path(run(target / "bin/python", "-I", "-c", _CACHE)))
        print(f"Done. Next: {target / 'bin/darebench'} doctor")


def main() -> None:
    try:
        install(Path(__file__).resolve().parent, parser().parse_args())
    except (Refusal, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
