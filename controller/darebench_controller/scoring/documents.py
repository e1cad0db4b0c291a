"""The text of an agent's office files and PDFs. They are untrusted, so only a sandbox parses them."""

from collections.abc import Sequence

from darebench_controller.sandbox.protocol import SandboxLost
from darebench_core.grading.code_jobs import Grade, GradeJob
from darebench_core.spec.workspace import File, Workspace

MOST_DOCUMENTS = 40

_MAIN_PARTS = {"docx": b"word/document", "xlsx": b"xl/workbook.xml", "pptx": b"ppt/presentation.xml"}
_READER = """
import darebench_sandbox.documents
def grade(transcript, folder):
    return {"read": True, "texts": darebench_sandbox.documents.read_all(folder)}
"""


async def document_texts(files: Sequence[File], grade: Grade, now: str | None = None) -> dict[str, str]:
    """By path. With no such file, no sandbox is started. Raises SandboxLost."""
    found = [(file, kind) for file in files if (kind := _kind(file.data))]
    if not found:
        return {}
    staged = tuple(
        File(path=f"{number:03}.{kind}", data=file.data)
        for number, (file, kind) in enumerate(found[:MOST_DOCUMENTS])
    )
    workbooks = tuple(file.path for file in staged if file.path.endswith(".xlsx"))
    workspace = Workspace(files=staged)
    job = GradeJob(grader=_READER, transcript=(), workspace=workspace, asked="", workbooks=workbooks, now=now)
    graded = await grade(job)
    if not graded.loaded:
        raise SandboxLost("sandbox_failed", f"Documents cannot be read there: {graded.error}")
    texts = graded.checks.get("texts") or [f"[it cannot be read: {graded.error}]"] * len(staged)
    texts += ["[its text is left out for length]"] * (len(found) - len(texts))
    return {file.path: text for (file, _), text in zip(found, texts, strict=True)}


def _kind(data: bytes) -> str | None:
    """By content, since a name may be wrong. A zip file holds the names of its parts as plain bytes."""
    if data[:1024].lstrip().startswith(b"%PDF-"):
        return "pdf"
    if not data.startswith(b"PK\3\4"):
        return None
    # The directory is at the end, after any document that is embedded in this one.
    at, kind = max((data.rfind(part), kind) for kind, part in _MAIN_PARTS.items())
    return kind if at >= 0 else None
