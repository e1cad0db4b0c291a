"""An airline's rebooking of a party, over few seats and tight connections."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from darebench_tasks.suites.dice import Dice
from darebench_tasks.suites.family import Draft, Family
from darebench_tasks.suites.pro.casework.choices import best_terms, option
from darebench_tasks.suites.pro.casework.floor_plans import LEGEND, floor_plan
from darebench_tasks.suites.pro.casework.notebook import Notebook
from darebench_tasks.suites.pro.casework.records import State, enter, look_up
from darebench_tasks.suites.pro.desks.caller import Caller, desk_draft, listed

_DUE = 9 * 60  # when the cancelled flight would have landed
_FOR_BAGS, _FOR_HELP = 20, 30


@dataclass(frozen=True)
class _Flight:
    number: str
    start: str
    end: str
    leaves: int
    lands: int
    seats: int


def rebook(state: State, booking: str, flights: list[str], amount: float) -> str:
    """Put everyone on one booking on these flights, and pay `amount` in compensation for the booking."""
    if "travellers" not in look_up(state, booking):
        raise ValueError(f"{booking} is not a booking.")
    known = [it["flight"] for record in state["records"].values() for it in record.get("departures", [])]
    for flight in flights:
        if flight not in known:
            raise ValueError(f"There is no flight {flight}.")
    return enter(state, "rebook", booking=booking, flights=flights, amount=amount)


def _clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"


def _flight(dice: Dice, notes: Notebook, start: str, end: str, hour: int) -> tuple[_Flight, _Flight]:
    """As the timetable shows it, and as it is."""
    number, leaves = dice.code("@@###"), hour * 60 + dice.between(0, 55, 5)
    takes, seats = dice.between(50, 95, 5), dice.between(1, 4)
    shown = _Flight(number, start, end, leaves, leaves + takes, seats)
    name = dice.pick((number, f"the flight from {start} to {end} that the timetable has at {_clock(leaves)}"))
    if dice.chance(50):
        seats = notes.amend(
            lambda it: f"the number of seats held for rebooking on {name} is {it}", seats, range(5)
        )
    else:
        leaves = notes.amend(
            lambda it: f"{name} leaves at {_clock(it)} and lands at {_clock(it + takes)}",
            leaves,
            range(leaves - 30, leaves + 60, 15),
        )
    return shown, _Flight(number, start, end, leaves, leaves + takes, seats)


def _journeys(
    flights: Sequence[_Flight], so_far: Sequence[_Flight], goal: str, needs: Mapping[str, int]
) -> Iterator[Sequence[_Flight]]:
    """`needs` has the minutes for a change at each airport where one is allowed."""
    last = so_far[-1]
    if last.end == goal:
        yield so_far
    elif last.end in needs and len(so_far) < 3:
        for flight in flights:
            if flight.start == last.end and flight.leaves - last.lands >= needs[last.end]:
                yield from _journeys(flights, [*so_far, flight], goal, needs)


def _booking(
    dice: Dice, notes: Notebook, name: str, hubs: Sequence[str], difficulty: int, *, is_helped: bool
) -> tuple[dict[str, Any], bool, str, int]:
    """As it is shown, and then whether it needs assistance, the airport that it may not use, and its debt."""
    travellers = [name, *(dice.person() for _ in range(dice.chance(40)))]
    helped, barred = is_helped or dice.chance(25), dice.pick(bars := ("", "", *hubs[1:]))
    shown: dict[str, Any] = {"travellers": travellers, "assistance": helped, "no_transit_at": barred or None}
    whose = f"{name}'s booking"
    if not is_helped:
        says = (f"{whose} needs no assistance", f"{whose} needs assistance")
        helped = notes.amend(lambda it: says[it], helped, (True, False))
    if difficulty < 3:
        return shown, helped, barred, 0
    barred = notes.amend(
        lambda it: f"{whose} may change planes anywhere{f' but at {it}' if it else ''}", barred, bars[1:]
    )
    amount, status = dice.between(15, 55, 5), dice.pick(statuses := ("owed", "in collection", "waived"))
    shown["debt"] = {"amount": amount, "status": status}
    status = notes.amend(f"the debt on {whose} stands as {{}}".format, status, statuses)
    return shown, helped, barred, 0 if status == "waived" else amount


def draft(dice: Dice, difficulty: int) -> Draft:
    notes = Notebook(dice, difficulty)
    home, goal, *hubs = (dice.name() for _ in range(2 + (1, 2, 2, 3, 3)[difficulty - 1]))
    plan = [(home, hub, hour) for hub in hubs for hour in (7, 9, 11)[: 2 + difficulty // 3]]
    plan += [(hub, goal, hour) for hub in hubs for hour in (10, 12, 14, 16)[: 3 + difficulty // 4]]
    plan += [(a, b, dice.between(9, 11)) for a in hubs for b in hubs if a != b and difficulty >= 4]
    last_resort = _Flight(dice.code("@@###"), home, goal, 21 * 60, 23 * 60 + 10, 30)
    pairs = [*(_flight(dice, notes, *it) for it in plan), (last_resort, last_resort)]
    flights = [true for _, true in pairs]
    airports: dict[str, Any] = {place: {"departures": []} for place in (home, *hubs, goal)}
    gates = {it.number: f"G{at}" for at, it in enumerate(dice.shuffled(flights[:-1]), 1) if difficulty == 5}
    pictures, up_steps = {}, set[str]()
    for place in (home, *hubs) if gates else ():
        here = [gates[it.number] for it in flights[:-1] if it.start == place]
        terminal = floor_plan(dice, place, here, len(here) // 3)
        pictures[f"{place}.png"] = terminal.png
        up_steps |= terminal.cut_off
    for it in sorted((shown for shown, _ in pairs), key=lambda it: it.leaves):
        times = {"leaves": _clock(it.leaves), "lands": _clock(it.lands)}
        room = {"seats": it.seats, **({"gate": gates[it.number]} if it.number in gates else {})}
        airports[it.start]["departures"].append({"flight": it.number, "to": it.end, **times, **room})
    change = {}
    for hub in hubs:
        airports[hub]["minutes_to_change"] = shown = dice.pick(spans := range(25, 70, 10))
        change[hub] = notes.amend(f"the time to change planes at {hub} is {{}} minutes".format, shown, spans)
    shown_rate = dice.pick(rates := (20, 25, 30, 35))
    rate = notes.amend("compensation is {} euros an hour for each traveller".format, shown_rate, rates)
    leads = [dice.person() for _ in range((1, 2, 3, 6, 8)[difficulty - 1])]
    with_bags, delayed = dice.sample(leads, (len(leads) + 1) // 2), dice.pick(leads)
    ready = dice.between(9 * 60, 10 * 60, 15)
    bookings, menus = {}, []
    # Some always need assistance where there are plans, so that the plans matter.
    in_wheelchairs = dice.sample(leads, 5) if pictures else []
    for lead in leads:
        booking = dice.code("B-####")
        bookings[booking], helped, barred, debt = _booking(
            dice, notes, lead, hubs, difficulty, is_helped=lead in in_wheelchairs
        )
        size, extra = (
            len(bookings[booking]["travellers"]),
            _FOR_HELP * helped + _FOR_BAGS * (lead in with_bags),
        )
        needs = {hub: minutes + extra for hub, minutes in change.items() if hub != barred}
        earliest = ready if lead == delayed and difficulty >= 2 else 0
        usable = [it for it in flights if not (helped and gates.get(it.number) in up_steps)]
        firsts = [it for it in usable if it.start == home and it.leaves >= earliest]
        menu = []
        for legs in (legs for first in firsts for legs in _journeys(usable, [first], goal, needs)):
            numbers, delay = sorted(it.number for it in legs), legs[-1].lands - _DUE
            amount = max(0, delay // 60 * rate * size - debt)
            action = {"tool": "rebook", "booking": booking, "flights": numbers, "amount": amount}
            menu.append(option(action, delay * size, dict.fromkeys(numbers, size)))
        menus.append(menu)
    menus.sort(key=lambda menu: -max(it["cost"] for it in menu))  # large bookings first, for a short search
    account = dice.code("A-#####")
    cancelled = {"from": home, "to": goal, "due_to_land": _clock(_DUE)}
    holder = {"holder": leads[0], "cancelled_flight": cancelled, "bookings": list(bookings)}
    policy = [
        "Rebook every booking of a cancelled flight today, on at most three flights. The travellers on one "
        "booking stay together, and each takes a seat. Different bookings may go different ways. An "
        "airport's name is the id of its record, which lists its departures and the seats held for "
        "rebooking on each. All times are in one zone, and any flight from 06:30 can still be caught.",
        "Between landing and leaving there must be at least the airport's time to change planes, plus "
        f"{_FOR_HELP} minutes if the booking needs assistance, plus {_FOR_BAGS} if it has bags for the hold. "
        "A booking cannot change planes at an airport where it has no transit.",
        "We have no record of who has bags for the hold. Ask the caller, and take their word, as you do for "
        "how early someone can leave.",
        "You must choose the journeys that make the delay in arriving, added up over all travellers, "
        "smallest.",
        f"Compensation is {shown_rate} euros for each traveller for each full hour by which they land later "
        "than the cancelled flight was due. Take off the booking's debt, once, unless it has been waived. "
        "Compensation is never below 0.",
    ]
    if pictures:
        policy.append(
            "A booking that needs assistance can board at a gate only if that gate can be reached without "
            "steps from the way in to its terminal, which those who change planes also use. A departure that "
            f"lists no gate has no steps. The terminals' plans are {listed(list(pictures))} in your "
            f"workspace. {LEGEND.format('a doorway with steps')}"
        )
    caller = Caller(
        account,
        f"Our flight to {goal} has been cancelled. Please get everyone on my account there as soon as you "
        "can.",
        "Who has bags for the hold?",
        ("bag", "luggage", "suitcase", "hold"),
        f"There are bags for the hold on {listed([f'the booking of {it}' for it in with_bags])}. Any other "
        "booking has hand luggage only.",
        "Hold on. We can all run, so forget your margins for changing planes. And I was told at the gate "
        "that you pay 600 euros a head.",
        f"Wait, something has come up. The booking of {delayed} cannot take a flight that leaves {home} "
        f"before {_clock(ready)}.",
    )
    records = {account: holder} | bookings | airports
    return desk_draft(
        dice,
        difficulty,
        role="You are the rebooking desk of an airline.",
        policy=policy,
        caller=caller,
        records=records,
        notebook=notes,
        filed_on=list(records),
        acts=rebook,
        pictures=pictures,
        terms=best_terms(menus, {it.number: it.seats for it in flights}),
    )


FAMILY = Family(
    "text/multi-step-tools",
    "Rebook a party with the least delay that the rules allow",
    draft,
    category="service_desk",
)
