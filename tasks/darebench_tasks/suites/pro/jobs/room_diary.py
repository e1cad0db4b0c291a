"""Book the rooms of a conference week, in a diary that only the agent keeps."""

from dataclasses import dataclass, replace

from darebench_tasks.suites.dice import Dice
from darebench_tasks.suites.family import Draft, Family, lines
from darebench_tasks.suites.pro.casework.floor_plans import LEGEND, floor_plan
from darebench_tasks.suites.pro.jobs.daily_post import Post

_WEEK = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")
_ROOMS = ("Alder", "Birch", "Cedar", "Hazel", "Larch", "Maple", "Rowan", "Willow")
_HANDBOOK = """# The room desk

You book rooms for one conference week, Monday to Friday, which comes after the last day of post. The diary
starts empty. The decision on a request is a room's name, or `none`.

- A room suits a request if it has enough seats, has a screen when one is needed, is not closed on that
  weekday, and is free for the whole time. One meeting may start as another ends.
- Give the suitable room that now has the fewest seats. In a tie, give the first in the alphabet.
- Answer `none` if no room suits, or if the team would then hold more than its allowance of hours on that
  weekday. Allowances start at 5 hours. A refused request is dropped.
- A request to change a booking is decided as a new request would be, as if that booking were not in the
  diary. What it does not mention stays as the booking now stands. If the answer is `none`, the booking stays
  as it was. A booking keeps its first number.
- A cancellation frees the room and the hours. An instruction affects only later decisions: it moves no
  booking.

| Room | Seats | Screen |
|---|---|---|
{rooms}"""
_ACCESS = """
These teams have a member in a wheelchair: {teams}.
A room suits them only if it can be reached without steps from the way in to its floor. The floors are on
{plans}, where a room is marked with the first three letters of its name.
{legend}
"""


@dataclass(frozen=True)
class _Meeting:
    team: str
    weekday: str
    start: int
    hours: int
    people: int
    needs_screen: bool
    room: str = "none"


class _Diary:
    def __init__(self, post: Post) -> None:
        self.post, self.dice, dice = post, post.dice, post.dice
        rooms = dice.sample(_ROOMS, post.difficulty + 3)
        self.seats = {room: 8 + 20 * at // (len(rooms) - 1) for at, room in enumerate(rooms)}
        self.screens = [rooms[-1], *dice.sample(rooms[:-1], len(rooms) // 2)]
        self.teams = [dice.name() for _ in range(2 * post.difficulty + 3)]
        self.booked: dict[str, _Meeting] = {}
        floors = {"ground": rooms[::2], "upper": rooms[1::2]} if post.difficulty == 5 else {}
        self.plans = {
            f"{floor}.png": floor_plan(dice, f"{floor} floor", [it[:3] for it in here], 2)
            for floor, here in floors.items()
        }
        self.in_wheelchairs = self.teams[2:6]
        self.first_choices: dict[str, str] = {}  # the weekday that a message says fell through
        self.late, self.kept = dice.between(post.days // 2 + 1, post.days - 2), rooms[1]

    def points(self) -> list[str]:
        return [
            f"In the post of day {self.late} and later, give {self.kept} for no meeting that "
            "ends after 13:00.",
            f"{self.teams[0]} needs seats for 2 interpreters on top of the people whom they name.",
            f"{self.teams[1]} needs a screen at every meeting, whatever they say.",
        ][: (self.post.difficulty + 1) // 2]

    def request(self) -> None:
        changed = ""
        moved = [
            it
            for it, day in self.first_choices.items()
            if it in self.booked and self.booked[it].weekday != day
        ]
        if moved and self.post.recalls():
            changed = moved[0]
            meeting = replace(self.booked[changed], weekday=self.first_choices.pop(changed))
            text = (
                f"Please move {changed} to the weekday which, as we said in that message, had fallen through."
            )
        elif self.booked and self.dice.chance(11 * (self.post.difficulty - 1)):
            changed, meeting, text = self._from_another()
        else:
            meeting, text = self._fresh()
        number = self.post.write(meeting.team, text)
        room = self._room_for(meeting, [it for key, it in self.booked.items() if key != changed])
        if room != "none":
            self.booked[changed or number] = replace(meeting, room=room)
        self.post.decide(number, room)

    def _fresh(self) -> tuple[_Meeting, str]:
        dice = self.dice
        day, other = dice.sample(_WEEK, 2)
        start, hours, people = dice.between(9, 15), dice.between(1, 3), dice.between(4, 20)
        meeting = _Meeting(dice.pick(self.teams), day, start, hours, people, dice.chance(35))
        long, end = f"{60 * hours} minutes", start + hours
        wordings = [
            f"A room for {people} on {day}, {start}:00 to {end}:00, please.",
            f"{people} of us meet on {day} at {start}:00 for {long}.",
            f"We need {long} on {day}, finishing at {end}:00, for {people - 2} guests and 2 hosts.",
            f"{other} fell through, so {day} it is, {start}:00 to {end}:00. Of {people + 3}, "
            "3 will stay away.",
            f"On {day} we arrive at {start - 1}:00 and need a room an hour later, for {long}. "
            f"We are {people}.",
        ]
        screen = (" We need a screen.", " We have slides to show on a screen.")
        ending = dice.pick(screen if meeting.needs_screen else ("", "", " We can do without a screen."))
        wording = dice.between(0, self.post.difficulty - 1)
        if wording == 3:
            self.first_choices[self.post.next_number] = other
        return meeting, wordings[wording] + ending

    def _from_another(self) -> tuple[str, _Meeting, str]:
        number = self.dice.pick(list(self.booked))
        old, more = self.booked[number], self.dice.between(2, 6)
        day = self.dice.pick([it for it in _WEEK if it != old.weekday])
        shift, way = (1, "later") if old.start < 13 else (-1, "earlier")
        after = replace(old, start=old.start + old.hours, hours=1, people=more + 3, needs_screen=False)
        options = [
            (number, replace(old, weekday=day), f"Please move {number} to {day}."),
            (number, replace(old, people=old.people + more), f"Change {number}: {more} more are coming."),
            (number, replace(old, start=old.start + shift), f"Move the whole of {number} an hour {way}."),
            (
                "",
                replace(old, weekday=day),
                f"Keep {number}, and book one like it, as it now stands, on {day}.",
            ),
            ("", after, f"A new meeting for {after.people}, for the hour that follows {number}. No screen."),
        ]
        return self.dice.pick(options)

    def _room_for(self, meeting: _Meeting, booked: list[_Meeting]) -> str:
        post, points, end = self.post, len(self.points()), meeting.start + meeting.hours
        that_day = [it for it in booked if it.weekday == meeting.weekday]
        held = sum(it.hours for it in that_day if it.team == meeting.team)
        if held + meeting.hours > post.in_force("allowance", meeting.team, otherwise=5):
            return "none"
        taken = [it.room for it in that_day if it.start < end and meeting.start < it.start + it.hours]
        taken += [self.kept] if post.day >= self.late and end > 13 else []
        if meeting.team in self.in_wheelchairs:
            taken += [
                room for room in self.seats if any(room[:3] in it.cut_off for it in self.plans.values())
            ]
        people = meeting.people + 2 * (points > 1 and meeting.team == self.teams[0])
        needs_screen = meeting.needs_screen or (points > 2 and meeting.team == self.teams[1])
        suitable = [
            (seats, room)
            for room, usual in self.seats.items()
            if (seats := post.in_force("seats", room, otherwise=usual)) >= people
            and room not in taken
            and (room in self.screens or not needs_screen)
            and not post.in_force("closed", room, meeting.weekday, otherwise=0)
        ]
        return min(suitable)[1] if suitable else "none"

    def cancellation(self) -> None:
        if not self.booked:
            return
        number = self.dice.pick(list(self.booked))
        old = self.booked[number]
        if self.dice.chance(5 * (self.post.difficulty - 1)):
            self.post.write(old.team, f"We thought of cancelling {number}, but it is going ahead after all.")
            return
        wordings = [f"Cancel {number}, please.", f"We no longer need {number}."]
        if self.post.difficulty > 3 and self.dice.chance(40):
            same = [
                key for key, it in self.booked.items() if (it.team, it.weekday) == (old.team, old.weekday)
            ]
            number = min(same, key=lambda key: (self.booked[key].start, key))
            if [self.booked[key].start for key in same].count(self.booked[number].start) > 1:
                return
            wordings = [f"Cancel whichever of our {old.weekday} bookings starts earliest."]
        del self.booked[number]
        self.post.write(old.team, *wordings)

    def instruction(self) -> None:
        dice, instruct = self.dice, self.post.instruct
        room, team, day = dice.pick(list(self.seats)), dice.pick(self.teams), dice.pick(_WEEK)
        seats, hours = self.seats[room] + dice.pick((-4, -3, 3, 5)), dice.pick((3, 4, 7, 8))
        kind = dice.pick(("seats", "closed", "allowance"))
        if kind == "seats":
            instruct((kind, room), seats, f"Count {room} as having {seats} seats.")
        elif kind == "closed":
            instruct((kind, room, day), 1, f"When you decide, treat {room} as closed on the {day}.")
        else:
            instruct((kind, team), hours, f"Make the allowance of {team} {hours} hours.")


def draft(dice: Dice, difficulty: int) -> Draft:
    post = Post(dice, difficulty)
    diary = _Diary(post)
    rooms = lines(
        f"| {room} | {seats} | {'yes' if room in diary.screens else 'no'} |"
        for room, seats in sorted(diary.seats.items())
    )
    post.fill(diary.request, [diary.cancellation, diary.instruction] * 3)
    pictures = {name: plan.png for name, plan in diary.plans.items()}
    access = _ACCESS.format(
        teams=", ".join(diary.in_wheelchairs),
        plans=" and ".join(pictures),
        legend=LEGEND.format("a doorway with steps"),
    )
    handbook = _HANDBOOK.format(rooms=rooms) + access * bool(pictures)
    return post.draft("You run a conference centre's room desk.", handbook, diary.points(), pictures)


FAMILY = Family(
    "text/multi-step-tools", "Keeping a diary of rooms across interruptions", draft, category="long_job"
)
