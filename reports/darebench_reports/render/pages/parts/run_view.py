"""One run as its page shows it: the trace, what it left, and why it scored as it did."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from darebench_core.evidence.contents import Findings
from darebench_core.evidence.derived.names import model_names
from darebench_core.evidence.derived.shown import ShownRun, shown_run
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.evidence.runs import Run, row_of
from darebench_core.files.text import as_text
from darebench_core.signing.problems import Erased, Withheld
from darebench_core.spec.workspace import File
from darebench_core.task_file.commands import command_of
from darebench_core.trace.exchanges import ModelExchange, Prompted, content_text
from darebench_core.trace.steps import Call, Step, build_trace
from darebench_core.trace.toolbox import effects_by_step
from darebench_reports.data.media import picture_at, picture_in
from darebench_reports.render.pages.parts.citations import Remark, audit_remarks, judge_remarks, rule_remarks
from darebench_reports.render.pages.parts.expected import AnswerField, answer_fields, plain

EXCERPT = 4000  # characters of a result or a file; the rest is a link away
_PREVIEWS = 30
_LISTED = 500


@dataclass(frozen=True)
class FileView:
    number: int  # its place in the workspace, so that no path of the agent's choosing enters a URL
    path: str
    size: int
    role: str  # required, written or given
    picture: bool
    text: str | None


class RunView:
    """Content is None where it was erased, and the signed scores are shown all the same."""

    excerpt = EXCERPT
    plain = staticmethod(plain)

    def __init__(self, campaign: CampaignEvidence, run: Run, *, to_vendor: bool) -> None:
        self.run, self.row = run, row_of(run)
        self.model = run.model.alias if to_vendor else model_names(campaign)[run.model.alias]
        self.erased, self._blind = False, campaign.blind
        try:
            self._shown = shown_run(campaign, run, to_vendor=to_vendor)
        except Withheld:
            raise
        except Erased:
            self._shown, self.erased = ShownRun(), True
        self.task, self.attempt, self.reasons = self._shown.task, self._shown.attempt, self._shown.reasons
        self.trace = build_trace(self.attempt.log if self.attempt else ())

    @cached_property
    def answer(self) -> list[AnswerField]:
        if not (self.task and self.attempt and self.run.end):
            return []
        return answer_fields(self.task, self.attempt.workspace, self.trace.final_answer)

    @property
    def grader_command(self) -> str | None:
        return command_of(self.task.scorer.grader or "") if self.task else None

    @cached_property
    def _requests(self) -> list[ModelExchange]:
        log = self.attempt.log if self.attempt else ()
        return [event for event in log if isinstance(event, ModelExchange) and event.origin == "main"]

    @property
    def system_prompt(self) -> str:
        """As the model got it, with the agent's own part. That can name a vendor, so a blind hides it."""
        messages = self._requests[0].messages if self._requests and not self._blind else ()
        ours = (it for it in messages if it.get("role") in ("system", "developer"))
        return "\n\n".join(content_text(message.get("content")) for message in ours)

    @cached_property
    def tools(self) -> dict[str, tuple[str, str]]:
        """All that the model was offered, by name: the description and the parameters."""
        offered = (tool.get("function") for request in self._requests for tool in request.tools)
        named = {str(it.get("name")): it for it in offered if isinstance(it, dict)}
        if self._blind:
            return dict.fromkeys(named, ("", ""))
        return {
            n: (plain(it.get("description", "")), plain(it.get("parameters", ""))) for n, it in named.items()
        }

    @cached_property
    def effects(self) -> dict[int, list[str]]:
        return effects_by_step(self.attempt.log if self.attempt else ())

    @cached_property
    def items(self) -> list[Prompted | Step]:
        return self.trace.in_order

    @cached_property
    def remarks(self) -> list[Remark]:
        steps = range(1, len(self.trace.steps) + 1)
        found = list(judge_remarks(self.reasons.judgement if self.reasons else None, steps))
        found += rule_remarks(self.reasons.graded if self.reasons else None)
        if self._shown.override:
            found += audit_remarks("Reviewer", self._shown.override, (), steps, "review")
        if verdict := self.run.verdict:
            found += audit_remarks("Auditor", self._shown.verdict or Findings(), verdict.record.flags, steps)
        return found

    @cached_property
    def beside(self) -> dict[int, list[Remark]]:
        remarks: dict[int, list[Remark]] = {}
        for remark in self.remarks:
            for step in dict.fromkeys(remark.steps):
                remarks.setdefault(step, []).append(remark)
        return remarks

    @property
    def workspace_files(self) -> Sequence[File]:
        return self.attempt.workspace.files if self.attempt and self.attempt.workspace else ()

    @cached_property
    def files(self) -> list[FileView]:
        """The task's required outputs first, then what else the agent wrote, then what it was given."""
        given = {file.path: file.data for file in self.task.files} if self.task else {}
        required = self.task.artifacts if self.task else ()
        roles = ("required", "written", "given")
        ranked = sorted(
            (0 if file.path in required else 2 if given.get(file.path) == file.data else 1, number)
            for number, file in enumerate(self.workspace_files)
        )
        return [
            self._file(number, roles[role], at < _PREVIEWS)
            for at, (role, number) in enumerate(ranked[:_LISTED])
        ]

    def _file(self, number: int, role: str, preview: bool) -> FileView:
        file = self.workspace_files[number]
        picture = picture_in(file.data) is not None
        text = as_text(file.data[:EXCERPT]) if preview and not picture else None
        return FileView(number, file.path, len(file.data), role, picture and preview, text)

    @property
    def absent(self) -> list[str]:
        """Required outputs that are not there in any form."""
        workspace = self.attempt.workspace if self.attempt else None
        return workspace.lacking(self.task.artifacts) if workspace and self.task else []

    def is_picture(self, url: str) -> bool:
        return picture_at(url) is not None

    def arguments(self, call: Call) -> Iterator[tuple[str, str]]:
        if call.arguments is None:
            yield "not valid JSON", call.raw_arguments
        else:
            yield from ((name, plain(value)) for name, value in call.arguments.items())
