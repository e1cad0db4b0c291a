"""Reads a Dockerfile only as far as finding its last stage."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_HEREDOC = re.compile(r"""(?:^|\s)<<-?["']?([A-Za-z_]\w*)""")


class DockerInstruction(NamedTuple):
    name: str
    text: str
    last_line: int


def last_stage(dockerfile: str) -> list[DockerInstruction]:
    """From its FROM on. It is empty if there is none."""
    found = list(_instructions(dockerfile))
    starts = [place for place, instruction in enumerate(found) if instruction.name == "FROM"]
    return found[starts[-1] :] if starts else []


def _instructions(dockerfile: str) -> Iterator[DockerInstruction]:
    parts: list[str] = []
    open_heredocs: list[str] = []
    for number, line in enumerate(map(str.strip, dockerfile.split("\n"))):
        if open_heredocs:
            open_heredocs = open_heredocs[line == open_heredocs[0] :]
        elif line and not line.startswith("#"):
            parts.append(line.removesuffix("\\"))
            if not line.endswith("\\"):
                name, *rest = " ".join(parts).split()
                yield DockerInstruction(name.upper(), " ".join(rest), number)
                parts, open_heredocs = [], _HEREDOC.findall(" ".join(rest))
