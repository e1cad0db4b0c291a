"""Where one model ran under several agents, the report says whether the model or the agent mattered."""

import json
from dataclasses import replace

import pytest

from darebench_core.spec.trial import Blinds
from darebench_reports.analysis.agents import agent_table
from darebench_reports.analysis.assemble import build_report
from darebench_reports.analysis.comparing.comparison import compare
from darebench_reports.importing.discovery import find_runs
from darebench_reports.importing.intake import import_results
from darebench_reports.render.agent_sheets import agent_sheets
from darebench_reports.render.pages.standalone import standalone_page
from tests.reports.test_import_traces import ASKED, trajectory, write
from tests.support.evidence import make_model
from tests.support.scored import results_of, scored_campaign

BOT = {"name": "bot", "command": ["bot"]}
TITLES = ("Model by agent", "Changing the agent or the model", "Recommended pair")


def passes(number, of=20):
    return [1] * number + [0] * (of - number)


def table_of(bench, scores, *models):
    scored_campaign(bench, scores, models=models)
    return agent_table(results_of(bench))


def under_both(name, **fields):
    return [
        make_model(f"{name}.{agent}", **{"model": name, "executor": executor} | fields)
        for agent, executor in (("openclaw", "openclaw"), ("bot", BOT))
    ]


def test_every_form_of_the_report_tells_the_agent_from_the_model(bench, cli, tmp_path):
    scores = {"a.openclaw": passes(3), "a.bot": passes(19), "b.openclaw": passes(4), "b.bot": passes(18)}
    table_of(bench, scores, *under_both("a"), *under_both("b"))
    cli("export", "pilot", "--format", "markdown", "--out", str(tmp_path / "report.md"))

    page = standalone_page(build_report(bench.evidence, ["pilot"]))
    for shown in (cli("report", "pilot").stdout, (tmp_path / "report.md").read_text(), page):
        assert all(text in shown for text in (*TITLES, "+80.0", "leads, but not clearly"))
    found = json.loads(cli("report", "pilot", "--json").stdout)["agents"]
    assert [
        (each["change"], each["keeping"], each["b"], round(each["difference"]["mean"]), each["verdict"])
        for each in found["effects"]
    ] == [
        ("agent", "a", "bot", 80, "better"),
        ("agent", "b", "bot", 70, "better"),
        ("model", "openclaw", "b", 5, "cannot tell"),
        ("model", "bot", "b", -5, "cannot tell"),
    ]
    best = found["recommended"]
    assert (best["model"], best["agent"], best["lead"]["verdict"]) == ("a", "bot", "cannot tell")


def test_separate_entries_are_paired_as_compare_pairs_them(bench):
    models = make_model("old", model="m"), make_model("new", model="m", executor=BOT, reasoning="high")
    table = table_of(bench, {"old": passes(2), "new": [None, *passes(19, of=19)]}, *models)

    [effect] = table.effects
    assert effect.difference == compare([tuple(results_of(bench))])[0].groups["overall"].difference
    assert (effect.keeping, effect.difference.n, effect.also_differs) == ("m", 19, ["reasoning"])
    assert agent_sheets(table)[-1].rows == [["m", "bot", "recommended"]]


def test_an_agent_gains_no_verdict_from_the_runs_that_it_lost(bench):
    scores = {"a.openclaw": [0] * 12 + [1] * 14, "a.bot": [1] * 12 + [None] * 14}
    [effect] = table_of(bench, scores, *under_both("a")).effects
    assert (effect.difference.mean, effect.verdict, effect.reversible) == (100, "cannot tell", True)


def test_variants_of_a_model_keep_rows_of_their_own(bench):
    models = *under_both("low", model="m"), *under_both("high", model="m", reasoning="high")
    table = table_of(bench, {model.name: [0] for model in models}, *models)

    assert [f"{each.model}.{each.agent}" for each in table.pairings] == [each.name for each in models]
    assert agent_sheets(table)[-1].caption == "No pair qualifies."
    assert table.as_json()["recommended"] is None


@pytest.mark.parametrize(
    "other", [{"model": "m"}, {"model": "n", "executor": BOT}, {"model": "m", "executor": "scripted:null"}]
)
def test_a_report_with_one_agent_for_each_model_has_no_such_part(bench, other):
    assert table_of(bench, {"a": [1], "b": [0]}, make_model("a", model="m"), make_model("b", **other)) is None
    assert "agents" not in build_report(bench.evidence, ["pilot"]).as_json()


def test_the_aliases_of_two_blind_trials_are_not_taken_for_one_model(bench):
    for name, executor in (("one", "openclaw"), ("two", BOT)):
        models = [make_model("vendor-1", model="vendor-1", executor=executor)]
        scored_campaign(bench, {"vendor-1": [1]}, name, models=models)
    plain = results_of(bench, "one", "two")
    blinds = {"blinds": Blinds(vendors={}, tasks={})}

    assert agent_table(plain)
    assert not agent_table([replace(m, settings=m.settings.model_copy(update=blinds)) for m in plain])


@pytest.mark.parametrize(("agents", "shown"), [(["codex", "terminus"], True), (["codex"], False)])
def test_imported_agents_get_columns_only_where_their_names_are_known(bench, tmp_path, agents, shown):
    for agent in agents:
        run = trajectory(ASKED, agent={"name": agent, "model_name": "maker/m1"}, session_id=agent)
        write(tmp_path / "in" / agent / "t.json", run)
    import_results(bench.ledger, "theirs", find_runs([tmp_path / "in"])[0], (), "tests")
    scored_campaign(bench, {"ours": [1]}, models=[make_model("ours", model="maker/m1", executor=BOT)])

    table = agent_table(results_of(bench, "theirs", "pilot"))

    assert (table.agents if table else []) == ([*agents, "bot"] if shown else [])
    assert bool(agent_sheets(table)) == shown
