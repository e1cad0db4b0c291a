"""The answer holds one number, no further than the tolerance from the expected one."""

import re
import unicodedata
from decimal import Decimal

_NUMBER = re.compile(
    r"(?<![A-Za-z\d_.])-?(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d*\.\d+|\d+)(?:[eE][-+]?\d{1,3})?"
)


def check(answer: str, expected: str, tolerance: str) -> dict[str, bool]:
    text = re.sub("[$€£¥₹]", "", unicodedata.normalize("NFKC", re.sub("[²³]", "", answer))).replace("−", "-")
    numbers = {Decimal(number.replace(",", "")) for number in _NUMBER.findall(text)}
    return {"numeric": len(numbers) == 1 and abs(numbers.pop() - Decimal(expected)) <= Decimal(tolerance)}
