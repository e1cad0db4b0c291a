import json
import subprocess
import sys
from pathlib import Path

import pytest

from darebench._cli.output.matrix import print_matrix
from darebench_controller.service.erasure import erase
from darebench_core.errors import EvidenceError
from darebench_core.evidence.reader import CampaignEvidence, Evidence
from darebench_core.signing.keys import Signer, Trust
from darebench_core.spec.usage import Prices
from darebench_core.spec.workloads import CELLS
from darebench_core.trace.attempt import SandboxInfo
from darebench_reports.analysis.assemble import build_report
from darebench_reports.data.results import load_results
from darebench_reports.published import leaderboard
from darebench_reports.render.report_sheets import report_sheets
from tests.support.evidence import Turn, make_attempt, make_model, make_task
from tests.support.scored import give_verdict, scored_campaign


def report_of(bench, *names, **options):
    return build_report(bench.evidence, names or ("pilot",), **options).as_json()


def priced(name, price, **fields):
    return make_model(name, prices=Prices(input=price, output=price), **fields)


def test_averages_are_weighted_by_task_count_and_a_text_only_model_takes_the_text_tasks(bench):
    kinds = ["text/single-step"] + ["text/multi-step"] * 3 + ["multimodal/multi-step", "unclassified"]
    tasks = [make_task(f"t{n}", workload=kind) for n, kind in enumerate(kinds)]
    scores = [1, 0, 0, 0.5, 1, 1]
    models = [make_model("seeing", vision=True), make_model("blind")]
    scored_campaign(bench, {"seeing": scores, "blind": scores}, tasks=tasks, models=models)

    seeing, blind = report_of(bench)["models"]

    assert {
        group: (round(figure["mean"], 1), figure["n"]) for group, figure in seeing["accuracy"].items()
    } == {
        "text/single-step": (100, 1),
        "text/multi-step": (16.7, 3),
        "multimodal/multi-step": (100, 1),
        "unclassified": (100, 1),
        "text": (37.5, 4),
        "multimodal": (100, 1),
        "overall": (58.3, 6),
    }
    assert blind["accuracy"]["multimodal"] == {"mean": None, "low": None, "high": None, "n": 0}
    assert (blind["accuracy"]["overall"]["mean"], blind["runs"]["not_applicable"]) == (50, 1)
    assert seeing["tokens"]["overall"]["mean"] == 220
    assert seeing["cost_usd"]["overall"]["mean"] == pytest.approx(240e-6)
    assert seeing["cost_per_solved_usd"]["text"] == pytest.approx(4 * 240e-6 / 1.5)


def test_repeats_and_instances_of_a_family_do_not_narrow_the_interval(bench):
    scored_campaign(bench, {"a": [1, 1, 0]}, "once")
    scored_campaign(bench, {"a": [1, 1, 0]}, "repeated", repeats=4)
    instances = [make_task(f"t{n}", family=f"f{n // 4}") for n in range(12)]
    scored_campaign(bench, {"a": [1] * 8 + [0] * 4}, "families", tasks=instances)

    once, repeated, related = (
        m["accuracy"]["overall"] for m in report_of(bench, "once", "repeated", "families")["models"]
    )

    assert repeated == once
    assert related == pytest.approx(once | {"n": 12})


def test_a_run_with_no_score_is_counted_as_missing_and_not_as_zero(bench):
    made = bench.plan("pilot", [make_task(f"t{n}", "llm_judge") for n in range(4)])
    good, lost, unscored, _ = made.runs()
    made.finish(made.finish(good, make_attempt(reason="node_lost")))
    made.finish(lost, make_attempt(reason="endpoint_down"))
    made.finish(unscored, score=None)

    found = report_of(bench)
    (model,) = found["models"]

    assert (model["accuracy"]["overall"]["mean"], model["accuracy"]["overall"]["n"]) == (100, 1)
    assert model["coverage"]["overall"]["runs_missing"] == 3
    assert {"waiting": 1, "infra_error": 1, "unscored": 1, "retried": 1}.items() <= model["runs"].items()
    assert {"runtime": 1, "endpoint": 1, "judge": 1, "model": 0}.items() <= model["profile"][
        "failures"
    ].items()
    assert any("No score for 3 runs" in note for note in found["notes"])


def test_the_matrix_shows_removed_credit_and_says_when_raw_scores_stand_in(bench, capsys):
    models = ["alpha", make_model("oracle", executor="scripted:oracle")]
    tasks = [make_task(f"t{n}", workload=CELLS[n % 3]) for n in range(4)]
    made = bench.plan("pilot", tasks, models, judge=make_model("judge", executor="scripted:lenient"))
    waived = SandboxInfo(backend="kubernetes", memory_limit="enforced", network="unproven")
    runs = [
        made.finish(run, make_attempt().model_copy(update={"sandbox": waived})) for run in made.runs()[:4]
    ]
    give_verdict(bench, runs[0], "removed", ("deadlock_loop",))
    give_verdict(bench, runs[1], "pending", ("rubric_leakage",))
    give_verdict(bench, runs[2])

    print_matrix(load_results([bench.evidence.open("pilot")]))

    printed = capsys.readouterr().out
    assert max(map(len, printed.splitlines())) <= 100
    for words in (
        "50.0* 2/2 0.0 to 100.0 1/1 100.0 1/1 50.0 to 75.0* 4/4 raw 100.0",
        "oracle (scripted baseline)",
        "0 of 4 scored, 4 waiting",
        "Raw scores stand in (*) for 1 run not audited yet",
        "No credit counts yet for 1 run flagged and awaiting a verdict",
        "The judge is scripted",
        "network block was not proven for 4 runs",
    ):
        assert words in " ".join(printed.split())


def test_the_matrix_imports_no_numerical_library():
    code = (
        "import sys, darebench._cli.output.matrix; print({'numpy', 'scipy', 'jinja2'} & sys.modules.keys())"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_a_cached_report_imports_no_analysis(bench):
    scored_campaign(bench, {"a": [1]})
    command = [sys.executable, "-v", "-m", "darebench", "report", "pilot", "--store", bench.store.location]
    first, later = (subprocess.run(command, capture_output=True, text=True, check=True) for _ in range(2))
    assert later.stdout == first.stdout
    assert "'darebench_reports.analysis.report'" in first.stderr
    assert "'darebench_reports.analysis.report'" not in later.stderr


def test_unknown_usage_and_cost_are_left_out_and_never_zero(bench):
    made = bench.plan(
        "pilot", [make_task("a"), make_task("b")], ["alpha", make_model("unpriced", prices=None)]
    )
    for run in made.runs():
        made.finish(run, make_attempt([Turn("x", usage=None)]) if run.task.id == "a" else None)

    found = report_of(bench)
    alpha, unpriced = found["models"]

    assert (alpha["tokens"]["overall"]["mean"], alpha["tokens"]["overall"]["n"]) == (220, 1)
    assert (unpriced["cost_usd"]["overall"]["mean"], unpriced["cost_per_solved_usd"]["overall"]) == (
        None,
        None,
    )
    assert found["frontiers"]["text"] == ["alpha"]
    assert "Cost is unknown without prices: unpriced." in found["notes"]


def test_a_frontier_runs_from_cheapest_to_dearest_over_api_models_only(bench):
    models = [
        priced("dear", 9),
        priced("wasteful", 5),
        priced("cheap", 1),
        priced("own", 0.1, deployment="local"),
    ]
    models.append(make_model("oracle", executor="scripted:oracle"))
    scores = {"dear": [1, 0.5], "wasteful": [0.5, 0], "cheap": [0.5, 0], "own": [1, 1], "oracle": [1, 1]}
    scored_campaign(bench, scores, models=models)

    assert report_of(bench)["frontiers"] == {
        "text": ["cheap", "dear"],
        "multimodal": [],
        "text/multi-step": ["cheap", "dear"],
    }


def test_a_model_gains_nothing_by_missing_the_hard_tasks(bench):
    """Elsewhere, two models were averaged over different tasks and then ranked."""
    scores = {"whole": [1, 1, 1, 0], "partial": [1, 1, 1, None], "broken": [1, None, None, None]}
    scored_campaign(bench, scores, models=[priced("whole", 1), priced("partial", 2), priced("broken", 0.1)])

    found = report_of(bench)

    assert (found["frontiers"]["text"], found["frontier_tasks"]["text"]) == (["whole"], 4)
    assert any("shared tasks only" in note for note in found["notes"])
    assert any("too few" in note and "broken" in note for note in found["notes"])


def test_a_report_names_what_differs_besides_the_model(bench):
    scored_campaign(
        bench, {"a": [1]}, "before", tasks=[make_task(grading="llm_judge")], judge=make_model("j1")
    )
    scored_campaign(bench, {"a": [1]}, "same", tasks=[make_task(grading="llm_judge")], judge=make_model("j1"))
    changed = [make_task(grading="llm_judge", conversations=(("Another prompt.",),))]
    fields = {
        "models": [make_model("a", reasoning="high")],
        "judge": make_model("j2"),
        "timeout_multiplier": 2,
    }
    scored_campaign(bench, {"a": [1]}, "after", tasks=changed, **fields)

    found = report_of(bench, "before", "after")

    assert report_of(bench, "before", "same")["notes"] == found["notes"][:1]  # the audit's depth
    assert [model["name"] for model in found["models"]] == ["before/a", "after/a"]
    assert [note.split()[-1] for note in found["notes"][1:]] == [
        "reasoning.",
        "timeout_multiplier.",
        "(prompt).",
        "(judge).",
    ]


def test_scores_can_be_reported_after_the_content_is_erased(bench):
    scored_campaign(bench, {"a": [1, 0]})
    before = report_of(bench)

    erase(bench.evidence, bench.ledger, "pilot", "tests")

    after = report_of(bench)
    assert after["models"] == before["models"]
    assert "was erased" in after["notes"][0]


def test_a_second_report_opens_no_run_and_a_new_verdict_is_seen(bench, monkeypatch):
    made = bench.plan()
    run = made.finish(made.runs()[0])
    first = report_of(bench)
    with monkeypatch.context() as patched:
        patched.delattr(CampaignEvidence, "checked_runs")
        assert report_of(bench) == first

    give_verdict(bench, run, "removed")

    assert report_of(bench)["models"][0]["accuracy"]["overall"]["mean"] == 0


@pytest.mark.parametrize("damage", ["edit a score", "edit a verdict", "remove a score", "remove a pack"])
def test_the_index_never_hides_altered_evidence(bench, tmp_path, damage):
    """Elsewhere, an accuracy that was edited in the log loaded with no warning."""
    scored_campaign(bench, {"a": [1, 0]})
    report_of(bench)
    action, _, kind = damage.split()
    victim = next((tmp_path / "store").rglob("a/packs/*" if kind == "pack" else f"*.{kind}-001.json"))
    if action == "remove":
        victim.unlink()
    else:
        data = victim.read_bytes()
        victim.write_bytes(data[:100] + (b"A" if data[100:101] != b"A" else b"B") + data[101:])

    with pytest.raises(EvidenceError):
        report_of(bench)


@pytest.mark.parametrize("victim", ["_campaign/packs/*", "m0/packs/*", "m7/runs/*.score-001.json"])
def test_a_kept_report_follows_the_evidence_and_hides_no_edit(bench, cli, victim):
    made = bench.plan(models=[f"m{number}" for number in range(8)])
    runs = [made.finish(run) for run in made.runs()]
    made.seal()
    first = cli("report", "pilot").stdout
    assert cli("report", "pilot").stdout == first
    assert cli.json("report", "pilot") == report_of(bench)

    give_verdict(bench, runs[-1], "removed")
    assert cli.json("report", "pilot")["models"][-1]["accuracy"]["overall"]["mean"] == 0

    file = next(Path(bench.store.location, "pilot").glob(victim))
    file.write_bytes(file.read_bytes()[:-1] + b"?")
    refused = cli("report", "pilot", "--json", status=1)
    assert f"{file.name}: changed" in refused.stderr


def test_the_index_lends_no_trust(bench):
    scored_campaign(bench, {"a": [1]})
    report_of(bench)
    controller_only = Trust([bench.ledger._signer.public, Signer("auditor").public])

    with pytest.raises(EvidenceError, match="untrusted"):
        build_report(Evidence(bench.store, controller_only), ["pilot"])


def test_a_damaged_or_unwritable_index_costs_only_time(bench, tmp_path, monkeypatch):
    scored_campaign(bench, {"a": [1, 0]})
    first = report_of(bench)
    for entry in list((tmp_path / "cache" / "index").iterdir()):
        entry.write_bytes(entry.read_bytes()[:-9])
    assert report_of(bench) == first
    monkeypatch.setenv("DAREBENCH_CACHE", str(entry))
    assert report_of(bench) == first


def test_the_papers_averages_and_frontiers_recompute_from_its_six_cells(cli):
    found = cli.json("report", "--published")

    printed = leaderboard()
    assert len(found["models"]) == len(printed) == 42
    for model, row in zip(found["models"], printed, strict=True):
        for group, column in (
            ("text", "acc_text_avg"),
            ("multimodal", "acc_mm_avg"),
            ("overall", "acc_overall"),
        ):
            expected = pytest.approx(float(row[column]), abs=0.1) if row[column] else None
            assert model["accuracy"][group]["mean"] == expected, (row["model"], group)
    for group, mark, cost in (
        ("text", "pareto_text_42", "usd_text_avg"),
        ("multimodal", "pareto_mm_42", "usd_mm_avg"),
    ):
        marked = sorted((float(row[cost]), row["model"]) for row in printed if row[mark] == "1")
        assert found["frontiers"][group] == [name for _, name in marked]


def test_published_rows_stand_apart_from_ours_with_a_note(bench, cli):
    scored_campaign(bench, {"ours": [1, 0]})

    found = report_of(bench, published=True)
    text = cli("report", "pilot", "--published").stdout

    assert found["frontiers"]["text"] == ["ours"]
    assert [model["published"] for model in found["models"]] == [False] + [True] * 42
    assert any("runtime and judge differ" in note for note in found["notes"])
    assert (
        text.rindex("ours  ")
        < text.index("Published by the paper: another runtime and judge")
        < text.index("GPT-")
    )
    json.dumps(found, allow_nan=False)


def test_a_report_with_no_name_lists_the_campaigns(bench, cli):
    scored_campaign(bench, {"a": [1]})
    assert "the store holds: pilot" in cli("report", status=2).stderr


def sheets_of(bench, *names):
    return {sheet.title: sheet for sheet in report_sheets(build_report(bench.evidence, names or ["pilot"]))}


def test_unclassified_tasks_have_a_table_unless_they_are_all_there_is(bench):
    tasks = [make_task("sorted"), make_task("loose", workload="unclassified")]
    scored_campaign(bench, {"alpha": [1, 0.25]}, tasks=tasks)
    scored_campaign(bench, {"beta": [1]}, "sorted", tasks[:1])
    scored_campaign(bench, {"gamma": [1]}, "loose", tasks[1:])

    (row,) = sheets_of(bench, "pilot", "sorted")["Unclassified"].rows

    assert (row[0], row[1].split()[0], row[3]) == ("alpha", "25.0", "1/1")
    assert "Unclassified" not in sheets_of(bench, "loose")


def test_pass_k_says_how_many_tasks_had_all_their_repeats(bench):
    scored_campaign(bench, {"alpha": [[1, 1], [0, None], [0, None]]}, repeats=2)

    assert sheets_of(bench)["Reliability and integrity"].rows[0][2] == "100.0 (k=2, n=1)"


def test_local_models_are_said_not_to_compete_only_where_they_do_not(bench):
    local = make_model("ours", deployment="local")
    scored_campaign(bench, {"ours": [1], "api": [1]}, models=[local, "api"])
    scored_campaign(bench, {"ours": [1]}, "alone", models=[local])

    assert "do not compete" in sheets_of(bench)["Frontiers"].caption
    assert "do not compete" not in sheets_of(bench, "alone")["Frontiers"].caption


@pytest.mark.parametrize("flag", ["--prices", "--hardware"])
def test_the_papers_figures_cannot_be_priced_again(cli, flag):
    assert f"{flag}: applies to campaigns" in cli("report", "--published", flag, "file", status=2).stderr
