"""The mail and the scans that an office task starts from."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from email.utils import format_datetime
from textwrap import fill, indent

from darebench_tasks.suites.dice import Dice
from darebench_tasks.suites.drawing.canvas import COLOURS, GREY, Canvas
from darebench_tasks.suites.drawing.lettering import Point

_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTHS = "January February March April May June July August September October November December"
_ASIDES = (
    "The car park is shut for {n} days from {day}, so {name} suggests the side gate.",
    "Our telephones were down for {n} hours on {day}. Sorry if you tried to ring.",
    "{name} has found {n} umbrellas in the lobby, and would like them claimed by {day}.",
    "The fire drill has been put back by {n} days. {name} has the details.",
)
_WIDTH, _HEIGHT = 700, 480  # of a slip; a page holds four
_BOX, _TICK, _CROSS, _BLANK = 24, "v", "x", " "
_STROKES = {
    _TICK: (((5, 13), (10, 19), (19, 5)),),
    _CROSS: (((6, 6), (18, 18)), ((18, 6), (6, 18))),
    _BLANK: (),
}


def written(day: date) -> str:
    return f"{day.day} {_MONTHS.split()[day.month - 1]} {day.year}"


def spoken(dice: Dice, day: date, sent: date) -> str:
    """A past day, as a mail of that date might name it."""
    ago = (sent - day).days
    ways = [f"on {written(day)}", "yesterday" if ago == 1 else f"{ago} days ago"]
    if (ago + day.weekday()) // 7 == 1 and max(day.weekday(), sent.weekday()) < 6:  # Sunday's week is unclear
        ways += [f"on {_DAYS[day.weekday()]} of last week"] * 2
    return dice.pick(ways)


def half_up(numerator: int, denominator: int) -> int:
    return (2 * numerator + denominator) // (2 * denominator)


@dataclass(frozen=True)
class Mail:
    sent: date
    sender: str
    subject: str
    body: str
    quoted: str = ""

    def reply(self, days: int, sender: str, body: str) -> "Mail":
        quoted = f"On {written(self.sent)}, {self.sender} wrote:\n{indent(fill(self.body, 90), '> ')}"
        return Mail(self.sent + timedelta(days), sender, f"Re: {self.subject}", body, quoted)


def mailbox(dice: Dice, mails: Sequence[Mail]) -> dict[str, str]:
    return {f"mail/{dice.code('####')}.eml": _message(dice, it) for it in mails}


def _message(dice: Dice, mail: Mail) -> str:
    """A reply stands above or below what it quotes, and the point may come only after small talk."""
    aside = dice.pick(_ASIDES).format(
        name=dice.first_names(1)[0], day=dice.pick(_DAYS[:5]), n=dice.between(2, 9)
    )
    body = dice.pick((mail.body, f"{mail.body}\n\n{aside}", f"{aside}\n\nP.S. {mail.body}"))
    sent = format_datetime(datetime.combine(mail.sent, time(10), UTC))
    address = f"{mail.sender.split()[0].lower()}@mail.example"
    head = f"From: {mail.sender} <{address}>\nDate: {sent}\nSubject: {mail.subject}"
    return "\n\n".join([head, *dice.shuffled(filter(None, (body, mail.quoted)))]) + "\n"


@dataclass(frozen=True)
class Slip:
    printed: Sequence[str]
    margin: str = ""  # in blue ink
    stamp: str = ""  # in red
    boxes: str = ""  # up to 75 ticks and crosses, below four printed lines


def marks(dice: Dice, ticks: int, crosses: int) -> str:
    return "".join(dice.shuffled(_TICK * ticks + _CROSS * crosses))


def scans(dice: Dice, slips: Sequence[Slip]) -> dict[str, bytes]:
    mixed, pages = dice.shuffled(slips), {}
    for first in range(0, len(mixed), 4):
        page = Canvas(2 * _WIDTH + 20, 2 * _HEIGHT + 20)
        for at, slip in enumerate(mixed[first : first + 4]):
            _draw(page, dice, slip, 30 + _WIDTH * (at % 2), 30 + _HEIGHT * (at // 2))
        pages[f"scans/page-{first // 4 + 1:02}.png"] = page.scanned(dice, 0)
    return pages


def _draw(page: Canvas, dice: Dice, slip: Slip, left: int, top: int) -> None:
    page.box((left, top), (left + _WIDTH - 40, top + _HEIGHT - 40), edge=GREY)
    for row, text in enumerate(slip.printed):
        page.text((left + 30, top + 40 + 42 * row), text, 22)
    for row, first in enumerate(range(0, len(slip.boxes), 25)):
        _draw_boxes(page, dice, (left + 30, top + 205 + 34 * row), slip.boxes[first : first + 25].ljust(25))
    page.text((left + 50, top + 335), slip.margin, 22, colour=COLOURS["blue"])
    page.text((left + 630, top + 395), slip.stamp, 24, "right", COLOURS["red"])


def _draw_boxes(page: Canvas, dice: Dice, corner: Point, row: str) -> None:
    left, top = corner
    page.box(corner, (left + _BOX * len(row), top + _BOX), edge=GREY)
    for at, mark in enumerate(row):
        x = left + _BOX * at
        page.box((x, top), (x + 1, top + _BOX), GREY, None)
        across, down = x + dice.between(-1, 1), top + dice.between(-1, 1)
        for stroke in _STROKES[mark]:
            page.line([(across + dx, down + dy) for dx, dy in stroke], COLOURS["blue"])
