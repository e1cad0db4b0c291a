"""Add what the code now offers to tests/release/surface/, where it stays for good.

python -m tests.release.record_surface
"""

import argparse
import tempfile
from pathlib import Path

from tests.release import surface_declared as declared
from tests.release import surface_observed as observed
from tests.release.installation import program, releases, upgraded
from tests.release.surface_rules import changes

SURFACE = Path(__file__).parent / "surface"
PROMISE = (
    "What a release offers works in every later one, and this would break that promise. "
    "A line with - is gone, and one with + is newly demanded. Keep the old beside the new: "
    "see docs/compatibility.md."
)
HOW_TO_RECORD = (
    "These are new, and once released they must work for ever. If they are meant, run:\n"
    "    .venv/bin/python -m tests.release.record_surface"
)


def offered_surface():
    """The lines of each file, as the code stands."""
    with (
        tempfile.TemporaryDirectory() as folder,
        upgraded(releases()[-1], Path(folder)) as here,
        here.service() as service,
    ):
        service.until_ended("nightly")
        return {
            "python": {*declared.python_lines()},
            "commands": {*declared.command_lines(program()), *declared.variable_lines()},
            "files": {*declared.file_lines(), *declared.name_lines()},
            "kubernetes": {
                *declared.chart_lines(),
                *declared.resource_lines(),
                *observed.status_lines(service),
            },
            "http": {*observed.route_lines(service), *observed.metric_lines(service)},
            "output": {*observed.output_lines(here, service)},
        }


def recorded_surface(folder=SURFACE):
    return {file.stem: set(file.read_text("utf-8").splitlines()) for file in folder.glob("*.txt")}


def compared(recorded, offered):
    """All that is broken and all that is new, each line under its file's name."""
    found = {
        name: changes(recorded.get(name, ()), offered.get(name, ())) for name in sorted(recorded | offered)
    }
    broken = [f"{name}.txt: {line}" for name, each in found.items() for line in each.broken]
    return broken, {name: each.new for name, each in found.items() if each.new}


def record(offered, folder=SURFACE, *, force=False):
    """Says what it did. Unless forced it only adds lines, and adds none while any is broken."""
    recorded = recorded_surface(folder)
    broken, new = compared(recorded, offered)
    if broken and not force:
        raise SystemExit("\n".join([*broken, PROMISE]))
    kept = offered if force else {name: recorded.get(name, set()) | set(new[name]) for name in new}
    for name, lines in kept.items():
        (folder / f"{name}.txt").write_text("".join(f"{line}\n" for line in sorted(lines)), "utf-8")
    return "\n".join([*broken, f"Lines added: {sum(map(len, new.values()))}. Breaks forced: {len(broken)}."])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--force", action="store_true", help="also take back lines, if no release has them")
    force = parser.parse_args().force
    print(record(offered_surface(), force=force))


if __name__ == "__main__":
    main()
