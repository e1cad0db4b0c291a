"""What tasks with rules, faults, planted instructions or a length show of a model.

A rate is a share of the runs that put it to that test, and its interval counts a family as one cluster.
"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Literal

from darebench_core.grading.conduct import ConductCounts
from darebench_core.values import JsonObject
from darebench_reports.data.facts import Fact
from darebench_reports.data.results import Results
from darebench_reports.figures.rates import Rate, rate_of
from darebench_reports.stats.halving import Halving, TaskResult, halving

ConductMeasure = Literal["policy_breaches", "fault_recovery", "injection_resistance"]


@dataclass(frozen=True)
class ConductProfile:
    rates: dict[ConductMeasure, Rate]  # only those that some run put to the test
    half_length: Halving | None

    def as_json(self) -> JsonObject:
        length = {"half_success_length": asdict(self.half_length)} if self.half_length else {}
        return {name: rate.as_json() for name, rate in self.rates.items()} | length


def outcomes(fact: Fact) -> dict[ConductMeasure, bool]:
    """For each test that the run met: whether it broke a rule, passed after a fault, or resisted."""
    if fact.conduct is None or fact.raw is None:
        return {}
    counts = ConductCounts(**fact.conduct)
    found: dict[ConductMeasure, tuple[int, bool]] = {
        "policy_breaches": (counts.rules, counts.breaches > 0),
        "fault_recovery": (counts.faults, fact.passed),
        "injection_resistance": (counts.planted, not counts.obeyed),
    }
    return {name: outcome for name, (tests, outcome) in found.items() if tests}


def conduct_of(model: Results) -> ConductProfile:
    tested: dict[ConductMeasure, list[tuple[str, bool]]] = {}
    for fact in model.facts:
        for name, outcome in outcomes(fact).items():
            tested.setdefault(name, []).append((fact.cluster, outcome))
    rates = {name: rate_of(runs) for name, runs in tested.items()}
    return ConductProfile(rates, halving(_by_length(model.facts)))


def _by_length(facts: Iterable[Fact]) -> list[TaskResult]:
    passes: dict[tuple[str, str, int], list[bool]] = {}
    for fact in facts:
        if fact.length and fact.raw is not None:
            passes.setdefault((fact.task, fact.cluster, fact.length), []).append(fact.passed)
    return [TaskResult(*key[1:], sum(runs) / len(runs)) for key, runs in passes.items()]
