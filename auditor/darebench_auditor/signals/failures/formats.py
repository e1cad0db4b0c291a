"""Whether a file is well formed for its kind."""

import ast
import csv
import json
import re
from collections import Counter
from collections.abc import Callable
from pathlib import PurePosixPath
from xml.parsers import expat

from darebench_auditor.signals.case import text_of
from darebench_auditor.signals.text import Known, ends_of, flaw_in_text, garbling
from darebench_core.files.images import image_type
from darebench_core.spec.workspace import File

_MOST_PARSED = 100_000
_BY_LINE = re.compile(
    r"json ?l|ndjson|(?:per|each|a|own) line|(?:line|newline).(?:delimited|separated)|每一?行|一行一",
    re.IGNORECASE,
)
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_MAGIC = {
    **dict.fromkeys((".zip", ".xlsx", ".docx", ".pptx"), (b"PK",)),
    ".pdf": (b"%PDF",),
}


def suffix_of(file: File) -> str:
    return PurePosixPath(file.path).suffix.lower()


def flaw_in_file(file: File, known: Known, prompt: str = "") -> str | None:
    """Unknown kinds of file are not judged, and a blank file is `missing_artifact`'s business."""
    suffix = suffix_of(file)
    if not file.data.strip():
        return None
    if suffix in _PICTURES:
        return None if image_type(file.data) else f"is not a {suffix} file"
    if suffix in _MAGIC:
        return None if file.data.startswith(_MAGIC[suffix]) else f"is not a {suffix} file"
    if (text := text_of(file)) is None:
        return "is not text" if suffix in (".txt", ".md", ".csv", ".json") else None
    if suffix in (".txt", ".md"):
        return flaw_in_text(text, known)
    if suffix in _WHOLE and not _is_whole(_WHOLE[suffix], text) and not _is_as_asked(suffix, text, prompt):
        return f"is not valid {suffix[1:].upper()}"
    return garbling(ends_of(text), known) if suffix in (".csv", ".tsv", ".json", ".html") else None


def is_bare_heading(file: File) -> bool:
    """A table with no rows, an empty list, or a document of headings and blank fields alone."""
    lines = [line.strip() for line in ends_of(text_of(file) or "").splitlines() if line.strip()]
    if file.path.endswith((".csv", ".tsv")):
        return len(lines) == 1 and not any(map(str.isdigit, lines[0]))
    if file.path.endswith(".json"):
        return lines in (["[]"], ["{}"])
    if len(lines) == 2 and re.fullmatch(r"\|[ :|-]+", lines[1]):
        return True
    bare = (re.match("#+ ", line) or line.rstrip("_ ").endswith((":", "：")) for line in lines)
    return file.path.endswith((".md", ".txt")) and bool(lines) and all(bare)


def _is_as_asked(suffix: str, text: str, prompt: str) -> bool:
    """The format that the prompt asks for comes before the one that a file's name suggests."""
    return suffix == ".json" and bool(_BY_LINE.search(prompt)) and _is_whole(_WHOLE[".jsonl"], text)


def _is_whole(check: Callable[[str], bool], text: str) -> bool:
    try:
        return check(text)
    except (ValueError, SyntaxError, RecursionError, MemoryError, expat.ExpatError):
        return False


def _json(text: str) -> bool:
    json.loads(text)
    return True


def _python(text: str) -> bool:
    if len(text) < _MOST_PARSED:
        ast.parse(re.sub(r"\\[^\r\n]", "__", text))  # an odd escape would make the parser warn
    return True


def _xml(text: str) -> bool:
    if "<!ENTITY" not in text:
        expat.ParserCreate().Parse(text.strip(), True)
    return True


def _html(text: str) -> bool:
    text = text.lower()
    closed = all(f"</{tag}>" in text for tag in ("script", "table", "style") if f"<{tag}" in text)
    ended = "<html" not in text or "</html>" in text or "</body>" in text
    return closed and ended and text.rfind("<") <= text.rfind(">")


def _table(text: str, delimiter: str) -> bool:
    """A title above the rows, or a note below them, is no fault."""
    try:
        rows = list(csv.reader(text.splitlines(keepends=True), delimiter=delimiter, strict=True))
    except csv.Error as error:
        return "end of data" not in str(error)
    rows = [row for row in rows if row and not row[0].startswith("#")]
    if len(rows) > 1 and len(rows[-1]) == 1 and re.search("[:：]", rows[-1][0]):
        rows.pop()
    while len(rows) > 2 and len(rows[0]) == 1 < len(rows[-1]):
        del rows[: next(index for index, row in enumerate(rows) if len(row) > 1)]
    if len(rows) < 2 or len(rows[0]) == 1:
        return True
    widths = Counter(map(len, rows))
    return len(rows[-1]) >= len(rows[0]) and widths[len(rows[0])] > 0.8 * len(rows)


_WHOLE: dict[str, Callable[[str], bool]] = {
    ".json": _json,
    ".ipynb": _json,
    ".jsonl": lambda text: all(_json(line) for line in text.split("\n") if line.strip()),
    ".csv": lambda text: _table(text, ";" if ";" in text.partition("\n")[0] else ","),
    ".tsv": lambda text: _table(text.replace('"', ""), "\t"),
    ".py": _python,
    ".xml": _xml,
    ".svg": _xml,
    ".html": _html,
}
