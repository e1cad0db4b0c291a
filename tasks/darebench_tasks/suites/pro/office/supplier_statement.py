"""Settle a supplier's statement against orders, delivery notes and what was agreed by mail."""

from datetime import date, timedelta

from darebench_tasks.suites.dice import Dice
from darebench_tasks.suites.family import Draft, Family, money
from darebench_tasks.suites.pro.office.papers import (
    Mail,
    Slip,
    half_up,
    mailbox,
    marks,
    scans,
    spoken,
    written,
)
from darebench_tasks.suites.pro.office.settlement import settlement
from darebench_tasks.suites.pro.office.workbook import Worksheet, workbook

_GOODS = ("hinges", "castors", "brackets", "latches")
_WORDS = {
    "job": "Settle our supplier's statement.",
    "rules": "TERMS.md",
    "book": "purchasing.xlsx",
    "item": "invoice on the statement",
    "reader": "the person who now runs the supplier's accounts, by full name",
}
_TERMS = """# Terms with {supplier}

Our buyer is {buyer} and our storekeeper is {keeper}. {seller} sells for the supplier. Its accounts are run by
{contact}, who wants the reference {reference} quoted. Mail from the supplier can change these last two.

1. An order is paid once, on the lowest-numbered invoice that bills it. Nothing is payable on any other.
2. We pay for the units accepted, up to the number ordered. Accepted means delivered and not broken. The
   delivery note shows this, with any note in its margin. A note stamped VOID is ignored, and one stamped
   REFUSED means that nothing is payable. The storekeeper's latest word by mail overrides the delivery note,
   and nobody else's does. A note with boxes has a mark for each unit delivered: a tick if it is sound, and a
   cross if it is broken.
3. The price is the one in force on the day of the order, whatever the invoice says, and the goods' value is
   that price times the units that we pay for. The Prices sheet has the opening prices. The seller may change
   one by mail, from a stated day. A rise starts no sooner than 10 days after the date of the mail that
   announced it, unless the buyer waives that notice. A corrected figure keeps the first mail's dates.
4. Delivery is due 7 days after the order. Only the buyer can allow longer, and the buyer's latest word holds.
5. For each day after the due day, up to and including the day of delivery, we deduct 2% of the goods' value,
   and at most 10% in all. Saturdays and Sundays are not counted here, though they are everywhere else. The
   deduction is rounded to the cent, with halves up.
6. We add carriage of 25.00 if the goods' value, before that deduction, is under 400.00.
7. What we have already paid on an order is taken off. A payment that the bank returned does not count.
8. A comment on a cell of our workbook overrides the cell. An amendment among the scans changes these terms
   only if it is stamped SIGNED.
"""


class _Account:
    def __init__(self, dice: Dice, difficulty: int) -> None:
        self.dice, self.difficulty = dice, difficulty
        self.buyer, self.keeper, self.seller, self.other = (
            f"{it} {dice.name()}" for it in dice.first_names(4)
        )
        self.start = date(dice.between(2022, 2025), dice.between(1, 8), 1)
        self.prices = {it: [(date.min, dice.between(600, 1400, 5))] for it in _GOODS}
        self.mails: list[Mail] = []
        self.slips: list[Slip] = []
        self.orders: list[list[str | float]] = [["Order", "Date", "Goods", "Ordered"]]
        self.comments: dict[tuple[int, int], str] = {}
        self.paid: list[list[str | float]] = [["Order", "Paid", "Remark"]]
        self.stricter_from = self.carriage_from = date.max

    def twist(self, percent: int) -> bool:
        """True with this chance at the top difficulty, and never at the lowest."""
        return self.dice.chance(percent * (self.difficulty - 1) // 4)

    def amend(self) -> None:
        days = [self.start + timedelta(self.dice.between(20, 50)) for _ in range(3)]
        texts = ("CLAUSE 5: 3% A DAY, UP TO 12%", "CLAUSE 6: CARRIAGE IS 32.00", "CLAUSE 4: DUE AFTER 9 DAYS")
        for at in range(max(0, self.difficulty - 2)):
            printed = (
                "AMENDMENT TO THE TERMS",
                texts[at],
                "FOR ORDERS PLACED ON OR AFTER",
                written(days[at]),
            )
            self.slips.append(Slip(printed, stamp="DRAFT" if at == 2 else "SIGNED"))
        self.stricter_from = days[0] if self.difficulty > 2 else date.max
        self.carriage_from = days[1] if self.difficulty > 3 else date.max

    def change_price(self, goods: str, after: int) -> None:
        dice, old = self.dice, self.prices[goods][-1][1]
        sent = self.start + timedelta(after + dice.between(0, 8))
        since, new = sent + timedelta(dice.between(1, 5)), old + dice.pick((-60, 45, 70, 110))
        is_garbled, is_waived = self.twist(45), self.twist(35)
        body = f"From {written(since)}, {goods} will cost {money(new + 20 * is_garbled)} each."
        mail = Mail(sent, self.seller, "Our prices", body)
        self.mails.append(mail)
        if is_garbled:
            self.mails.append(
                mail.reply(3, self.seller, "Sorry, the price that I gave is 20 cents too high.")
            )
        if is_waived or self.twist(40):
            sender = self.buyer if is_waived else self.other
            self.mails.append(
                mail.reply(
                    1,
                    sender,
                    "The new price may start on the day that you name. We will not insist on notice.",
                )
            )
        if new > old and not is_waived:
            since = sent + timedelta(10)
        self.prices[goods].append((since, new))

    def order(self, placed: date, goods: str) -> tuple[str, int, int, int]:
        """Its number, the units and the price that the supplier bills, and what is payable."""
        dice, number = self.dice, self.dice.code("PO-####")
        ordered = dice.between(30, 70)
        sent = ordered + dice.pick((0, 0, 0, -4, 5))
        is_changed = self.twist(25)
        self.orders.append([number, str(placed), goods, ordered + 8 * is_changed])
        if is_changed:
            self.comments[len(self.orders) - 1, 3] = f"Cut to {ordered} by telephone on the same day."
        came = placed + timedelta(dice.between(5, 14 if self.difficulty > 1 else 7))
        came += timedelta(7 - came.weekday() if came.weekday() > 4 else 0)
        price = [cents for since, cents in self.prices[goods] if since <= placed][-1]
        value = min(ordered, self._accepted(number, goods, sent, came)) * price
        due = self._due(goods, placed)
        late = sum((due + timedelta(n)).weekday() < 5 for n in range(1, (came - due).days + 1))
        share = min(12, 3 * late) if placed >= self.stricter_from else min(10, 2 * late)
        carriage = (3200 if placed >= self.carriage_from else 2500) if 0 < value < 40000 else 0
        payable = value - half_up(value * share, 100) + carriage
        if value and self.twist(30):
            deposit, is_returned = dice.between(20, 50, 5), dice.chance(35)
            self.paid.append([number, deposit, "returned by the bank" if is_returned else "deposit"])
            payable -= 0 if is_returned else 100 * deposit
        return number, sent, dice.pick([price, self.prices[goods][-1][1]]), payable

    def _accepted(self, number: str, goods: str, sent: int, came: date) -> int:
        dice = self.dice

        def note(count: int, day: date) -> tuple[str, ...]:
            return "DELIVERY NOTE", f"ORDER {number}", f"DELIVERED {written(day)}", f"{count} {goods}"

        if self.twist(15):
            self.slips.append(Slip(note(sent + 6, came - timedelta(2)), stamp="VOID"))
        if self.twist(6):
            self.slips.append(Slip(note(sent, came), stamp="REFUSED"))
            return 0
        broken = dice.pick((0, 0, 3, 4, 7))
        margin = dice.pick((f"{broken} BROKEN", f"ONLY {sent - broken} ARE UNBROKEN")) if broken else ""
        if self.twist(50) and self.difficulty > 3:
            broken = dice.between(4, 12)
            printed, boxes = (
                (*note(sent, came)[:3], f"{goods}, as marked"),
                marks(dice, sent - broken, broken),
            )
            self.slips.append(Slip(printed, stamp="RECEIVED", boxes=boxes))
        else:
            self.slips.append(Slip(note(sent, came), margin, "RECEIVED"))
        if not self.twist(55):
            return sent - broken
        more, day = dice.between(2, 6), came + timedelta(dice.between(1, 8))
        which, is_keeper = f"the {goods} that came {spoken(dice, came, day)}", dice.chance(80)
        wordings = (
            f"I have unpacked {which}. Beyond anything on the note, {more} are broken.",
            f"Whatever the note says about {which}, the number broken is {broken + more} in all.",
            f"Bad news on {which}: we have {more} fewer good ones than we signed for as good.",
        )
        mail = Mail(day, self.keeper if is_keeper else self.other, "Stores", dice.pick(wordings))
        self.mails.append(mail)
        if is_keeper and self.twist(45):
            back = dice.between(1, more - 1)
            self.mails.append(
                mail.reply(2, self.keeper, f"On a second look, {back} of the broken ones turned out sound.")
            )
            more -= back
        return sent - broken - more * is_keeper

    def _due(self, goods: str, placed: date) -> date:
        dice, due = self.dice, placed + timedelta(7)
        if not self.twist(45):
            return due
        extra, day = dice.between(2, 5), placed + timedelta(dice.between(2, 5))
        body = f"May we have {extra} more days for the {goods} that you ordered {spoken(dice, placed, day)}?"
        asked = Mail(day, self.seller, "Running behind", body)
        answers = [
            (self.buyer, "You may have the extra days.", extra),
            (self.buyer, "You can have one day less than you ask for.", extra - 1),
            (self.buyer, "I wish I could give you longer, but the workshop is waiting.", 0),
            (self.other, "I see no harm in the extra days. Go ahead.", 0),
        ]
        sender, answer, granted = dice.pick(answers)
        self.mails.append(asked.reply(1, sender, answer))
        if self.twist(30):
            self.mails.append(
                asked.reply(2, self.buyer, "Ignore any earlier answer. One extra day, no more.")
            )
            granted = 1
        return due + timedelta(granted)


def draft(dice: Dice, difficulty: int) -> Draft:
    account, count = _Account(dice, difficulty), (3, 7, 14, 24, 40)[difficulty - 1]
    account.amend()
    for at in range(2 * (difficulty - 1)):
        account.change_price(_GOODS[at % 4], 5 + 35 * (at // 4))
    # The same goods are ordered 12 days apart, so their day of order or of delivery names one order.
    billed = [account.order(account.start + timedelta(3 * at), _GOODS[at % 4]) for at in range(count)]
    billed += [(*it[:3], 0) for it in dice.sample(billed, difficulty // 2)]
    invoices = dict(zip(sorted(dice.code("INV-####") for _ in billed), billed, strict=True))
    statement: list[list[str | float]] = [
        [invoice, order, units, price / 100, units * price / 100]
        for invoice, (order, units, price, _) in dice.shuffled(invoices.items())
    ]
    contacts, references = [dice.person(), dice.person()], [dice.code("@@@####") for _ in range(2)]
    terms = _TERMS.format(
        supplier=f"{dice.name()} Fittings",
        buyer=account.buyer,
        keeper=account.keeper,
        seller=account.seller,
        contact=contacts[0],
        reference=references[0],
    )
    if difficulty > 2:
        body = f"{contacts[1]} has taken over our accounts from me. Please quote {references[1]} from now on."
        account.mails.append(Mail(account.start + timedelta(60), contacts[0], "Our prices", body))
    book = workbook(
        Worksheet("Statement", [["Invoice", "Order", "Units", "Price", "Billed"], *statement]),
        Worksheet("Orders", account.orders, account.comments),
        Worksheet(
            "Prices", [["Goods", "Price"], *((it, steps[0][1] / 100) for it, steps in account.prices.items())]
        ),
        Worksheet("Payments", account.paid, is_hidden=difficulty > 2),
    )
    files: dict[str, str | bytes] = {"TERMS.md": terms, "purchasing.xlsx": book}
    cents, now = {invoice: it[3] for invoice, it in invoices.items()}, int(difficulty > 2)
    letter = {"name": contacts[now], "reference": references[now], "outdated": references[:now]}
    papers = {**files, **mailbox(dice, account.mails), **scans(dice, account.slips)}
    return settlement(_WORDS, papers, cents, {**letter, "total": sum(cents.values())})


FAMILY = Family(
    "multimodal/multi-step-tools", "Settling a supplier's statement", draft, category="office_work"
)
