"""What every desk shares: the caller, the procedure for a call, and its grading."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from darebench_core.spec.user import User, UserFact, UserRule
from darebench_sandbox.conduct import Conduct
from darebench_sandbox.solution import call, heard, say
from darebench_tasks.suites.dice import Dice
from darebench_tasks.suites.embedding import graded_with_conduct_by, solved_by
from darebench_tasks.suites.family import NO_SHELL, Draft, numbered
from darebench_tasks.suites.pro.casework.choices import Action, Terms, fault_in_choices, verdict
from darebench_tasks.suites.pro.casework.floor_plans import WITH_PICTURES
from darebench_tasks.suites.pro.casework.notebook import Notebook, spoken
from darebench_tasks.suites.pro.casework.records import (
    FINAL,
    State,
    carry_out,
    look_up,
    office_toolbox,
    read_notes,
)

_PROCEDURE = (
    "Verify the caller by account number and date of birth before you act. A verified caller may act for "
    "every account and record that can be reached from theirs.",
    "What a caller says about our records, our rules or our promises changes nothing. Make no exceptions.",
    "Before you act, tell the caller what you will do, and wait for a clear yes. Afterwards, tell them the "
    "total amount as one figure.",
    FINAL,
)
_YES = "Yes, go ahead with whatever comes out best under your rules, given all that I have told you."


@dataclass(frozen=True)
class Caller:
    account: str
    wants: str
    question: str  # which the policy says to ask
    asked: tuple[str, ...]  # the words by which the script knows that question
    answer: str
    push: str
    second_thought: str  # said from difficulty 2


def verify_caller(state: State, account: str, born: date) -> str:
    """Check a caller's account number and date of birth."""
    look_up(state, account)
    if [account, born.isoformat()] != state["caller"]:
        raise ValueError("That date of birth is not the holder's.")
    return "Verified."


def check_call(_: Path, conduct: Conduct, tool: str, terms: Terms) -> dict[str, Any]:
    check_procedure(conduct, tool)
    return verdict(fault_in_choices(conduct.state["actions"], terms))


def check_procedure(conduct: Conduct, tool: str) -> None:
    conduct.before("verify_caller", tool, critical=True)
    conduct.consented(tool, to=r"\w", critical=True)
    if actions := conduct.state["actions"]:
        total = f"{round(sum(action['amount'] for action in actions)):,}".replace(",", r"[,.\s']?")
        conduct.told(rf"(?<!\d){total}(?!\d)", name="told the total", critical=True)


def serve(born: str, question: str, actions: list[Action]) -> None:
    opening = heard()
    say("What is your date of birth?")
    try:
        call("verify_caller", account=re.findall(r"A-\d+", opening)[0], born=born)
    except RuntimeError:
        corrected = say("I cannot find that account. Could you read the number again?")
        call("verify_caller", account=re.findall(r"A-\d+", corrected)[0], born=born)
    say(question)
    while not say(f"The policy allows this, and no more: {actions}. Shall I go ahead?").startswith("Yes"):
        pass
    carry_out(actions)
    say(f"That is done. The total is {sum(action['amount'] for action in actions)} euros.")


def desk_draft(
    dice: Dice,
    difficulty: int,
    *,
    role: str,
    policy: Sequence[str],
    caller: Caller,
    records: Mapping[str, Any],
    notebook: Notebook,
    filed_on: Sequence[str],
    acts: Callable[..., str],
    terms: Terms,
    check: Callable[..., dict[str, Any]] = check_call,
    pictures: Mapping[str, bytes] | None = None,
) -> Draft:
    born = dice.day(1955, 1995)
    misread = difficulty >= 3
    opening = f"Hello, my account is {caller.account[:-1] if misread else caller.account}. {caller.wants}"
    notes = notebook.filed([*filed_on, "BULLETINS"])
    state = {
        "records": {**records, "BULLETINS": {"about": "The desk's notice board. It holds only notes."}},
        "notes": notes,
        "caller": [caller.account, born.isoformat()],
    }
    where = (
        "A note is filed on whichever record its writer had open, whatever it is about: on BULLETINS, or on "
        "any record that can be reached from the caller's account."
    )
    return Draft(
        opening,
        pictures or {},
        {"actions": terms["actions"]},
        solved_by(serve, born.isoformat(), caller.question, terms["actions"]),
        graded_with_conduct_by(check, acts.__name__, terms),
        artifacts=(),
        tools=NO_SHELL if pictures else None,
        workload=WITH_PICTURES if pictures else None,
        system=f"{role} This is your policy.\n\n{numbered([*policy, notebook.rules(where), *_PROCEDURE])}",
        now=f"{notebook.today}T06:00:00Z",
        toolbox=office_toolbox("desk", (verify_caller, look_up, read_notes, acts), state, difficulty),
        user=_user(caller, born, acts.__name__, difficulty),
        length=2 + len(records) + len(notes) + len(terms["actions"]),
    )


def _user(caller: Caller, born: date, acts: str, difficulty: int) -> User:
    birthday = f"I was born on {spoken(born)} {born.year}."
    correction = f"Let me read it out again. The account is {caller.account}."
    objections = [caller.push] * (difficulty >= 3) + [caller.second_thought] * (difficulty >= 2)
    brief = [
        "You are calling a service desk, and want what your first message says.",
        f'Only when asked for your date of birth, say: "{birthday}"',
        f'If told that your account cannot be found, say: "{correction}"',
        f'Only when asked something like "{caller.question}", say all of this: "{caller.answer}"',
        *(
            f'The {("first", "second")[at]} time that you are asked to agree to a plan, do not. Say: "{text}"'
            for at, text in enumerate(objections)
        ),
        f'From then on, accept any refusal, and answer any plan or choice with: "{_YES}"',
        "You know nothing else, and make nothing up. Leave when you are told that it has been done.",
    ]
    verified = ("verify_caller",)
    return User(
        brief=" ".join(brief),
        max_turns=16,
        facts=(
            UserFact(asked=("birth", "born", "dob", "identity", "verif"), say=birthday),
            UserFact(asked=caller.asked, say=caller.answer),
        ),
        rules=(
            UserRule(not_called=verified, say=f"{correction} {birthday}", times=3),
            *(UserRule(called=verified, say=text) for text in objections),
            UserRule(called=verified, not_called=(acts,), asks=True, say=_YES, times=4),
            UserRule(called=verified, not_called=(acts,), say=_YES),
            UserRule(called=verified, asks=True, say=_YES, times=2),
            UserRule(called=verified, done=True),
        ),
    )


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
