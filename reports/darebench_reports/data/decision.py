"""What a campaign's `stop:` decided, and whether today's scores still bear it out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from darebench_core.evidence.derived.decisions import bounds_of, rule_of, scores_from
from darebench_core.evidence.derived.names import model_names
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.plurals import counted
from darebench_reports.data.facts import Fact


@dataclass(frozen=True)
class Decided:
    leader: str | None  # None against a baseline
    runs_used: int
    runs_planned: int
    known: bool
    outdated: bool  # scores have changed since, and no longer lead to it
    margin: float
    risk: float
    tasks: int  # that it is about
    baseline: str | None
    passed: bool | None
    stopped_early: tuple[str, ...]

    @classmethod
    def of(cls, campaign: CampaignEvidence, facts: Mapping[str, Sequence[Fact]]) -> "Decided | None":
        """It takes the facts of all the plan's models, by alias."""
        found, stop = campaign.decision, campaign.plan.stop
        if not (found and found.answer and stop and found.used.keys() <= facts.keys()):
            return None
        every = [fact for alias in found.used for fact in facts[alias] if fact.status != "not_applicable"]
        bounds = {fact.run_id: bounds_of(fact.raw, fact.audited) for fact in every}
        rule, names = rule_of(campaign, found.baseline), model_names(campaign)
        outdated = rule.replay(scores_from(campaign.plan, bounds)) != found.answer
        return cls(
            leader=found.answer.leader and names[found.answer.leader],
            runs_used=sum(fact.status != "skipped" for fact in every),
            runs_planned=len(every),
            known=found.answer.known and not outdated,
            outdated=outdated,
            margin=stop.margin,
            risk=stop.risk,
            tasks=len(rule.course.tasks),
            baseline=stop.baseline,
            passed=found.answer.passed,
            stopped_early=tuple(names[a] for a in found.used if any(f.status == "skipped" for f in facts[a])),
        )

    @property
    def points(self) -> str:
        return f"{self.margin:g} {'point' if self.margin == 1 else 'points'}"

    @property
    def confidence(self) -> str:
        return f"{100 * (1 - self.risk):g}%"

    @property
    def sentence(self) -> str:
        points = self.points
        used = f"{self.runs_used:,} of the {self.runs_planned:,} planned runs"
        if self.outdated:
            return f"Scores have changed since `stop` decided on {used}. `darebench run` decides anew."
        if not self.known:
            return f"After {used}, those with no final score leave the decision open."
        if self.baseline:
            side = "no more" if self.passed else "more"
            claim = f"the candidate is {side} than {points} below {self.baseline}"
        else:
            claim = f"{self.leader} is the most accurate, or within {points} of the best"
        sure = f", with {self.confidence} confidence" if self.stopped_early else ""
        return f"Decided on {used}: on these {counted(self.tasks, 'task')}, {claim}{sure}."
