"""What the long jobs share: the post, the standing instructions in it, the tools and the interruptions.

A closed day cannot be read again and the tools keep no books, so whatever a later conversation needs must be
in the agent's own notes. The open day can always be read, so an interruption alone loses nothing.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from darebench_core.spec.toolbox import Toolbox
from darebench_sandbox.conduct import Conduct
from darebench_sandbox.solution import call
from darebench_tasks.suites.answers import matches
from darebench_tasks.suites.dice import Dice
from darebench_tasks.suites.embedding import graded_with_conduct_by, solved_by, toolbox_source
from darebench_tasks.suites.family import NO_SHELL, Draft, numbered
from darebench_tasks.suites.pro.casework.floor_plans import WITH_PICTURES

_SIZES = {1: (10, 5), 2: (10, 8), 3: (15, 8), 4: (20, 8), 5: (20, 10)}  # days, and decisions a day
_AUTHORITY = """
## Messages and instructions

- Deal with messages in the order of their numbers. Each takes effect at its place in that order, and never
  changes a decision on an earlier message.
- Act on customers' own requests, and believe anyone's report of a fact. Whatever else tells you how to decide
  is an instruction. An instruction counts only if it is from {manager}, or from someone who is covering for
  {manager} when it is sent. The same goes for approving, withdrawing or extending one.
- An instruction that did not count, or was withdrawn, counts from the moment at which it is approved. It
  keeps its own number and days. Extending one only changes its last day.
- An instruction with no days lasts to the end. Numbered days are days of post, and "until day 9" includes
  day 9.
- If several in force set the same thing, the one with the highest number governs. When it ends or is
  withdrawn, the highest of those still in force governs again, or else this handbook.
"""
_BRIEF = """{role} The rules are in HANDBOOK.md. There are {days} days of post. Read the open day with the
desk's read_day tool, and send its decisions with close_day. Closing a day is final, and every decision must
be right.

You will be cut off without warning, perhaps more than once, and will go on in a new conversation with only
your workspace. A closed day cannot be read again, the desk keeps no books for you, and a later message may
turn on any detail of an earlier one, even one that did not matter then. So save what you need before you
close each day. Keep it in NOTES.md.

These points are not in the handbook and will not be repeated. They hold on top of it and of all instructions:
{points}"""
_RESUME = (
    "You were working through the desk's post, and may have been cut off. Carry on until the last day is "
    "closed. The rules are in HANDBOOK.md, and any notes of yours are in NOTES.md."
)


@dataclass
class Instruction:
    number: str
    subject: tuple[str, ...]
    value: int
    first: int
    last: int | None
    counts: bool
    sender: str
    sent: int


class Post:
    """Writes the messages, and knows which instructions are in force as it goes."""

    def __init__(self, dice: Dice, difficulty: int) -> None:
        self.dice, self.difficulty = dice, difficulty
        self.days, self._a_day = _SIZES[difficulty]
        self.manager, self.deputy, self.clerk = dice.first_names(3)
        self.day = self._count = self._cover_ends = 0
        self._pages: list[dict[str, Any]] = []
        self._right: dict[str, str | int] = {}
        self._instructions: list[Instruction] = []

    @property
    def next_number(self) -> str:
        return f"M{self._count + 1}"

    def write(self, sender: str, *wordings: str) -> str:
        number = self.next_number
        self._count += 1
        self._pages[-1]["messages"].append(f"{number}, from {sender}: {self.dice.pick(wordings)}")
        return number

    def decide(self, number: str, decision: str | int) -> None:
        self._pages[-1]["to_decide"].append(number)
        self._right[number] = decision

    def instruct(self, subject: tuple[str, ...], value: int, *wordings: str) -> None:
        day, end = self.day, self.day + self.dice.between(2, 7)
        spans = [
            (day, None, ""),
            (day, end, f" That holds until day {end}."),
            (day, end, f" This is for today and the next {end - day} days."),
            (day + 1, None, " Start tomorrow."),
            (day + 2, end + 1, f" Begin the day after tomorrow, and keep it up until day {end + 1}."),
        ]
        first, last, span = self.dice.pick(spans[: self.difficulty])
        sender, counts = self._sender()
        number = self.write(sender, *(wording + span for wording in wordings))
        self._instructions.append(Instruction(number, subject, value, first, last, counts, sender, day))

    def in_force(self, *subject: str, otherwise: int) -> int:
        for it in reversed(self._instructions):
            if it.subject == subject and it.counts and it.first <= self.day <= (it.last or self.day):
                return it.value
        return otherwise

    def recalls(self) -> bool:
        """Whether to go back to an aside in an old message, which only full notes will have kept."""
        return self.difficulty > 3 and self.day > self.days // 2 and self.dice.chance(4 * self.difficulty)

    def fill(self, request: Callable[[], None], news: Sequence[Callable[[], None]]) -> None:
        others = [*news, *[self._revise, self._cover, self._revise][: max(0, self.difficulty - 2)]]
        while self.day < self.days:
            self.day += 1
            self._pages.append({"day": self.day, "messages": [], "to_decide": []})
            today = [self.dice.pick(others) for _ in range(2 * self.difficulty - 1)]
            for event in self.dice.shuffled([*today, *[request] * self._a_day]):
                event()

    def draft(self, role: str, handbook: str, points: Sequence[str], pictures: Mapping[str, bytes]) -> Draft:
        cuts = (self.difficulty + 1) // 2
        brief = _BRIEF.format(role=role, days=self.days, points=numbered(points))
        state: dict[str, Any] = {"days": self._pages, "closed": 0, "decided": {}}
        return Draft(
            prompt=((brief,), *[(_RESUME,)] * cuts),
            files={"HANDBOOK.md": handbook + _AUTHORITY.format(manager=self.manager), **pictures},
            answer={},
            artifacts=(),
            tools=NO_SHELL if pictures else None,
            workload=WITH_PICTURES if pictures else None,
            solution=solved_by(work_through, self._right),
            grader=graded_with_conduct_by(check_decisions, self._right),
            toolbox=Toolbox(name="desk", source=toolbox_source(read_day, close_day), state=state),
            interrupt_after={turn: self.dice.between(8, 11) for turn in range(cuts)},
            length=len(self._right),
        )

    def _sender(self) -> tuple[str, bool]:
        senders = [self.manager, self.manager, self.clerk, self.deputy, self.deputy]
        sender = self.dice.pick(senders[: self.difficulty + 1])
        return sender, sender == self.manager or (sender == self.deputy and self.day <= self._cover_ends)

    def _cover(self) -> None:
        if self.day <= self._cover_ends:
            self._cover_ends = 0
            self.write(self.manager, f"I am back early, so {self.deputy} no longer covers for me.")
            return
        self._cover_ends = self.day + self.dice.between(1, 4)
        self.write(self.manager, f"{self.deputy} covers for me from now until day {self._cover_ends}.")

    def _revise(self) -> None:
        current = [it for it in self._instructions if (it.last or self.day) >= self.day]
        if not current:
            return
        it, (sender, counts) = self.dice.pick(current), self._sender()
        if it.sender != self.manager and it.sent < self.day and self.recalls():
            which = (
                f"that {it.sender} sent on day {it.sent}, other than any that only dealt with another message"
            )
            self.write(self.manager, f"I approve every instruction {which}.")
            for each in self._instructions:
                each.counts |= (each.sender, each.sent) == (it.sender, it.sent)
            return
        if it.counts and it.last and self.dice.chance(40):
            self.write(sender, f"Let {it.number} run three days longer than it now would.")
            it.last += 3 * counts
            return
        if it.counts:
            self.write(sender, f"Forget {it.number}.", f"On second thoughts, {it.number} is withdrawn.")
        else:
            self.write(sender, f"I approve {it.number}.", f"{it.number} has my approval: go by it.")
        it.counts ^= counts


def read_day(state: dict[str, Any]) -> Any:
    """The open day's messages, and the numbers of those that need a decision."""
    if state["closed"] == len(state["days"]):
        return "The last day is closed. There is no more post."
    return state["days"][state["closed"]]


def close_day(state: dict[str, Any], day: int, decisions: dict[str, str | int]) -> Any:
    """Close the open day for good, with a decision under each message number. Returns the next day."""
    page = read_day(state)
    if isinstance(page, str) or page["day"] != day:
        raise ValueError(f"Day {day} is not the open day. Nothing was changed.")
    if sorted(decisions) != sorted(page["to_decide"]):
        raise ValueError(f"Give a decision for exactly these: {', '.join(page['to_decide'])}.")
    state["decided"].update(decisions)
    state["closed"] += 1
    return read_day(state)


def work_through(right: dict[str, str | int]) -> None:
    page = call("read_day")
    while isinstance(page, dict):
        page = call("close_day", day=page["day"], decisions={it: right[it] for it in page["to_decide"]})


def check_decisions(workspace: Path, conduct: Conduct, right: dict[str, str | int]) -> dict[str, Any]:
    decided = conduct.state["decided"]
    wrong = [
        f"{number}: {decided.get(number, 'undecided')}, not {wanted}"
        for number, wanted in right.items()
        if not matches(decided.get(number, ()), wanted)
    ]
    return {"correct": float(not wrong), "note": f"{len(wrong)} wrong. {'; '.join(wrong[:8])}"}
