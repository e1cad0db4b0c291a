import json

from tests.auditor.campaigns import bluff, darebench, run_of, stored, verdict
from tests.support.evidence import Turn, make_attempt


def test_audit_is_incomplete_while_a_run_is_pending_and_prints_a_seal_that_verifies(
    bench, make_endpoint, tmp_path
):
    stored(bench, {"honest": None, "bluff": bluff()})
    store = ("--store", bench.store.location)
    first = darebench("audit", "pilot", *store, "--json")
    assert (first.returncode, json.loads(first.stdout)["states"]["pending"]) == (1, 1)
    meta = make_endpoint([verdict(False)])
    (tmp_path / "meta.yaml").write_text(f"{{name: meta, base_url: '{meta.url}'}}")
    second = darebench("audit", "pilot", *store, "--meta-judge", tmp_path / "meta.yaml", "--sample", 1)
    assert second.returncode == 0
    assert "removed 1 of 1 unflagged" in second.stdout
    assert (
        "The given seal matches."
        in darebench("verify", "pilot", *store, "--seal", second.stdout.split()[-1]).stdout
    )


def test_bad_flags_are_named_before_anything_is_written(bench, tmp_path):
    stored(bench, {"bluff": bluff()})
    (file := tmp_path / "meta.yaml").write_text("{name: meta, executor: 'scripted:skeptic'}")
    for flags, named in ((("--sample", "nan"), "--sample"), (("--meta-judge", file), "scripted:sceptic")):
        done = darebench("audit", "pilot", "--store", bench.store.location, *flags)
        assert (done.returncode, named in done.stderr, "Traceback" in done.stderr) == (2, True, False)
    assert run_of(bench, "bluff").verdicts == ()


def test_replay_plays_every_step_whole_and_as_text(bench):
    long = "start " + "filler " * 500 + "MIDDLE " + "filler " * 500
    turns = [
        Turn(calls=[("read", {"path": "q.txt"}, long)], reasoning="Let me look."),
        Turn("\x1b[2J[bold]42"),
    ]
    stored(bench, {"one": make_attempt(turns)})
    played = darebench("replay", run_of(bench, "one").id[:8], "--store", bench.store.location).stdout
    for part in ("Let me look.", "q.txt", "MIDDLE", "100 tokens in", "0.5 s", r"\x1b[2J[bold]42"):
        assert part in played


def test_one_step_is_counted_in_the_singular(bench):
    stored(bench, {"one": make_attempt([Turn("42")]), "two": make_attempt([Turn("Hm."), Turn("42")])})
    for task, used in (("one", "Used: 1 step,"), ("two", "Used: 2 steps,")):
        assert used in darebench("show", run_of(bench, task).id, "--store", bench.store.location).stdout
