"""Which changes to the surface keep programs working.

A line is `SUBJECT: FACT`, or a bare subject. Most facts are offers, which may be added and never removed.
A demand is what a program must do or put up with, so it may be lifted, and never added to an old subject.
"""

import re
from dataclasses import dataclass

_DEMANDS = ("requires ", "may be null")
_LIFTED = "(lifted) "
_BOUND = re.compile(r"(.*: requires \w+ ([<>]))(=?) (\S+)")


@dataclass(frozen=True)
class Changes:
    broken: list[str]
    new: list[str]


def changes(recorded, offered):
    recorded, offered = set(recorded), set(offered)
    lifted = {line for line in recorded if _fact(line).startswith(_LIFTED)}
    demanded = {line for line in recorded if _is_demand(line)}
    standing = {line for line in demanded if _lifting(line) not in lifted}
    old_subjects, subjects = set(map(_subject, recorded)), set(map(_subject, offered))
    gone = {
        line
        for line in recorded - offered - demanded - lifted
        if line not in subjects and _widened(line) not in offered
    }
    imposed = {
        line
        for line in offered - standing
        if _is_demand(line) and _subject(line) in old_subjects
        if not any(_is_looser(line, old) for old in standing)
    }
    new = (offered - recorded - imposed) | set(map(_lifting, standing - offered))
    return Changes(
        [f"- {line}" for line in sorted(gone)] + [f"+ {line}" for line in sorted(imposed)], sorted(new)
    )


def _subject(line):
    return line.partition(": ")[0]


def _fact(line):
    return line.partition(": ")[2]


def _is_demand(line):
    return _fact(line).startswith(_DEMANDS)


def _lifting(line):
    return f"{_subject(line)}: {_LIFTED}{_fact(line)}"


def _widened(line):
    return re.sub(r': takes ".*"$', ": takes string", line).replace(": takes integer", ": takes number")


def _is_looser(line, old):
    now, was = _BOUND.fullmatch(line), _BOUND.fullmatch(old)
    if not (now and was and now[1] == was[1]):
        return False
    sign = 1 if now[2] == "<" else -1
    return (sign * float(now[4]), now[3]) >= (sign * float(was[4]), was[3])
