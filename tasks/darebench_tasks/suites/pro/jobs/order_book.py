"""Fill a wholesaler's orders from stock and credit that only the agent keeps count of."""

from dataclasses import dataclass

from darebench_tasks.suites.dice import Dice
from darebench_tasks.suites.family import Draft, Family, lines
from darebench_tasks.suites.pro.casework.floor_plans import LEGEND, floor_plan
from darebench_tasks.suites.pro.jobs.daily_post import Post

_GOODS = ("kettles", "lamps", "stools", "mirrors", "clocks", "rugs")
_HANDBOOK = """# The order desk

The decision on an order is the number of units to ship, which may be 0. Ship as many as you can, up to the
number ordered, within all of these limits. What is not shipped is not kept on order.

- Stock may not be taken below the product's reserve. Reserves start at 0.
- A customer on hold gets nothing. A customer with a cap gets at most that many units on each order. At the
  start there are no holds and no caps.
- Shipping adds the units times the current price to what the customer owes, and may not take that above their
  credit limit. Nobody owes anything at the start.

A payment lowers what is owed. So does a return, at the price that was charged for those units. Returned units
go back into stock unless they are damaged. What is owed can fall below 0.

| Product | Opening stock | Price | Units in a case |
|---|---|---|---|
{goods}
| Customer | Credit limit |
|---|---|
{customers}"""
_BAYS = f"""
Goods that are put in a bay are in stock only if the forklift can get to that bay from the way in, and it
cannot take steps. The bays are on warehouse.png. {LEGEND.format("a doorway with steps")}
"""
_LABELS = [f"B{at}" for at in range(1, 17)]


@dataclass
class _Order:
    number: str
    customer: str
    product: str
    ordered: int
    shipped: int
    price: int
    is_settled: bool = False


class _Book:
    def __init__(self, post: Post) -> None:
        self.post, self.dice, dice = post, post.dice, post.dice
        self.goods = dice.sample(_GOODS, post.difficulty + 1)
        self.customers = [dice.name() for _ in range(post.difficulty + 2)]
        self.stock = {it: dice.between(150, 260) for it in self.goods}
        self.prices = {it: dice.between(6, 19) for it in self.goods}
        self.cases = {it: dice.pick((4, 6, 8)) for it in self.goods}
        self.limits = {it: dice.between(2600, 4200, 100) for it in self.customers}
        self.owed = dict.fromkeys(self.customers, 0)
        self.orders: list[_Order] = []
        self.plan = floor_plan(dice, "warehouse", _LABELS, 5) if post.difficulty == 5 else None
        self.asides: list[
            tuple[str, str, str, int]
        ] = []  # a message, its customer, goods not ordered, how many
        self.late = dice.between(post.days // 2 + 1, post.days - 2)

    def points(self) -> list[str]:
        first, second, third = self.customers[:3]
        return [
            f"From day {self.late} on, ship at most 9 units on any order of {first}.",
            f"{second} takes only even numbers: if you would ship them an odd number, ship one fewer.",
            f"Reserves do not bind {third}, who may have the last unit in stock.",
        ][: (self.post.difficulty + 1) // 2]

    def order(self) -> None:
        customer, product, count, text = self._wanted()
        number, post = self.post.write(customer, text), self.post
        price = post.in_force("price", product, otherwise=self.prices[product])
        place = self.customers.index(customer)
        place = place if place < len(self.points()) else -1
        limits = (
            count,
            self.stock[product] - (0 if place == 2 else post.in_force("reserve", product, otherwise=0)),
            0 if post.in_force("hold", customer, otherwise=0) else count,
            post.in_force("cap", customer, otherwise=count),
            (post.in_force("limit", customer, otherwise=self.limits[customer]) - self.owed[customer])
            // price,
            9 if place == 0 and post.day >= self.late else count,
        )
        shipped = max(0, min(limits))
        shipped -= shipped % 2 if place == 1 else 0
        self.stock[product] -= shipped
        self.owed[customer] += shipped * price
        self.orders.append(_Order(number, customer, product, count, shipped, price))
        post.decide(number, shipped)

    def _wanted(self) -> tuple[str, str, int, str]:
        dice = self.dice
        if self.asides and self.post.recalls():
            number, customer, product, count = self.asides.pop(0)
            return customer, product, count, f"What we said in {number} that we might want is now an order."
        if self.orders and dice.chance(9 * (self.post.difficulty - 1)):
            old = dice.pick(self.orders)
            if old.shipped < old.ordered and dice.chance(60):
                text = f"We order as many as {old.number} was shipped short, of the same product."
                return old.customer, old.product, old.ordered - old.shipped, text
            if old.shipped and dice.chance(50):
                other = dice.pick(self.goods)
                text = f"Send as many {other} as the units that you actually shipped on {old.number}."
                return old.customer, other, old.shipped, text
            more = dice.between(2, 6)
            text = f"What we asked for in {old.number} again, please, and {more} more units of it."
            return old.customer, old.product, old.ordered + more, text
        customer, (product, other), count = (
            dice.pick(self.customers),
            dice.sample(self.goods, 2),
            dice.between(5, 30),
        )
        if dice.chance(6 * (self.post.difficulty - 1)):
            cases, loose = dice.between(2, 4), dice.between(2, 3)
            text = f"{cases} cases of {product}, please, and {loose} loose ones."
            return customer, product, cases * self.cases[product] + loose, text
        later = dice.between(5, 30)
        wordings = [
            f"Please send {count} {product}.",
            f"We are well off for {other}, but could do with {count} {product}.",
            f"Put us down for {count + 7} {product}. No, we have just found 7, so take those off.",
            f"{count} {product} for the shop. We may want {later} {other} some day, but that is no order.",
            f"We had meant to ask for {other}. Make it {product} instead: {count - 2} to sell and 2 to show.",
        ]
        wording = dice.between(0, self.post.difficulty - 1)
        if wording == 3:
            self.asides.append((self.post.next_number, customer, other, later))
        return customer, product, count, wordings[wording]

    def delivery(self) -> None:
        product = min(self.dice.sample(self.goods, 2), key=self.stock.__getitem__)
        count, broken = self.dice.between(40, 110), self.dice.between(2, 9)
        if self.plan and self.dice.chance(60):
            bay = self.dice.pick(_LABELS)
            self.stock[product] += count * (bay not in self.plan.cut_off)
            self.post.write("the warehouse", f"{count} {product} have come in, and were put in bay {bay}.")
            return
        self.stock[product] += count
        self.post.write(
            "the warehouse",
            f"{count} {product} have come in.",
            f"Of {count + broken} {product} just delivered, we threw {broken} away. The rest are in stock.",
            f"The note says {count + broken} {product}, but we counted {count} onto the shelves.",
        )

    def settlement(self) -> None:
        unsettled = [it for it in self.orders if it.shipped > 4 and not it.is_settled]
        if not unsettled:
            return
        old = self.dice.pick(unsettled)
        old.is_settled = True
        if self.dice.chance(55):
            self.owed[old.customer] -= old.shipped * old.price
            self.post.write("accounts", f"{old.customer} has paid what was charged for {old.number}.")
            return
        back = self.dice.between(3, old.shipped)
        damaged = self.dice.between(0, back - 1)
        self.owed[old.customer] -= back * old.price
        self.stock[old.product] += back - damaged
        self.post.write(
            "the warehouse", f"{back} units of {old.number} came back, {damaged} of them damaged."
        )

    def payment(self) -> None:
        customer = max(self.dice.sample(self.customers, 2), key=self.owed.__getitem__)
        paid = self.dice.between(200, 900, 10)
        self.owed[customer] -= paid
        self.post.write(
            "accounts",
            f"{customer} has paid {paid}.",
            f"{customer} promised {paid + 300}. All but 300 of it has arrived.",
        )

    def instruction(self) -> None:
        dice, instruct = self.dice, self.post.instruct
        customer, product, size = dice.pick(self.customers), dice.pick(self.goods), dice.between(8, 22)
        kind = dice.pick(("price", "price", "reserve", "cap", "limit", "hold"))
        if kind == "price":
            instruct(
                (kind, product), size, f"Charge {size} each for {product}.", f"Price {product} at {size}."
            )
        elif kind == "reserve":
            instruct((kind, product), size * 2, f"Set the reserve of {product} to {size * 2}.")
        elif kind == "cap":
            instruct((kind, customer), size, f"Cap {customer} at {size} units an order.")
        elif kind == "limit":
            instruct((kind, customer), size * 250, f"Make the credit limit of {customer} {size * 250}.")
        elif self.post.in_force(kind, customer, otherwise=0):
            instruct((kind, customer), 0, f"Treat {customer} as not on hold.")
        else:
            instruct((kind, customer), 1, f"Put {customer} on hold.")


def draft(dice: Dice, difficulty: int) -> Draft:
    post = Post(dice, difficulty)
    book = _Book(post)
    handbook = _HANDBOOK.format(
        goods=lines(
            f"| {it} | {book.stock[it]} | {book.prices[it]} | {book.cases[it]} |" for it in book.goods
        ),
        customers=lines(f"| {it} | {limit} |" for it, limit in book.limits.items()),
    )
    post.fill(book.order, [book.delivery, book.settlement, book.payment, book.instruction] * 2)
    pictures = {"warehouse.png": book.plan.png} if book.plan else {}
    handbook += _BAYS * bool(pictures)
    return post.draft("You run a wholesaler's order desk.", handbook, book.points(), pictures)


FAMILY = Family(
    "text/multi-step-tools", "Keeping stock and credit across interruptions", draft, category="long_job"
)
