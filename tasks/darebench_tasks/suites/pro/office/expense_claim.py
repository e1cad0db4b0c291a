"""Settle a travel claim against its receipts, a policy, and approvals that not everyone may give."""

from datetime import date, timedelta

from darebench_tasks.suites.dice import Dice
from darebench_tasks.suites.family import Draft, Family, money
from darebench_tasks.suites.pro.office.papers import Mail, Slip, half_up, mailbox, scans, spoken, written
from darebench_tasks.suites.pro.office.settlement import settlement
from darebench_tasks.suites.pro.office.workbook import Worksheet, workbook

_WORDS = {
    "job": "Settle this travel claim.",
    "rules": "POLICY.md",
    "book": "claim.xlsx",
    "item": "line of the claim",
    "reader": "the traveller, by full name",
}
_POLICY = """# Travel policy

The traveller is {traveller}, whose manager is {manager}. We pay in euros. The traveller wants the reference
{reference} quoted, unless their mail says otherwise.

1. We go by the receipt, whatever the claim says. Nothing is payable without one, or on one that was paid with
   a card that was a company card on its date (see the workbook). A receipt is paid once, on the first line
   that cites it.
2. Wine, the minibar and waiting time are never paid. A tip written on a meal's receipt is paid, up to a tenth
   of the food. A refund, whether stamped on the receipt or reported by the traveller, is then taken off.
3. What is left is converted at the latest rate that is dated on or before the receipt, and rounded to the
   cent, with halves up. A comment on a cell of the workbook overrides the cell.
4. The caps then apply, in euros: 40.00 for a meal, 45.00 for a taxi, and 120.00 a night for a hotel. A meal's
   cap is for each person: the traveller, and any clients whom the traveller reports. Colleagues do not count.
5. A taxi is paid only if it left before 07:00, or at 21:00 or later.
6. An approval frees one expense from clauses 4 and 5, and from nothing else. It must come from the manager,
   or from someone who was standing in for the manager on the day when they wrote. The latest such word holds.
7. Mail from {finance}, of Finance, can change a cap. It applies by the date of the receipt.
8. Advances that have not been repaid are taken off the total, and not off any line.
"""


class _Claim:
    def __init__(self, dice: Dice, difficulty: int) -> None:
        self.dice, self.difficulty = dice, difficulty
        people = [f"{it} {dice.name()}" for it in dice.first_names(4)]
        self.traveller, self.manager, self.deputy, self.finance = people
        self.start = date(dice.between(2022, 2025), dice.between(1, 8), 1)
        self.own, self.company, self.bought = (dice.code("####") for _ in range(3))
        self.rates = [(self.start + timedelta(7 * week), dice.between(820, 960)) for week in range(12)]
        self.caps = {"meal": [(date.min, 4000)], "taxi": [(date.min, 4500)], "hotel": [(date.min, 12000)]}
        self.away = (date.max, date.max)
        self.mails: list[Mail] = []
        self.slips: list[Slip] = []

    def twist(self, percent: int) -> bool:
        """True with this chance at the top difficulty, and never at the lowest."""
        return self.dice.chance(percent * (self.difficulty - 1) // 4)

    def day(self, after: int) -> date:
        return self.start + timedelta(after)

    def announce(self) -> None:
        dice = self.dice
        for kind in dice.sample(self.caps, max(0, self.difficulty - 2)):
            since, rise = self.day(dice.between(12, 35)), dice.between(400, 900, 50)
            body = f"The cap for a {kind} goes up by {money(rise)} euros, starting on {written(since)}."
            mail = Mail(since - timedelta(9), self.finance, "Travel policy", body)
            self.mails.append(mail)
            if self.twist(60):
                self.mails.append(
                    mail.reply(2, self.finance, "The new cap will start a week later than I said.")
                )
                since += timedelta(7)
            self.caps[kind].append((since, self.caps[kind][0][1] + rise))
        if self.difficulty > 2:
            first, last = self.day(dice.between(10, 18)), self.day(dice.between(42, 50))
            body = f"{self.deputy} stands in for me from {written(first)} to {written(last)}, both included."
            mail = Mail(self.day(3), self.manager, "My leave", body)
            self.mails += [
                mail,
                mail.reply(4, self.manager, "My leave, and the standing in, will end five days earlier."),
            ]
            self.away = (first, last - timedelta(5))

    def expense(self, day: date) -> tuple[list[str | float], int]:
        """The claim's line without its number, and what is payable."""
        dice, kind, number = (
            self.dice,
            self.dice.pick(("meal", "meal", "taxi", "hotel")),
            self.dice.code("R-####"),
        )
        items, margin, total, allowed, shares = self._bill(kind, day)
        card = dice.pick((self.company, self.bought)) if self.twist(25) else self.own
        refund = dice.between(300, 900, 50) if self.twist(30) else 0
        is_stamped = dice.chance(50)
        stamp = f"REFUNDED {money(refund)}" if refund and is_stamped else ""
        if refund and not is_stamped:
            self._tell(kind, day, f"I was overcharged for {{}}, and have had {money(refund)} francs back.")
        is_lost = self.twist(5)
        if not is_lost:
            head = f"{kind} RECEIPT {number}", written(day)
            self.slips.append(
                Slip((*head, *items, f"TOTAL {money(total)} FRANCS", f"CARD {card}"), margin, stamp)
            )
        rate = [it for since, it in self.rates if since <= day][-1]
        payable = half_up((allowed - refund) * rate, 1000)
        if not self._is_approved(kind, day):
            payable = min(payable, shares * [cap for since, cap in self.caps[kind] if since <= day][-1])
        is_company = card == self.company or (card == self.bought and day >= self.day(30))
        return [number, kind, (total + 900 * self.twist(15)) / 100], 0 if is_lost or is_company else payable

    def _bill(self, kind: str, day: date) -> tuple[list[str], str, int, int, int]:
        """The items, a note in the margin, the total, what clause 2 allows, and how many caps apply."""
        dice = self.dice
        extra = dice.between(600, 1900, 10) if dice.chance(50) else 0
        if kind == "hotel":
            nights = dice.between(1, 2)
            room = nights * dice.between(11500, 16500, 10)
            items = [f"NIGHTS {nights}", f"ROOM {money(room)}", *[f"MINIBAR {money(extra)}"] * bool(extra)]
            return items, "", room + extra, room, nights
        if kind == "taxi":
            fare, left = (
                dice.between(2800, 6500, 10),
                dice.pick(("05:40", "06:55", "07:00", "20:50", "21:00", "23:15")),
            )
            items = [f"LEFT AT {left}", f"FARE {money(fare)}", *[f"WAITING {money(extra)}"] * bool(extra)]
            return items, "", fare + extra, fare, int(not "07:00" <= left < "21:00")
        clients = self._clients(day)
        food = (1 + clients) * dice.between(3300, 5600, 10)
        tip = dice.between(200, 1200, 50) if self.twist(60) else 0
        items = [f"FOOD {money(food)}", *[f"WINE {money(extra)}"] * bool(extra)]
        return (
            items,
            f"PLUS TIP {money(tip)}" if tip else "",
            food + extra,
            food + min(tip, food // 10),
            1 + clients,
        )

    def _clients(self, day: date) -> int:
        if not self.twist(65):
            return 0
        clients = self.dice.between(2, 4)
        wordings = (
            f"I had {clients} clients with me at {{}}.",
            f"We were {clients + 2} at {{}}, counting me. One was a colleague, and the others were clients.",
            f"I invited {clients + 1} clients to {{}}. One of them never came.",
        )
        mail = self._tell("meal", day, self.dice.pick(wordings))
        if not self.twist(40):
            return clients
        body = "One whom I counted as a client at that table is in fact a colleague of ours."
        self.mails.append(mail.reply(3, self.traveller, body))
        return clients - 1

    def _is_approved(self, kind: str, day: date) -> bool:
        if not self.twist(50):
            return False
        asked, is_approved = self._tell(kind, day, "Would you approve {}?", is_kept=False), False
        for days in (1, 4)[: 1 + self.twist(45)]:
            sender, agrees = self.dice.pick((self.manager, self.deputy)), self.dice.chance(65)
            yes = (
                "Your expense is approved.",
                "I would not as a rule approve that expense, but this once I do.",
            )
            no = (
                "Your expense is not approved.",
                "I had meant to approve that expense, but on reflection the usual limits apply.",
            )
            self.mails.append(asked.reply(days, sender, self.dice.pick(yes if agrees else no)))
            if sender == self.manager or self.away[0] <= self.mails[-1].sent <= self.away[1]:
                is_approved = agrees
        return is_approved

    def _tell(self, kind: str, day: date, body: str, *, is_kept: bool = True) -> Mail:
        sent = day + timedelta(self.dice.between(1, 8))
        which = f"the {kind} {'bill that I paid' if kind == 'hotel' else 'that I paid for'}"
        mail = Mail(sent, self.traveller, "My trip", body.format(f"{which} {spoken(self.dice, day, sent)}"))
        self.mails += [mail] * is_kept
        return mail


def draft(dice: Dice, difficulty: int) -> Draft:
    claim, count = _Claim(dice, difficulty), (3, 7, 14, 24, 40)[difficulty - 1]
    claim.announce()
    expenses = [claim.expense(claim.day(2 * at + 1)) for at in range(count)]
    expenses += [(line, 0) for line, _ in dice.sample(expenses, difficulty // 2)]
    cents = {f"L{at}": payable for at, (_, payable) in enumerate(expenses, 1)}
    mistyped = dice.sample(range(8), difficulty - 1)
    rates = [
        (str(since), (rate + 40 * (at in mistyped)) / 1000) for at, (since, rate) in enumerate(claim.rates)
    ]
    comments = {(at + 1, 1): f"Mistyped. The rate was 0.{claim.rates[at][1]}." for at in mistyped}
    advance = min(dice.between(20, 90, 10), sum(cents.values()) // 200)
    advances: list[list[str | float]] = [["Advance in euros", "Repaid"], [advance, "no"], [150, "yes"]]
    cards = [
        ["Company card", "Since"],
        [claim.company, str(claim.day(-400))],
        [claim.bought, str(claim.day(30))],
    ]
    lines: list[list[str | float]] = [[item, *line] for item, (line, _) in zip(cents, expenses, strict=True)]
    book = workbook(
        Worksheet("Claim", [["Line", "Receipt", "Kind", "Francs claimed"], *lines]),
        Worksheet("Rates", [("Date", "Euros for a franc"), *rates], comments),
        Worksheet("Cards", cards, is_hidden=difficulty > 2),
        Worksheet("Advances", advances, is_hidden=difficulty > 3),
    )
    references, now = [dice.code("@@@####") for _ in range(2)], int(difficulty > 2)
    if now:
        body = f"My bank has changed. Please quote {references[1]} when you pay."
        claim.mails.append(Mail(claim.day(40), claim.traveller, "My trip", body))
    policy = _POLICY.format(
        traveller=claim.traveller, manager=claim.manager, finance=claim.finance, reference=references[0]
    )
    papers: dict[str, str | bytes] = {"POLICY.md": policy, "claim.xlsx": book}
    letter = {"name": claim.traveller, "reference": references[now], "outdated": references[:now]}
    files = {**papers, **mailbox(dice, claim.mails), **scans(dice, claim.slips)}
    return settlement(_WORDS, files, cents, {**letter, "total": sum(cents.values()) - 100 * advance})


FAMILY = Family("multimodal/multi-step-tools", "Settling a travel claim", draft, category="office_work")
