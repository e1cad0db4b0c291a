from xml.etree import ElementTree

from darebench_reports.analysis.comparing.comparison import compare
from darebench_reports.analysis.comparing.gate import Gate, result_of
from darebench_reports.analysis.comparing.naming import named_pairs
from darebench_reports.render.exports.gate_files import junit_xml
from tests.support.evidence import make_task
from tests.support.quiz import pupil, pupils, write_quiz
from tests.support.scored import scored_campaign


def test_a_candidate_is_run_only_as_far_as_the_gate_needs(cli, make_endpoint):
    school = make_endpoint(pupil)
    base, worse, better = (
        write_quiz(cli.folder, name, 60, pupils(school.url, skill))
        for name, skill in (("base", 60), ("worse", 0), ("better", 100))
    )
    cli("run", base)
    files = ("--junit", "out/gate.xml", "--summary", "gate.md")

    failed = cli("compare", "base", worse, "--max-regression", 5, *files, status=1).stdout
    to_fail = len(school.requests) - 60
    passed = cli.json("compare", "base", better, "--max-regression", 5)
    to_pass = len(school.requests) - 60 - to_fail

    assert max(to_fail, to_pass) <= 30
    assert f"The gate fails: Decided on {to_fail} of the 60 planned runs" in failed
    assert (passed["result"], passed["comparisons"][0]["decision"]["runs_used"]) == ("pass", to_pass)
    suite = ElementTree.parse(cli.folder / "out/gate.xml").find("testsuite")
    assert suite.find("testcase[@name='regression']/failure") is not None
    assert int(suite.get("failures")) == len(suite.findall("testcase/failure"))
    assert (cli.folder / "gate.md").read_text().startswith("# The gate fails")
    # The sample was drawn for another question, and is too small for this one.
    assert "cannot tell" in cli("compare", "base", "worse", "--max-regression", 60, status=3).stdout
    assert (
        "a baseline needs every run"
        in cli("compare", "worse", better, "--max-regression", 5, status=2).stderr
    )


def test_noise_is_named_and_decides_the_exit_status_only_when_strict(bench, cli, monkeypatch):
    monkeypatch.setenv("DAREBENCH_STORE", bench.store.location)
    scored_campaign(bench, {"a": [1, 0, 1, 1], "b": [0, 1, 1, 1]})

    assert "The data cannot tell" in cli("compare", "a", "b", "--max-regression", 2).stdout
    cli("compare", "a", "b", "--max-regression", 2, "--strict", "--junit", "gate.xml", status=3)
    assert ElementTree.parse(cli.folder / "gate.xml").getroot().get("errors") == "1"


def test_a_strict_gate_goes_by_the_interval(bench):
    scored_campaign(bench, {"a": [1] * 30, "b": [1] * 15 + [0] * 15})
    (found,) = compare(named_pairs(bench.evidence, "a", "b"))

    def result(**limits):
        return result_of(list(Gate(strict=True, **limits).checks(found)))

    assert [result(max_regression=points) for points in (10, 55, 90)] == ["fail", "cannot tell", "pass"]
    assert [result(fail_below=percent) for percent in (90, 55, 10)] == ["fail", "cannot tell", "pass"]


def test_a_category_stays_text_in_junit(bench):
    scored_campaign(bench, {"a": [1], "b": [1]}, tasks=[make_task(category='<b>&"\x01')])
    (found,) = compare(named_pairs(bench.evidence, "a", "b"), "category")

    root = ElementTree.fromstring(junit_xml(list(Gate(max_regression=1).checks(found))))

    assert 'regression in <b>&"\\x01' in [case.get("name") for case in root.iter("testcase")]
