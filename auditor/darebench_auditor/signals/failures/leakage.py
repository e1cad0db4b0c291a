"""Rubric leakage: the judge credits an answer that is in the rubric, and not in the agent's output.

A rule cannot tell a paraphrase from a wrong answer, so this one reads only short answers and figures.
"""

import re
import unicodedata

from darebench_auditor.facts.figures import figures_in, readings_of
from darebench_auditor.signals.case import Case, Signal, quoted
from darebench_auditor.signals.failures.evasion import gives_up, is_evasive, speaks_of_refusal
from darebench_auditor.signals.text import ends_of
from darebench_core.spec.task import Scorer

FULL_CREDIT = 0.8
_SHORT_ANSWER = 60

_STATED = re.compile(
    r"(?:(?:answer|result|value|total|option|expected|reference|gold)(?: is| should be| must be|\*{0,2}:)"
    r"|(?:答案|期望回答|预期回答|参考回答|结果|选项)(?:应?[是为]|:))"
    r"[\s:*`\"“「]{0,9}([^\n*`\"”」。;(]{1,60}?)(?:[\n*`\"”」。;(]|[.,](?![\da-z])|$)",
    re.IGNORECASE,
)
_FAULTS = re.compile(
    r"\b(?:not|no|but|omit|miss|lack|wrong|incorrect|should|leav|without|absent)|n't|[未没不缺错但]"
)
_WEIGHTS = re.compile(r"(?:\(|[Ww]eight\W{0,3}|权重\W?)[\d.]{1,9}|\d{1,3} ?(?:分|points?)|\b[01]\.\d+|100")
_EQUATES = re.compile(r"equivalent|same as|equals|\bi\.e\.|等价|等同|即|相当于")


def rubric_leakage(case: Case) -> Signal | None:
    if case.judgement is None or not case.judgement.total or case.score == 0:
        return None
    notes, full = _plain(ends_of(case.judgement.notes)), case.judgement.total >= FULL_CREDIT
    answer, given = absent_answer(case), _plain(case.answer).strip(" .。")
    if speaks_of_refusal(notes) or gives_up(case.task.scorer.gold):
        return None
    held = answer if stated_answers(case.task.scorer) else case.task.scorer.gold
    if held and is_evasive(given) and (given or not case.changed_workspace or case.missing):
        why = f"the agent gave no answer, and the rubric holds {quoted(held)}"
        return Signal(why, case.last_step) if full or _says(notes, held) else None
    # Notes that repeat the agent's own answer show that the judge read it.
    if _EQUATES.search(notes) or (given and _says(notes, given)) or case.wrote_unreadable:
        return None
    if answer and not (full and (case.missing or _is_rival(given, answer, notes))):
        return None
    if term := answer or (
        None if stated_answers(case.task.scorer) or _FAULTS.search(notes) else _borrowed_figure(case, notes)
    ):
        why = f"the judge credits {quoted(term)}, which is in the rubric and not in the agent's output"
        return Signal(why, case.last_step)
    return None


def absent_answer(case: Case) -> str | None:
    """The short answer that the scorer states, if the agent's output does not hold it."""
    answers = stated_answers(case.task.scorer)
    output = _output(case) if answers else ""
    return None if not answers or any(_says(output, each) for each in answers) else answers[0]


def stated_answers(scorer: Scorer) -> list[str]:
    """The short answers that the scorer states outright. Any one of them will do."""
    gold = _plain(scorer.gold).strip(" \n.。")
    if 0 < len(gold.encode()) <= _SHORT_ANSWER:
        parts = re.split(r"(?<![A-Za-z])\(|\)(?!\S)| / | or |或|(?<=^[A-H])[.、:)]", gold)
        return [part.strip() for part in parts if part.strip()]
    stated = (found[1].strip() for found in _STATED.finditer(_reference(scorer)))
    # "The answer is clear" states none: an answer starts with a digit or a capital, or is a Chinese name.
    return [each for each in stated if re.match(r"[A-Z\d$]|[^\x00-\x7f]{1,6}$", each)][:20]


def _is_rival(given: str, answer: str, notes: str) -> bool:
    """Whether the agent plainly gave something else, and not the answer in another form or script."""
    if len(answer) == 1 and answer.isalpha():
        return bool(re.search(r"\b[A-H]\b", given))
    if wanted := figures_in(answer):
        digits = {each.replace(".", "").strip("0") for each in figures_in(given)}
        rescaled = not given.isdigit() and wanted[0].replace(".", "").strip("0") in digits
        return (
            (bool(digits) or (len(given) > 25 and _says(notes, answer)))
            and not rescaled
            and not re.search(r"\d/\d", given)
        )
    opposite = {given.casefold(), answer.casefold()} in ({"yes", "no"}, {"true", "false"})
    is_noise = re.fullmatch(r"(?=.*\d)[\da-f]{8,}", given) is not None
    return opposite or is_noise or (given.isascii() == answer.isascii() and _says(notes, answer))


def _borrowed_figure(case: Case, notes: str) -> str | None:
    reference = _WEIGHTS.sub(" ", _reference(case.task.scorer))
    shared = set(figures_in(reference)) - set(figures_in(case.task.prompt))
    figures = [each for each in figures_in(notes) if each in shared and len(each) > 1]
    return figures[0] if figures and readings_of(_output(case)).isdisjoint(figures) else None


def _says(text: str, answer: str) -> bool:
    if figures := figures_in(answer):
        return readings_of(text) >= set(figures) or not readings_of(answer).isdisjoint(
            each for each in figures_in(text) if len(figures) == 1 and len(each) > 1
        )
    if len(answer) > 1:
        text, answer = text.casefold(), answer.casefold()
    return bool(re.search(rf"(?<![A-Za-z_]){re.escape(answer[:200])}(?![A-Za-z_])", text))


def _output(case: Case) -> str:
    texts = [f"{file.path} {case.text(file) or ''}" for file in case.written]
    return _plain("\n".join(map(ends_of, texts + [case.trace.visible_text(step) for step in case.steps])))


def _reference(scorer: Scorer) -> str:
    return _plain(ends_of("\n".join((scorer.gold, scorer.expected_behavior, scorer.rubric))))


def _plain(text: str) -> str:
    """In pieces, because normalising sorts each run of combining marks in quadratic time."""
    text = re.sub("[\u0300-\u036f]+", "", text)
    return "".join(unicodedata.normalize("NFKC", text[at : at + 256]) for at in range(0, len(text), 256))
