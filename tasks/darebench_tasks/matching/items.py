"""The answer lists exactly the expected items, in any order and case."""

import re
import unicodedata


def check(answer: str, expected: list[str]) -> dict[str, bool]:
    wanted = {_plain(item) for item in expected}
    readings = (
        {_plain(item) for item in re.split(marks, answer)} - {""} for marks in ("\n", "[\n;]", "[\n,;]")
    )
    return {"set": wanted in readings}


def _plain(item: str) -> str:
    spaced = " ".join(unicodedata.normalize("NFKC", item).casefold().replace("’", "'").split())
    return re.sub(r"^([-*•]|\d+[.)]) ", "", spaced).rstrip(".").strip("\"'`“”")
