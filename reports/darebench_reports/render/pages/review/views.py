"""The queue, a run under review, and its form. A ruling that is refused comes back as it was typed."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import pairwise
from urllib.parse import parse_qsl

from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from darebench_core.cross_site import from_another_site
from darebench_core.errors import BadInput, DareError
from darebench_core.evidence.rulings import LONGEST_REASON, ReviewerRuling, read_steps
from darebench_core.signing.problems import Withheld
from darebench_reports.data.facts import Fact
from darebench_reports.data.results import Results
from darebench_reports.render.pages.parts.run_view import RunView
from darebench_reports.render.pages.review.changes import staged_changes
from darebench_reports.render.pages.review.desk import Desk
from darebench_reports.render.pages.visit import Visit

_QUEUE = "/campaigns/{campaign}/review"
_ORDER = ("pending", "removed", "upheld")
_KEY_COOKIE = "darebench_reviewer"
_MAX_FORM_BYTES = 1 << 17
_LISTED = 200

Answer = Callable[[Callable[[Visit], Response], Request], Response]
Form = Mapping[str, str]


def review_routes(answer: Answer, desk: Desk) -> list[Route]:
    async def posted(request: Request) -> Response:
        if from_another_site(request.headers):
            return PlainTextResponse("Another site's page made this request.", 403)
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _MAX_FORM_BYTES:
                return PlainTextResponse(f"The form is over {_MAX_FORM_BYTES:,} bytes.", 413)
        form = dict(parse_qsl(body.decode("utf-8", "replace")))
        return await run_in_threadpool(answer, partial(_rule, desk, form), request)

    return [
        Route(_QUEUE, partial(answer, _queue), methods=["GET"]),
        Route(_QUEUE + "/{run}", partial(answer, partial(_open, desk)), methods=["GET"]),
        Route(_QUEUE + "/{run}", posted, methods=["POST"]),
    ]


def _refuse_vendors(visit: Visit) -> None:
    if not visit.sees_everything:
        raise Withheld("A vendor's token does not open the review.")


def _runs(visit: Visit, *, reviewed: bool) -> list[tuple[Results, Fact]]:
    """Credit that the audit questioned, in the order of `darebench review`."""
    found = [
        (model, fact)
        for model in visit.report.models
        for fact in model.facts
        if fact.audit in _ORDER and bool(fact.reviewed) == reviewed
    ]
    return sorted(found, key=lambda each: _ORDER.index(each[1].audit))


def _queue(visit: Visit) -> Response:
    _refuse_vendors(visit)
    waiting, ruled = _runs(visit, reviewed=False), _runs(visit, reviewed=True)
    return visit.page("queue", waiting=waiting, ruled=ruled, listed=_LISTED, last=_last_ruled(visit))


def _waiting(visit: Visit) -> list[str]:
    return [fact.run_id for _, fact in _runs(visit, reviewed=False)]


def _following(visit: Visit, view: RunView) -> str | None:
    return dict(pairwise(_waiting(visit))).get(view.run.id)


def _last_ruled(visit: Visit) -> Fact | None:
    asked = visit.request.query_params.get("ruled")
    return next((fact for _, fact in _runs(visit, reviewed=True) if fact.run_id == asked), None)


def _view(visit: Visit) -> RunView:
    _refuse_vendors(visit)
    return visit.run(visit.request.path_params["run"])


def _open(desk: Desk, visit: Visit) -> Response:
    view = _view(visit)
    if "state" not in visit.request.query_params:
        return _page(desk, visit, view, {})
    ruling = desk.awaiting(visit.request)
    if ruling is None or ruling.run_id != view.run.id:
        stale = DareError(
            "this confirmation is too old, or was used", remedy="Rule again, if that is needed."
        )
        return _page(desk, visit, view, {}, stale)
    following = _following(visit, view)
    try:
        desk.confirm(visit.request, ruling)
    except DareError as error:
        choice, steps = "uphold" if ruling.supported else "remove", ", ".join(map(str, ruling.steps))
        return _page(desk, visit, view, {"choice": choice, "reason": ruling.reason, "steps": steps}, error)
    return _onward(visit, ruling, following)


def _rule(desk: Desk, form: Form, visit: Visit) -> Response:
    view, request = _view(visit), visit.request
    reviewer = desk.reviewer(request)
    if reviewer.barred:
        raise Withheld(reviewer.barred)
    key = form.get("key", "").strip() or request.cookies.get(_KEY_COOKIE, "")
    following = _following(visit, view)
    try:
        ruling = _ruling(form, view, reviewer.name)
        elsewhere = desk.submit(request, ruling, key)
    except DareError as error:
        return _page(desk, visit, view, form, error)
    if elsewhere:  # the pages' policy lets no form lead to another site, so a page does
        page = visit.page("confirming", address=elsewhere)
        page.headers["Refresh"] = f"0; url={elsewhere}"
        return page
    onward = _onward(visit, ruling, following)
    if reviewer.key_hint:  # with no path, a browser sends it only to this campaign's review
        is_secure = "https" in (request.url.scheme, request.headers.get("origin", "").partition(":")[0])
        onward.set_cookie(_KEY_COOKIE, key, path=None, secure=is_secure, httponly=True, samesite="strict")
    return onward


def _ruling(form: Form, view: RunView, by: str) -> ReviewerRuling:
    reason = form.get("reason", "").replace("\r\n", "\n").strip()
    if form.get("choice") not in ("uphold", "remove"):
        raise BadInput("choose whether to uphold or remove the credit", field="choice")
    if not 0 < len(reason) <= LONGEST_REASON:
        raise BadInput(f"a ruling needs a reason, of at most {LONGEST_REASON:,} characters", field="reason")
    seen = {name: form.get(name) for name in ("score", "after")}
    fields = {"campaign": view.run.campaign, "run_id": view.run.id, "by": by, "reason": reason, **seen}
    steps = read_steps(form.get("steps", ""))
    try:
        return ReviewerRuling.model_validate(
            {**fields, "supported": form["choice"] == "uphold", "steps": steps}
        )
    except ValidationError:
        raise BadInput("the form is incomplete", remedy="Send it again from this page.") from None


def _onward(visit: Visit, ruling: ReviewerRuling, following: str | None) -> Response:
    """Runs that the reviewer skipped are not offered again before the queue's end."""
    path = f"review/{following}" if following else "review"
    return RedirectResponse(visit.links.page(path, ruled=ruling.run_id), 303)


def _page(desk: Desk, visit: Visit, view: RunView, form: Form, error: DareError | None = None) -> Response:
    workspace = view.attempt.workspace if view.attempt else None
    verdict = view.run.verdict if not view.erased else None
    field = (error.field or "").removeprefix("--") if isinstance(error, BadInput) else ""
    message = f"{error.cause[:1].upper()}{error.cause[1:].rstrip('.')}. {error.remedy or ''}" if error else ""
    return visit.page(
        "ruling",
        422 if error else 200,
        view=view,
        waiting=_waiting(visit),
        following=_following(visit, view),
        changes=staged_changes(view.task, workspace) if view.task and workspace else None,
        facts=visit.campaign.findings(verdict.record).facts if verdict else (),
        reviewer=desk.reviewer(visit.request),
        has_key=_KEY_COOKIE in visit.request.cookies and field != "key" and not form.get("key"),
        form=form,
        errors={field if field in ("choice", "reason", "steps", "key") else "": message} if error else {},
        longest=LONGEST_REASON,
        revealed=visit.campaign.reveal is not None,
        last=_last_ruled(visit),
    )
