"""Prints a report's tables and notes. It imports no analysis, since a cached report needs none."""

import textwrap
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from darebench._cli.terminal import joined, padded, say

if TYPE_CHECKING:
    from darebench_reports.render.sheets import Sheet

fill = partial(textwrap.fill, width=100, break_on_hyphens=False, break_long_words=False)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(fill(note, initial_indent="note: ", subsequent_indent=" " * 6), "yellow")


def print_sheet(sheet: "Sheet") -> None:
    """Rich takes most of a second to lay out the tables of 42 models, and these need only padding."""
    title, caption, titles, cells, labels, lead = sheet  # from the cache, it is a plain tuple
    header, *rows = map(joined, padded([titles, *cells], [at >= labels for at in range(len(titles))]))
    say(title, "bold")
    for sentence in lead:
        say(fill(sentence))
    if lead:
        say()
        if not rows:
            return
    if caption:
        say(fill(caption), "dim")
    say(header, "underline")
    say("\n".join(rows) + "\n")
