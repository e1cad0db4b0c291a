"""Writes a workbook by hand, because a library's bytes change with its version and the clock."""

import io
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape

_OPEN = "http://schemas.openxmlformats.org"
_LINKS = f"{_OPEN}/officeDocument/2006/relationships"
_SPACES = f'xmlns="{_OPEN}/spreadsheetml/2006/main" xmlns:r="{_LINKS}"'
_TYPE = "application/vnd.openxmlformats-"
_BALLOONS = (
    '<xml xmlns:v="urn:schemas-microsoft-com:vml" xmlns:x="urn:schemas-microsoft-com:office:excel">{}</xml>'
)
_BALLOON = (
    '<v:shape style="width:220pt;height:60pt;visibility:hidden" fillcolor="#ffffe1"><v:textbox/>'
    '<x:ClientData ObjectType="Note"><x:Row>{}</x:Row><x:Column>{}</x:Column></x:ClientData></v:shape>'
)


@dataclass(frozen=True)
class Worksheet:
    name: str
    rows: Sequence[Sequence[str | float]]
    comments: Mapping[tuple[int, int], str] = field(default_factory=dict)  # by row and column, from 0
    is_hidden: bool = False


def workbook(*sheets: Worksheet) -> bytes:
    numbered = list(enumerate(sheets, 1))
    listed = "".join(
        f'<sheet name="{it.name}" sheetId="{at}" r:id="r{at}" '
        f'state="{"hidden" if it.is_hidden else "visible"}"/>'
        for at, it in numbered
    )
    kinds = {"workbook": "sheet.main"}
    kinds |= {f"sheet{at}": "worksheet" for at, _ in numbered}
    kinds |= {f"comments{at}": "comments" for at, it in numbered if it.comments}
    overrides = "".join(
        f'<Override PartName="/xl/{part}.xml" ContentType="{_TYPE}officedocument.spreadsheetml.{kind}+xml"/>'
        for part, kind in kinds.items()
    )
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{_OPEN}/package/2006/content-types">'
        f'<Default Extension="rels" ContentType="{_TYPE}package.relationships+xml"/>'
        f'<Default Extension="vml" ContentType="{_TYPE}officedocument.vmlDrawing"/>{overrides}</Types>',
        "_rels/.rels": _links(("officeDocument", "xl/workbook.xml")),
        "xl/workbook.xml": f"<workbook {_SPACES}><sheets>{listed}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": _links(*(("worksheet", f"sheet{at}.xml") for at, _ in numbered)),
        **{name: text for at, it in numbered for name, text in _parts_of(at, it)},
    }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in parts.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return packed.getvalue()


def _parts_of(at: int, sheet: Worksheet) -> Iterator[tuple[str, str]]:
    rows = "".join(
        f'<row r="{row + 1}">{"".join(_cell(row, *each) for each in enumerate(cells))}</row>'
        for row, cells in enumerate(sheet.rows)
    )
    drawing = '<legacyDrawing r:id="r2"/>' if sheet.comments else ""
    yield f"xl/sheet{at}.xml", f"<worksheet {_SPACES}><sheetData>{rows}</sheetData>{drawing}</worksheet>"
    if not sheet.comments:
        return
    notes = "".join(
        f'<comment ref="{_address(*place)}" authorId="0"><text><t>{escape(text)}</t></text></comment>'
        for place, text in sheet.comments.items()
    )
    body = f"<authors><author>Office</author></authors><commentList>{notes}</commentList>"
    yield f"xl/comments{at}.xml", f"<comments {_SPACES}>{body}</comments>"
    yield f"xl/notes{at}.vml", _BALLOONS.format("".join(_BALLOON.format(*it) for it in sheet.comments))
    yield (
        f"xl/_rels/sheet{at}.xml.rels",
        _links(("comments", f"comments{at}.xml"), ("vmlDrawing", f"notes{at}.vml")),
    )


def _address(row: int, column: int) -> str:
    return f"{chr(ord('A') + column)}{row + 1}"


def _cell(row: int, column: int, value: str | float) -> str:
    if isinstance(value, str):
        return f'<c r="{_address(row, column)}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
    return f'<c r="{_address(row, column)}"><v>{value}</v></c>'


def _links(*targets: tuple[str, str]) -> str:
    links = "".join(
        f'<Relationship Id="r{at}" Type="{_LINKS}/{kind}" Target="{target}"/>'
        for at, (kind, target) in enumerate(targets, 1)
    )
    return f'<Relationships xmlns="{_OPEN}/package/2006/relationships">{links}</Relationships>'
