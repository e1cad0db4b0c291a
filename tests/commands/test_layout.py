"""What the commands look like on a terminal of ordinary width."""

import re
import sys

import pytest
import typer.main
from typer.testing import CliRunner

from darebench._cli.commands.results import runs
from darebench._cli.flags.place import Place
from darebench._cli.main import build_app
from darebench._cli.terminal import print_table
from tests.support.evidence import make_attempt, make_task

HEADER = ("id", "score", "why")
ROWS = [("长江", "1", "it ran out of time"), ("a-long-id", "0.25", "")]


@pytest.fixture
def on_terminal(monkeypatch, capsys):
    def lines(columns, command):
        monkeypatch.setenv("COLUMNS", str(columns))
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        command()
        return re.sub(r"\x1b\[[0-9;]*m", "", capsys.readouterr().out).splitlines()

    return lines


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (36, ["id         score  why", "长江           1  it ran out of time", "a-long-id   0.25"]),
        (35, ["id         score", "长江           1", "  why: it ran out of time", "a-long-id   0.25"]),
        (5, ["id", "长江", "  score: 1; why: it ran out of time", "a-long-id", "  score: 0.25"]),
    ],
)
def test_columns_that_do_not_fit_go_under_their_row(on_terminal, columns, expected):
    assert on_terminal(columns, lambda: print_table(HEADER, ROWS, right=["score"])) == expected


def test_a_piped_table_has_one_line_for_each_row(capsys):
    print_table(("id", "why"), [("a", "x" * 500), ("b", "two\nlines")])
    assert capsys.readouterr().out.splitlines() == ["id  why", "a   " + "x" * 500, "b   two lines"]


def test_a_runs_id_and_scores_stay_on_one_line_of_80_columns(bench, on_terminal):
    made = bench.plan(tasks=[make_task("task_smoke_capital")], models=["granite-4.0-350m"])
    run = made.finish(made.runs()[0], make_attempt(reason="deadline"), score=0.5)
    lines = on_terminal(80, lambda: runs(Place(bench.store.location), "pilot"))
    assert lines[1].split()[:5] == [run.id[:10], "granite-4.0-350m", run.task.id, "timeout", "0.50"]
    assert len(lines[1]) <= 80
    assert lines[2].endswith("notes: deadline")


def groups(command, path=()):
    if hasattr(command, "commands"):
        yield path
        for name, inner in command.commands.items():
            yield from groups(inner, (*path, name))


@pytest.mark.parametrize("path", list(groups(typer.main.get_command(build_app()))), ids=" ".join)
def test_help_cuts_no_summary_short(path):
    printed = CliRunner().invoke(build_app(), [*path, "--help"], terminal_width=78).stdout
    assert [line for line in printed.partition("Commands:")[2].splitlines() if line.endswith("...")] == []
    assert "Commands:" in printed


def help_texts(command, path="darebench"):
    yield path, command.help
    yield from ((f"{path} {each.opts[0]}", each.help) for each in command.params)
    for name, inner in getattr(command, "commands", {}).items():
        yield from help_texts(inner, f"{path} {name}")


def test_every_command_and_flag_has_a_sentence_of_help():
    texts = help_texts(typer.main.get_command(build_app()))
    assert [where for where, text in texts if not re.fullmatch(r"[A-Z].* .*\.", text or "", re.DOTALL)] == []
