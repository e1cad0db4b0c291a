"""One request for a page. Pages reach evidence only through it, so none shows a model that is hidden."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from starlette.requests import Request
from starlette.responses import HTMLResponse

from darebench_core.errors import BadInput, DareError, NotFound
from darebench_core.evidence import layout
from darebench_core.evidence.reader import CampaignEvidence, Evidence
from darebench_core.files.documents import did_you_mean
from darebench_core.signing.problems import Altered, Erased
from darebench_core.spec.labels import LABEL_KINDS, By
from darebench_reports.analysis.report import Report
from darebench_reports.data.results import Visible, everything, has_labels, load_results
from darebench_reports.render.pages.links import Links
from darebench_reports.render.pages.parts.progress import Halt, ProgressBar
from darebench_reports.render.pages.parts.run_view import RunView
from darebench_reports.render.pages.rendering import content_policy, render

# Under `no-referrer` a browser would hide the origin of the sign-out form, which would then be refused.
HEADERS = {"X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin", "Cache-Control": "no-store"}

Ended = Callable[[Request, CampaignEvidence], Halt | None]


@dataclass(frozen=True)
class Visit:
    request: Request
    evidence: Evidence
    visible: Visible
    ended: Ended | None = None

    @property
    def sees_everything(self) -> bool:
        return self.visible is everything

    @cached_property
    def links(self) -> Links:
        scope = self.request.scope
        depth = scope["path"].removeprefix(scope.get("root_path", "")).count("/") - 1
        links = Links("../" * depth or "./", self.request.path_params.get("campaign", ""))
        if self.sees_everything:
            return links
        try:
            return replace(links, to_vendor=True, traces=self.campaign.registration is None)
        except DareError:  # there is no campaign to link into, and the page says why
            return replace(links, to_vendor=True)

    def campaign_names(self) -> list[str]:
        return [name for name in self.evidence.campaigns() if self._may_open(name)]

    def _may_open(self, name: str) -> bool:
        aliases = (alias for alias in self.evidence.store.folders(f"{name}/") if alias != layout.SHARED)
        return any(self.visible(name, alias) for alias in aliases)

    @cached_property
    def campaign(self) -> CampaignEvidence:
        name: str = self.request.path_params.get("campaign", "")
        if (
            name not in self.evidence.store.folders("")
            or not self._may_open(name)
            or name in layout.RESERVED_NAMES
        ):
            raise NotFound(f"There is no campaign {name!r}.")
        try:
            return self.evidence.open(name)
        except NotFound:  # its message lists every campaign
            raise NotFound(f"There is no campaign {name!r}.") from None

    def report_on(self, campaign: CampaignEvidence) -> Report:
        models = load_results([campaign], self.visible)
        if not self.sees_everything:
            # Categories and tags say what the tasks are about, a name is what the buyer calls it, and a
            # decision tells how it stands against a rival.
            models = [replace(model, labels=None, name=model.entry.alias, decision=None) for model in models]
        return Report(models)

    def progress_of(self, campaign: CampaignEvidence, report: Report) -> ProgressBar:
        told = self.ended(self.request, campaign) if self.ended else None
        return ProgressBar.of(report.models, told, to_vendor=not self.sees_everything)

    @cached_property
    def groupings(self) -> list[By]:
        """Those that sort the campaign's tasks at all."""
        return ["workload", *(kind for kind in LABEL_KINDS if has_labels(self.report.models, kind))]

    def grouping(self, default: By = "workload") -> By:
        asked = self.request.query_params.get("by") or default
        for by in self.groupings:
            if by == asked:
                return by
        raise BadInput(f"no task has a {asked}", field="by", remedy=did_you_mean(asked, self.groupings))

    @cached_property
    def report(self) -> Report:
        return self.report_on(self.campaign)

    def run(self, run_id: str) -> RunView:
        campaign = self.campaign
        for alias in campaign.aliases:
            planned = (slot.run_id for slot in campaign.slots(alias))
            if self.visible(campaign.name, alias) and run_id in planned:
                for run in campaign.runs(alias, {run_id}):
                    return RunView(campaign, run, to_vendor=not self.sees_everything)
        raise NotFound(f"There is no run {run_id!r} in {campaign.name}.")

    def explain(self, error: DareError) -> str:
        """The key of an object that does not verify can name another's model."""
        if self.sees_everything or isinstance(error, BadInput | Erased):
            return str(error)
        fault = "does not verify" if isinstance(error, Altered) else "cannot be read"
        return f"The evidence {fault}. Tell whoever runs this service."

    def page(self, template: str, status: int = 200, **values: Any) -> HTMLResponse:
        user = getattr(self.request.state, "signed_in", None)  # set by the service's sign-in
        query = self.request.query_params
        html = render(template, links=self.links, query=query, policy=None, signed_in=user, **values)
        return HTMLResponse(html, status, HEADERS | {"Content-Security-Policy": content_policy(served=True)})
