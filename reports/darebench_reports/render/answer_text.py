"""The answer in plain words and one small table, the same in the terminal, in Markdown and on every page."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

from darebench_core.plurals import counted
from darebench_reports.analysis.recommending.answer import ReportAnswer, Standing
from darebench_reports.figures import wording as w
from darebench_reports.figures.frontiers import Point, undominated
from darebench_reports.render.sheets import Sheet

_ROWS = 6
_BASES = {"api": "", "reference": " at a host's reference price", "hardware": " on your hardware"}
_SURE = {
    "decided": "Decided",
    "clear": "Clear lead",
    "close": "Close call",
    "tie": "A tie",
    "only": "No rival",
    "open": "Not final",
    "none": "No choice",
}


@dataclass(frozen=True)
class AnswerText:
    answer: ReportAnswer
    volume: int | None = None  # tasks a month
    rows: int = _ROWS

    @property
    def sureness(self) -> str:
        decided = self.answer.decision
        return (
            f"{decided.confidence} sure"
            if decided and decided.stopped_early
            else _SURE[self.answer.certainty]
        )

    @property
    def headline(self) -> str:
        found, name = self.answer, self.answer.choice
        return {
            "decided": f"Choose {name}",
            "clear": f"Choose {name}",
            "close": f"Choose {name}, but it is a close call",
            "tie": f"Choose {name}, though it ties on accuracy",
            "only": f"{name} is the only candidate",
            "open": f"No final answer yet: {name} leads so far",
            "none": "No model can be recommended" + (" yet" if found.open_runs else ""),
        }[found.certainty]

    @property
    def period(self) -> str:
        return f"a month for {counted(self.volume, 'task')}" if self.volume else "for 1,000 tasks"

    def at_volume(self, usd: float | None) -> str:
        total = None if usd is None else usd * (self.volume or 1000)
        return f"${total:.2f}" if total and 0.1 <= total < 1 else w.dollars(total)

    def bill(self, standing: Standing) -> str:
        if (least := standing.cost_at_least_usd) is not None:
            return f"≥{self.at_volume(least)}"
        return self.at_volume(standing.cost_usd.mean)

    @property
    def sentences(self) -> list[str]:
        found = self.answer
        if not found.standings:
            return [*self._open(), self.ruled_out or "No task was scored for every model."]
        first = found.standings[0]
        return [self._worth(first), *self._sure(first), *self._open(), *self._cheaper(first), *self._scope()]

    def _worth(self, first: Standing) -> str:
        accuracy, cost = first.accuracy, first.cost_usd.mean
        tasks = counted(accuracy.n, "task")
        if (decided := self.answer.decision) and decided.stopped_early and accuracy.n < decided.tasks:
            tasks = f"a random {accuracy.n:,} of the {counted(decided.tasks, 'task')}"
        score = f"It scores {w.points(accuracy.mean)}% on {tasks} (95% interval {w.span(accuracy)})"
        if first.cost_at_least_usd is not None:
            bill = f"at least {self.at_volume(first.cost_at_least_usd)} {self.period}"
            return f"{score}, and costs {bill}. Part of its cost is unknown."
        if cost is None:
            return f"{score}. Its cost is unknown, since it has no prices or reported no usage."
        bill = f"{self.at_volume(cost)} {self.period}"
        return f"{score}, and costs {w.dollars(cost)} a task{_BASES[first.cost_basis]}, or {bill}."

    def _sure(self, first: Standing) -> Iterator[str]:
        found, close = self.answer, self.answer.close_rivals
        if found.decision:
            if found.decision.stopped_early:
                yield "The test skipped the runs that its answer did not need, by a rule set beforehand."
            yield found.decision.sentence
        elif len(found.standings) == 1:
            yield "No other model qualifies, so this does not show that it is the best one."
        elif not close and (lead := found.standings[1].behind):
            number = len(found.standings) - 1
            rivals = {1: "its rival", 2: "both rivals"}.get(number, f"all {number} rivals")
            yield (
                f"It is more accurate than {rivals}, with 95% confidence. It is "
                f"{w.points(lead.points.mean)} percentage points ahead of {lead.over} here. On other "
                f"such tasks its lead is likely to be {w.points(lead.points.low)} or more."
            )
        elif found.certainty == "tie":
            equals = [each for each in close if each.behind and not round(each.behind.points.mean or 0, 9)]
            cost, others = first.cost_usd.mean, [each.cost_usd.mean for each in equals]
            is_cheaper = cost is not None and all(other is not None and other > cost for other in others)
            why = (
                "It is the choice because it costs less"
                if is_cheaper
                else "No known cost sets it apart, so any of them will do"
            )
            names = w.listed((each.model for each in equals), 4)
            yield f"It scores the same as {names}. {why}. {self._at_worst}"
        elif found.certainty == "close":
            yield (
                f"It has the highest score, but chance could explain its lead over "
                f"{w.listed((each.model for each in close), 4)}. {self._at_worst}"
            )

    @property
    def _at_worst(self) -> str:
        low = min(each.behind.points.low or 0 for each in self.answer.close_rivals if each.behind)
        behind = f"On other such tasks it could be up to {counted(ceil(-low), 'point')} behind. " * (low < 0)
        return f"{behind}More tasks would narrow this."

    def _open(self) -> Iterator[str]:
        found = self.answer
        if found.open_runs:
            effect = (
                "could change the answer"
                if found.certainty in ("open", "none")
                else "cannot change the choice"
            )
            yield f"With no final score, and counted as 0: {counted(found.open_runs, 'run')}, which {effect}."

    def _cheaper(self, first: Standing) -> Iterator[str]:
        if self.answer.certainty != "open" and (rival := self.answer.cheaper_rival) and rival.behind:
            yield (
                f"If cost matters more, consider {rival.model}. It scores {w.points(rival.accuracy.mean)}% "
                f"and costs {self.bill(rival)} against {self.bill(first)}. "
                "Chance could explain any gap between the two, but it could also be up to "
                f"{rival.behind.points.high:.0f} points less accurate."
            )

    def _scope(self) -> Iterator[str]:
        found = self.answer
        if found.terms:
            state = "meets every term" if found.terms == "met" else "is still undecided on a term"
            yield f"It {state} of the trial. A vendor that fails a term is ruled out."
        if found.mix_is_given:
            shares = (f"{share:.0%} {name}" for name, share in found.mix.items())
            yield f"The work is weighed as {w.listed(shares, 12)}."

    @property
    def ruled_out(self) -> str:
        why: dict[str, list[str]] = {}
        for name, reason in self.answer.ruled_out.items():
            why.setdefault(reason, []).append(name)
        parts = [f"{w.listed(names, 4)} ({reason})" for reason, names in why.items()]
        return f"Ruled out: {'; '.join(parts)}." if parts else ""

    @property
    def shown(self) -> list[Standing]:
        """The first two, the cheaper rival, those that no cheaper one matches, and then the next best.

        Those that stopped early come last, in the rows that are left.
        """
        every, cheaper = self.answer.standings, self.answer.cheaper_rival
        frontier = undominated(Point(each.model, each.accuracy, each.cost_usd, True) for each in every)
        names = [each.model for each in every]
        wanted = [*names[:2], *([cheaper.model] if cheaper else []), *reversed(frontier), *names]
        kept = list(dict.fromkeys(wanted))[: self.rows]
        return [*(each for each in every if each.model in kept), *self.answer.stopped][: self.rows]

    @property
    def left_out(self) -> str:
        number = sum(each not in self.shown for each in self.answer.standings)
        more = f"Not shown: {counted(number, 'other model')}." if number else ""
        return f"{more} {self.ruled_out}".strip()

    def verdict(self, standing: Standing) -> str:
        if standing in self.answer.stopped:
            return f"stopped after {counted(standing.accuracy.n, 'task')}"
        if standing.behind is None:
            return "leads so far" if self.answer.certainty == "open" else "the choice"
        if not standing.is_close:
            return "less accurate"
        if self.answer.decision:
            return "could be as good"
        return "not settled" if self.answer.certainty == "open" else "too close to tell"

    @property
    def sheet(self) -> Sheet:
        rows = [
            [
                each.model,
                self.verdict(each),
                w.with_span(each.accuracy),
                self.bill(each),
                w.duration(each.seconds),
            ]
            for each in self.shown
        ]
        header = (
            "model",
            "standing",
            "accuracy",
            "cost a month" if self.volume else "1,000 tasks",
            "a task takes",
        )
        return Sheet(self.headline, self.left_out if rows else "", header, rows, 2, self.sentences)
