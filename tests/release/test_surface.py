"""The first promise: what a release offers works in every later one. See docs/compatibility.md."""

from typing import Literal

import pytest
import typer
from pydantic import Field, create_model

import darebench
from darebench._cli.main import build_app
from tests.release.record_surface import (
    HOW_TO_RECORD,
    PROMISE,
    compared,
    offered_surface,
    record,
    recorded_surface,
)
from tests.release.surface_declared import command_lines, python_lines
from tests.release.surface_rules import changes
from tests.release.surface_shapes import has_all_of, model_lines, shape, shape_lines


def test_the_surface_is_as_recorded():
    broken, new = compared(recorded_surface(), offered_surface())
    if broken:
        pytest.fail("\n".join([*broken, PROMISE]), pytrace=False)
    if new:
        added = (f"{name}.txt: {line}" for name, lines in new.items() for line in lines)
        pytest.fail("\n".join([*added, HOW_TO_RECORD]), pytrace=False)


def broken_commands(root):
    recorded = {line for line in recorded_surface()["commands"] if line.startswith("darebench")}
    return changes(recorded, command_lines(root)).broken


def test_a_removed_flag_and_a_newly_required_one_are_caught():
    root = typer.main.get_command(build_app())
    show = root.commands["show"]
    show.params = [each for each in show.params if "--full" not in each.opts]
    next(each for each in show.params if "--store" in each.opts).required = True
    assert broken_commands(root) == [
        "- darebench show --full: is a switch",
        "+ darebench show: requires --store",
    ]


def test_a_removed_argument_is_caught(monkeypatch):
    monkeypatch.setattr(darebench, "runs", lambda name, *, store=None, server=None: [])
    broken = changes(recorded_surface()["python"], python_lines()).broken
    assert "- darebench.runs(trust): is a keyword" in broken


def test_a_field_that_is_dropped_or_changes_its_type_is_caught():
    was = shape_lines("runs", shape([{"steps": 3, "cost": 0.5, "reason": None, "audit": None}]))
    now = shape_lines("runs", shape([{"steps": "3", "reason": "deadline", "more": 1}]))
    assert changes(was, now).broken == [
        "- runs [].audit",
        "- runs [].cost: gives number",
        "- runs [].steps: gives number",
    ]


def test_one_output_is_like_another_only_while_it_has_all_its_fields():
    row = {"reason": "deadline", "usage": {"input": 1}, "flags": ["a"]}
    assert has_all_of(shape({"reason": None, "usage": None, "flags": [], "more": 1}), shape(row))
    for changed in ({"usage": {}}, {"reason": 1}, {"flags": [1]}):
        assert not has_all_of(shape(row | changed), shape(row))


def keys(**changed):
    fields = {
        "name": (str, ...),
        "api": (Literal["a", "b"], "a"),
        "repeats": (int, Field(1, le=10)),
    } | changed
    return set(model_lines("file", create_model("File", **{k: v for k, v in fields.items() if v})))


@pytest.mark.parametrize(
    ("changed", "broken"),
    [
        ({"name": None}, "- file.name: takes string"),
        ({"api": (Literal["a"], "a")}, '- file.api: takes "b"'),
        ({"api": (Literal["a", "b"], "b")}, '- file.api: defaults to "a"'),
        ({"owner": (str, ...)}, "+ file: requires owner"),
        ({"repeats": (int, Field(1, le=9))}, "+ file.repeats: requires value <= 9"),
        ({"repeats": (int, Field(1, lt=10))}, "+ file.repeats: requires value < 10"),
        ({"name": (str, Field(pattern="^a"))}, "+ file.name: requires the pattern ^a"),
    ],
)
def test_a_narrowed_key_is_caught(changed, broken):
    assert changes(keys(), keys(**changed)).broken == [broken]


@pytest.mark.parametrize(
    "changed",
    [
        {"name": (str, "pilot")},
        {"api": (str, "a")},
        {"repeats": (float, Field(1, le=20))},
        {"owner": (create_model("Owner", name=(str, ...)) | None, None)},
    ],
)
def test_a_widened_key_is_recorded_and_then_cannot_be_taken_back(tmp_path, changed):
    record({"files": keys()}, tmp_path)
    assert compared(recorded_surface(tmp_path), {"files": keys(**changed)})[1]

    record({"files": keys(**changed)}, tmp_path)

    recorded = recorded_surface(tmp_path)
    assert recorded["files"] > keys()
    assert compared(recorded, {"files": keys(**changed)}) == ([], {})
    assert compared(recorded, {"files": keys()})[0]


def test_recording_takes_nothing_back_unless_it_is_forced(tmp_path):
    record({"files": keys()}, tmp_path)
    with pytest.raises(SystemExit, match=r"(?s)- file\.name: takes string.*works in every later one"):
        record({"files": keys(name=None)}, tmp_path)
    assert recorded_surface(tmp_path) == {"files": keys()}
    record({"files": keys(name=None)}, tmp_path, force=True)
    assert recorded_surface(tmp_path) == {"files": keys(name=None)}
