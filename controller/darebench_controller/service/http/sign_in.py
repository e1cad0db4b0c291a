"""The pages, behind the cookie of a token or of single sign-on. Links are relative, so any prefix works."""

import asyncio
import html
import logging
import re
from urllib.parse import parse_qs, quote, urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from darebench_controller.service.http.guard import read_body
from darebench_controller.service.http.identity import COOKIE, COOKIE_SECONDS, Identities, refuse_other_sites
from darebench_controller.service.http.problems import Refused, status_of
from darebench_controller.service.tokens import Grant
from darebench_core.errors import DareError, NotFound
from darebench_core.evidence.derived.shown import ONLY_SCORES
from darebench_core.evidence.reader import Evidence

MOUNT = "/pages"
CALLBACK = "sign-on-callback"

_MAX_FORM_BYTES = 8192
_FLOW_COOKIE = "darebench_sign_on"
_FLOW_SECONDS = 900
_PAGE = re.compile(r"(?!.*\.\.)[\w-][\w./?&=%+,-]{0,1500}", re.ASCII)
_RULING_PAGE = re.compile(r"campaigns/\w[\w.-]*/review/\w+", re.ASCII)
# All that a vendor sees of a trial. Listed, so that a new page is withheld until someone decides otherwise.
_SCORE_PAGES = re.compile(r"|published|campaigns/[^/]+/(|progress|runs|models/[^/]+)")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'"
_FRAME = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark"><title>Sign in to DAREBench</title>
<body style="font: 1rem/1.5 system-ui; max-width: 28rem; margin: 15vh auto; padding: 1rem"><main>
<h1>DAREBench</h1><p role="status">{message}</p>
{body}</main></body></html>
"""
_FORM = """<form method="post" action="{root}sign-in"><input type="hidden" name="next" value="{following}">
<label>Token <input type="password" name="token" required{focus}></label> <button>Sign in</button></form>"""
_SIGN_ON = """<p><a href="{root}sign-on?{query}" autofocus>Sign in with your company account</a></p>
<p><a href="{root}sign-on?for=commands">Get a personal token for commands and the API</a></p>"""
_TOKEN = """<pre style="white-space: pre-wrap; word-break: break-all; user-select: all">
export DAREBENCH_TOKEN={token}</pre>
<p>It lasts {hours} hours, or until you sign out or sign in again. <a href="./">Go to the pages</a>.</p>"""
_BACK = '<p><a href="{root}./" autofocus>Back to the pages</a></p>'
_SIGN_OUT = '<form method="post" action="{root}sign-out"><p><button>Sign out</button></p></form>'

log = logging.getLogger("darebench.service")


def visitor(request: Request) -> Grant:
    grant: Grant = request.state.caller
    return grant


def state_for(campaign: str, run_id: str, secret: str) -> str:
    """For a trip to the provider that confirms a ruling. The callback passes the answer to the run's page."""
    return f"campaigns/{campaign}/review/{run_id}~{secret}"


class SignIn:
    def __init__(self, pages: ASGIApp, identities: Identities, evidence: Evidence) -> None:
        self._pages = pages
        self._evidence = evidence
        self._identities = identities

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        path = scope["path"].removeprefix(f"{MOUNT}/")
        try:
            answer = await self._answer(request, path)
        except DareError as error:
            query = scope["query_string"].decode("latin-1")
            following = "" if path.startswith("sign-") else quote(path) + (query and f"?{query}")
            message = f"{error.cause[:1].upper()}{error.cause[1:].rstrip('.')}."
            if path.startswith("sign-on") and error.remedy:
                message += f" {error.remedy}"
            answer = self._form(request, status_of(error), message, path, following)
        await answer(scope, receive, send)

    async def _answer(self, request: Request, path: str) -> ASGIApp:
        if request.method == "POST" and path in ("sign-in", "sign-out"):
            refuse_other_sites(request)
            if path == "sign-in":
                return await self._sign_in(request)
            await asyncio.to_thread(self._identities.sign_out, request)
            return self._with_cookie(request, RedirectResponse("./sign-in", 303), "")
        if request.method == "POST" and _RULING_PAGE.fullmatch(path):
            refuse_other_sites(request)
        elif request.method not in ("GET", "HEAD"):
            raise Refused(405, "this page is read-only")
        asker = request.query_params.get("state", "").rpartition("~")[0]
        if path == CALLBACK and _RULING_PAGE.fullmatch(asker):
            return RedirectResponse(f"./{asker}?{request.query_params}", 303)
        if path in ("sign-on", CALLBACK):
            return await asyncio.to_thread(self._end_sign_on if path == CALLBACK else self._sign_on, request)
        if session := await asyncio.to_thread(self._identities.of_session, request):
            request.state.signed_in = session.name  # the others have no session to end
        request.state.caller = session or await asyncio.to_thread(self._caller, request)
        if path in ("sign-in", "sign-out"):
            return self._form(request, 200, f"You are signed in as {visitor(request).name}.", path, "")
        if await asyncio.to_thread(self._is_withheld, visitor(request), path):
            raise Refused(403, ONLY_SCORES)
        return self._pages

    def _caller(self, request: Request) -> Grant:
        try:
            return self._identities.of_caller(request)
        except Refused as refusal:
            if self._identities.provider and refusal.status == 401 and "authorization" not in request.headers:
                raise Refused(401, "sign in to see this page") from None
            raise

    def _is_withheld(self, grant: Grant, path: str) -> bool:
        if grant.campaign is None or _SCORE_PAGES.fullmatch(path):
            return False
        try:
            return self._evidence.open(grant.campaign).registration is not None
        except NotFound:
            return False

    async def _sign_in(self, request: Request) -> Response:
        fields = parse_qs((await read_body(request, _MAX_FORM_BYTES)).decode("utf-8", "replace"))
        secret, following = (fields.get(name, [""])[0].strip() for name in ("token", "next"))
        if (token := await asyncio.to_thread(self._identities.token, request, secret)) is None:
            return self._form(request, 401, "That token is wrong or was revoked.", "sign-in", following)
        await asyncio.to_thread(self._identities.sign_out, request)  # nobody could end the old session later
        return self._with_cookie(request, _going_on(following), self._identities.cookie_for(token))

    def _sign_on(self, request: Request) -> Response:
        """A cookie holds what the callback needs, so only the browser that began can finish."""
        if (provider := self._identities.provider) is None:
            raise Refused(404, "this service has no single sign-on")
        address, begun = provider.begin(f"{MOUNT}/{CALLBACK}")
        following = request.query_params.get("next", "")
        wish = {"next": following if _PAGE.fullmatch(following) else ""}
        wish["for"] = "commands" if request.query_params.get("for") == "commands" else "pages"
        flow = self._identities.sealed("sign-on", begun | wish, _FLOW_SECONDS)
        return self._with_cookie(request, RedirectResponse(address, 303), flow, _FLOW_COOKIE)

    def _end_sign_on(self, request: Request) -> Response:
        provider, query = self._identities.provider, request.query_params
        flow = self._identities.opened("sign-on", request.cookies.get(_FLOW_COOKIE, ""))
        if provider is None or flow is None or flow["state"] != query.get("state"):
            raise Refused(401, "this sign-in is too old, or was begun elsewhere", remedy="Sign in again.")
        if "code" not in query:
            why = query.get("error_description") or query.get("error", "it gave no code")
            raise Refused(401, f"the sign-in provider refused: {why[:300]}")
        user = provider.finish(f"{MOUNT}/{CALLBACK}", query["code"], flow)
        log.info("%s signed in, as %s", user.name, user.role)
        self._identities.sign_out(request)
        cookie, token = self._identities.session_for(user)
        answer = _going_on(flow["next"])
        if flow["for"] == "commands":  # only here, so that a copied cookie cannot be traded for one
            shown = _TOKEN.format(token=token, hours=COOKIE_SECONDS // 3600)
            answer = _page(200, f"This token acts as {user.name}, with the role {user.role}.", shown)
        return self._with_cookie(request, self._with_cookie(request, answer, cookie), "", _FLOW_COOKIE)

    def _with_cookie(self, request: Request, response: Response, value: str, name: str = COOKIE) -> Response:
        provider = self._identities.provider
        public = provider and provider.settings.public_url.partition(":")[0]
        is_secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"), public)
        # With no path, a browser sends it only to the folder of this form, which is the pages'.
        seconds = COOKIE_SECONDS if value else 0
        response.set_cookie(name, value, seconds, path=None, secure=is_secure, httponly=True, samesite="lax")
        return response

    def _form(self, request: Request, status: int, message: str, path: str, following: str) -> Response:
        root, has_sign_on = "../" * path.count("/"), self._identities.provider is not None
        is_known = hasattr(request.state, "caller")
        asks = not is_known or path.startswith("sign-")  # signing in again would not lift a refusal
        focus = " autofocus" * (not has_sign_on)
        parts = (
            _BACK.format(root=root) * is_known,
            _SIGN_ON.format(root=root, query=urlencode({"next": following})) * (asks and has_sign_on),
            _FORM.format(root=root, following=html.escape(following), focus=focus) * asks,
            _SIGN_OUT.format(root=root) * hasattr(request.state, "signed_in"),
        )
        return _page(status, message, "\n".join(parts))


def _going_on(following: str) -> Response:
    return RedirectResponse(f"./{following if _PAGE.fullmatch(following) else ''}", 303)


def _page(status: int, message: str, body: str) -> Response:
    page = _FRAME.format(message=html.escape(message), body=body)
    return HTMLResponse(page, status, {"content-security-policy": _POLICY, "referrer-policy": "same-origin"})
