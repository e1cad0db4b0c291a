"""The staff's notes, which amend records in free text, and then amend one another."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import TypeVar

from darebench_tasks.suites.dice import Dice
from darebench_tasks.suites.pro.casework.wordings import ASIDES, WORDINGS

T = TypeVar("T")
Place = tuple[int, str]  # a note's day and its writer, which is how notes cite each other

_DAYS = 120  # the age of the oldest note, so what a note amends must be older
# By difficulty: the percentage of facts that have a thread of notes, and a thread's least and most notes.
_THREADS = ((30, 1, 1), (35, 1, 2), (50, 1, 3), (65, 2, 3), (90, 3, 5))
_FIRST_AT = {"decide": 1, "suggest": 2, "withdraw": 2, "agree": 2, "refuse": 3, "late": 5, "correct": 5}
_OPENERS = ("decide", "decide", "decide", "suggest", "depend", "late")
_REPLIES = {
    "decide": ("withdraw", "uphold", "correct"),
    "suggest": ("agree", "agree", "agree", "refuse"),
    "depend": ("cleared", "cleared", "cleared", "failed"),
    "refuse": (),
    "uphold": (),
}
_NEEDS_AUTHORITY = ("decide", "depend", "agree", "withdraw", "correct")


@dataclass(frozen=True)
class StaffNote:
    kind: str
    fact: str = ""  # what it says holds
    about: int | None = None  # the earlier note of its thread that it answers
    valid: bool = True  # false if its writer has no authority


def outcome(thread: Sequence[StaffNote]) -> str | None:
    """The fact that holds after these notes, under the rules that `Notebook.rules` states."""

    def replies(at: int) -> list[tuple[int, StaffNote]]:
        return [(later, it) for later, it in enumerate(thread) if it.about == at and stands(later)]

    def stands(at: int) -> bool:
        return thread[at].valid and all(it.kind != "withdraw" for _, it in replies(at))

    decided = {}
    for at, note in ((at, it) for at, it in enumerate(thread) if stands(at)):
        kinds = [it.kind for _, it in replies(at)]
        reports = [kind for kind in kinds if kind in ("cleared", "failed")]
        if note.kind == "decide" or reports[-1:] == ["cleared"]:
            decided[at] = next((it.fact for _, it in replies(at) if it.kind == "correct"), note.fact)
        elif note.kind == "late":
            decided[-1 - at] = note.fact
        decided |= {later: note.fact for later, it in replies(at) if it.kind == "agree"}
    return decided[max(decided)] if decided else None


def spoken(day: date) -> str:
    return f"{day.day} {day:%B}"


def _slip(old: str, new: str) -> tuple[str, str] | None:
    """The one word in which two facts differ, if that is all, and if it occurs once."""
    before, after = old.split(), new.split()
    pairs = [pair for pair in zip(before, after, strict=False) if pair[0] != pair[1]]
    return pairs[0] if len(before) == len(after) and len(pairs) == before.count(pairs[0][0]) == 1 else None


class Notebook:
    def __init__(self, dice: Dice, difficulty: int) -> None:
        self._dice, self._difficulty = dice, difficulty
        self.today = date(2026, dice.between(8, 11), dice.between(1, 28))
        staff = dice.first_names(11)
        self.supervisors, self._clerks = staff[:4], staff[7:]
        self._notes: dict[Place, str] = {}
        self._terms: dict[str, tuple[int, int]] = {}  # the first and last day of a passing authority
        self._struck = ("", 0, 0)  # a supervisor whose notes between two days were all withdrawn
        if difficulty >= 4:
            self._reshuffle(*staff[4:7])
        if difficulty >= 5:
            self._audit()

    def rules(self, where: str) -> str:
        """How to read the notes, for the task's policy. `where` says where they are kept."""
        rules = [
            "The figures in the records and in this policy may be out of date, because the staff amend them "
            f"in notes. {where} What the notes decide holds for all that you handle today, whatever its date."
        ]
        if self._difficulty >= 2:
            rules.append(
                "Of two decisions on one point, the one made later holds. A suggestion decides nothing, but "
                "a note that agrees to it is a decision, made on that note's day. A withdrawn note counts as "
                "never written, and a withdrawal can itself be withdrawn."
            )
        if self._difficulty >= 3:
            rules.append(
                "Only someone who is a supervisor on the day of their note can decide, agree, correct or "
                "withdraw, and they may do so to anyone's note. The supervisors are "
                f"{', '.join(self.supervisors)}."
            )
        if self._terms:
            (promoted, (since, _)), (retired, (_, until)), _ = self._terms.items()
            rules.append(
                f"{promoted} has also been one since {self._spoken(since)}, and {retired} was one until "
                f"{self._spoken(until)}. A deputy whom a supervisor names in a note counts as one while the "
                "cover lasts. A decision that depends on a check holds if the last report on that check "
                "says that it was passed, and then counts from the day of the decision. Anyone may report "
                "on a check."
            )
        return " ".join(rules)

    def amend(self, says: Callable[[T], str], shown: T, values: Iterable[T]) -> T:
        """Perhaps writes notes on a fact that a record shows, and returns the value that then holds."""
        share, least, most = _THREADS[self._difficulty - 1]
        if not self._dice.chance(share):
            return shown
        meanings = {says(value): value for value in (shown, *values)}
        thread: list[StaffNote] = []
        for _ in range(self._dice.between(least, most)):
            latest = next((it.fact for it in reversed(thread) if it.fact), says(shown))
            thread.append(self._next(thread, self._dice.pick([it for it in meanings if it != latest])))
        self._write(thread)
        return meanings[outcome(thread) or says(shown)]

    def filed(self, records: Sequence[str]) -> dict[str, list[str]]:
        """Every note on one of these records, the newest first."""
        filed: dict[str, list[str]] = {record: [] for record in records}
        for (day, writer), text in sorted(self._notes.items(), reverse=True):
            filed[self._dice.pick(records)].append(f"{self._date(day)} {writer}: {text}")
        return filed

    def _next(self, thread: Sequence[StaffNote], fact: str) -> StaffNote:
        def is_clear(kind: str, about: int) -> bool:
            """These would be open to two readings after another note, or about one that never counted."""
            if kind not in ("uphold", "refuse", "correct"):
                return True
            is_fresh = about == len(thread) - 1 and thread[about].valid
            return is_fresh and (kind != "correct" or _slip(thread[about].fact, fact) is not None)

        def occurs(kind: str) -> bool:
            return _FIRST_AT.get(kind, 4) <= self._difficulty

        replies: list[tuple[str, int | None]] = [
            (kind, at)
            for at, note in enumerate(thread)
            for kind in _REPLIES.get(note.kind, ("withdraw",))
            if occurs(kind) and is_clear(kind, at)
            if kind in ("cleared", "failed") or all((it.kind, it.about) != (kind, at) for it in thread)
        ]
        openers = [(kind, None) for kind in _OPENERS if occurs(kind)]
        kind, about = self._dice.pick(replies if replies and self._dice.chance(65) else openers)
        usurps = self._difficulty >= 3 and kind in _NEEDS_AUTHORITY and self._dice.chance(30)
        return StaffNote(kind, fact if about is None or kind == "correct" else "", about, not usurps)

    def _write(self, thread: Sequence[StaffNote]) -> None:
        places: list[Place] = []
        while not places or any(place in self._notes for place in places):
            days = sorted(self._dice.sample(range(_DAYS), len(thread)))
            places = [(day, self._writer(note, day)) for note, day in zip(thread, days, strict=True)]
        checks = [self._dice.code("@###") for _ in thread]
        for at, (note, place) in enumerate(zip(thread, places, strict=True)):
            about = at if note.about is None else note.about
            old, new = (note.kind == "correct" and _slip(thread[about].fact, note.fact)) or ("", "")
            text = self._dice.pick(WORDINGS[note.kind]).format(
                fact=note.fact,
                note=self._citation(places[about], place),
                check=checks[about],
                before=self._spoken(places[0][0] - 1 - at),
                old=f"'{old}'",
                new=f"'{new}'",
            )
            self._notes[place] = f"{text} {self._dice.pick(ASIDES)}" if self._dice.chance(10) else text

    def _reshuffle(self, promoted: str, retired: str, deputy: str) -> None:
        first, last = self._dice.between(15, 30), self._dice.between(60, 75)
        self._terms = {
            promoted: (self._dice.between(45, 75), _DAYS),
            retired: (-1, self._dice.between(45, 75)),
            deputy: (first, last),
        }
        until = self._spoken(last if self._difficulty == 4 else last + 30)
        cover = f"{deputy} is my deputy from {self._spoken(first)} to {until}."
        self._notes[first - 2, self.supervisors[0]] = f"I shall be in and out for a while, so {cover}"
        if self._difficulty == 5:
            self._notes[last, self.supervisors[0]] = (
                "I am back for good, so the cover I arranged ends tonight."
            )

    def _audit(self) -> None:
        """Two supervisors have some weeks of their notes withdrawn, and one is then cleared."""
        auditor, *suspects = self.supervisors[:3]
        for day, suspect in zip(sorted(self._dice.sample(range(100, 110), 2)), suspects, strict=True):
            first = self._dice.between(10, 65)
            span = f"from {self._spoken(first)} to {self._spoken(first + 30)}"
            self._notes[day, auditor] = (
                f"After the audit I am withdrawing every note that {suspect} wrote {span}."
            )
            if suspect == suspects[0]:
                self._struck = (suspect, first, first + 30)
            else:
                place = (self._dice.between(111, 118), self.supervisors[3])
                note = self._citation((day, auditor), place)
                self._notes[place] = self._dice.pick(WORDINGS["withdraw"]).format(note=note)

    def _writer(self, note: StaffNote, day: int) -> str:
        """Nobody writes on the very day that their authority begins or ends."""
        suspect, start, end = self._struck
        steady = [name for name in self.supervisors if not (name == suspect and start <= day <= end)]
        if not note.valid:
            outside = [name for name, (first, last) in self._terms.items() if not first <= day <= last]
            return self._dice.pick(self._clerks + outside * 4 + [suspect] * 6 * (start < day < end))
        if note.kind in ("suggest", "cleared", "failed"):
            return self._dice.pick(self._clerks * 2 + steady)
        if (
            note.kind == "late"
        ):  # it was made on another day, so its writer must have had authority throughout
            return self._dice.pick([name for name in steady if name != suspect])
        within = [name for name, (first, last) in self._terms.items() if first < day < last]
        return self._dice.pick(steady + within * 2)

    def _citation(self, cited: Place, citing: Place) -> str:
        whose, days = "my" if cited[1] == citing[1] else f"{cited[1]}'s", citing[0] - cited[0]
        if self._difficulty >= 4 and 1 < days <= 14:
            return f"{whose} note of {days} days ago"
        return f"{whose} note of {self._spoken(cited[0])}"

    def _date(self, day: int) -> date:
        return self.today - timedelta(_DAYS - day)

    def _spoken(self, day: int) -> str:
        return spoken(self._date(day))
