"""From the bytes of a fetched page to the text that a model reads."""

import asyncio
import html
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from darebench_controller.gateway.tools.protocol import ToolsDown
from darebench_controller.gateway.tools.web.protocol import ToolError
from darebench_core.spec.task import Page

CONVERT_SECONDS = 10.0

_CONVERTER = Path(__file__).with_name("html_converter.py")
_CANNOT_LOAD = (1, 2, 127)  # the statuses of Python and of the system's loader
_NEEDED_TO_START = ("HOME", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE")
_TEXT_TYPES = re.compile(r"text/|application/(.*\+)?(json|xml|javascript)\b|$")
_DECLARED_CHARSET = re.compile(rb"""<meta[^<>]{0,200}charset=["']?([\w-]{1,30})""", re.IGNORECASE)
# Pages that name these use the characters of their supersets, as browsers allow.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "iso-8859-1": "cp1252", "shift_jis": "cp932"}
_TITLE = re.compile(r"<title\b[^<>]*>([^<]*)", re.IGNORECASE)
_MAX_TITLE_CHARS = 300


async def to_page(url: str, body: bytes, content_type: str, charset: str | None) -> Page:
    kind = content_type.partition(";")[0].strip().lower()
    if not _TEXT_TYPES.match(kind):
        raise ToolError(f"The page is {kind[:100]}, and only text can be fetched.")
    text = _decode(body, charset)
    if "html" not in kind:
        return Page(url=url, title="", text=text)
    found = _TITLE.search(text)
    title = html.unescape(" ".join(found[1].split())[:_MAX_TITLE_CHARS]) if found else ""
    return Page(url=url, title=title, text=await _markdown(text, url))


def _decode(body: bytes, charset: str | None) -> str:
    declared = _DECLARED_CHARSET.search(body[:4096])
    name = (charset or (declared[1].decode() if declared else "utf-8")).lower()
    try:
        text = body.decode(_SUPERSETS.get(name, name), "replace")
    except (LookupError, ValueError):
        text = body.decode("utf-8", "replace")
    return text.encode("utf-8", "replace").decode()


async def _markdown(page: str, url: str) -> str:
    pipe = asyncio.subprocess.PIPE
    environment = {name: value for name, value in os.environ.items() if name in _NEEDED_TO_START}
    try:
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-P", _CONVERTER, url, stdin=pipe, stdout=pipe, stderr=pipe, env=environment
        )
    except OSError as error:
        raise ToolsDown(f"the HTML converter cannot start: {error}") from None
    try:
        async with asyncio.timeout(CONVERT_SECONDS):
            text, complaint = await process.communicate(page.encode())
    except TimeoutError:
        raise ToolError("The page is too complex to be read.") from None
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if process.returncode in _CANNOT_LOAD:
        raise ToolsDown(f"the HTML converter cannot load: {complaint.decode(errors='replace')[-300:]}")
    if process.returncode:
        raise ToolError("The page is not readable HTML.")
    return text.decode()
