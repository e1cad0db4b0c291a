"""A gate's result in words, as JUnit XML, and as a Markdown summary."""

from collections.abc import Sequence
from xml.etree import ElementTree

from darebench_core.plain_text import visible
from darebench_reports.analysis.comparing.comparison import Comparison
from darebench_reports.analysis.comparing.gate import GateCheck, result_of
from darebench_reports.render.exports.markdown import markdown_text
from darebench_reports.render.sheets import Sheet
from darebench_reports.render.verdict_sheets import comparison_sheet, comparison_summary

HEADLINES = {"pass": "The gate passes", "fail": "The gate fails", "cannot tell": "The gate cannot tell"}
_ELEMENTS = {"fail": "failure", "cannot tell": "error"}


def in_words(check: GateCheck) -> str:
    doubt = f" The data cannot tell: by its 95% interval, {check.doubt}." if check.doubt else ""
    return f"{check.finding}.{doubt}"


def junit_xml(checks: Sequence[GateCheck]) -> bytes:
    counts = {
        f"{tag}s": str(sum(each.result == result for each in checks)) for result, tag in _ELEMENTS.items()
    }
    totals = {"name": "darebench compare", "tests": str(len(checks)), **counts}
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals)
    for check in checks:
        case = ElementTree.SubElement(suite, "testcase", classname=check.candidate, name=_xml(check.name))
        if check.result in _ELEMENTS:
            ElementTree.SubElement(
                case, _ELEMENTS[check.result], type=check.result, message=_xml(in_words(check))
            )
        ElementTree.SubElement(case, "system-out").text = _xml(in_words(check))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _xml(text: str) -> str:
    """A category may hold characters that XML has no way to write."""
    return visible(text).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")


def summary_markdown(comparisons: Sequence[Comparison], checks: Sequence[GateCheck]) -> str:
    rows = [[check.name, check.result, in_words(check)] for check in checks]
    sheets = [Sheet("Checks", "", ("check", "result", "finding"), rows, 3)] if checks else []
    notes = [*map(comparison_summary, comparisons), *(note for each in comparisons for note in each.notes)]
    title = HEADLINES[result_of(checks)] if checks else "Comparison"
    return markdown_text(title, [*sheets, *map(comparison_sheet, comparisons)], dict.fromkeys(notes))
