"""What an agent wrote or saw, served as a picture, as plain text or as a download, and never as a page."""

from collections.abc import Sequence
from typing import TypeVar
from urllib.parse import quote

from starlette.responses import Response

from darebench_core.errors import NotFound
from darebench_core.trace.steps import Call
from darebench_reports.data.media import picture_at, picture_in
from darebench_reports.render.pages.parts.run_view import RunView
from darebench_reports.render.pages.visit import HEADERS, Visit

_T = TypeVar("_T")

_INERT = HEADERS | {"Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'; sandbox"}


def _at(items: Sequence[_T], index: int) -> _T:
    if not 0 <= index < len(items):
        raise NotFound("This run holds no such thing.")
    return items[index]


def _view(visit: Visit) -> RunView:
    return visit.run(visit.request.path_params["run"])


def _call(visit: Visit) -> Call:
    place = visit.request.path_params
    return _at(_at(_view(visit).trace.steps, place["step"] - 1).calls, place["call"])


def file(visit: Visit) -> Response:
    found = _at(_view(visit).workspace_files, visit.request.path_params["file"])
    if picture := picture_in(found.data):
        return Response(picture.data, media_type=picture.media_type, headers=_INERT)
    if b"\0" not in found.data[:8000]:
        return Response(found.data, media_type="text/plain", headers=_INERT)
    name = quote(found.path.rpartition("/")[2], safe="", errors="replace")
    saved = {"Content-Disposition": f"attachment; filename*=UTF-8''{name}"}
    return Response(found.data, media_type="application/octet-stream", headers=_INERT | saved)


def result(visit: Visit) -> Response:
    return Response(_call(visit).result or "", media_type="text/plain", headers=_INERT)


def image(visit: Visit) -> Response:
    picture = picture_at(_at(_call(visit).images, visit.request.path_params["image"]))
    if picture is None:
        raise NotFound("That is not a picture.")
    return Response(picture.data, media_type=picture.media_type, headers=_INERT)
