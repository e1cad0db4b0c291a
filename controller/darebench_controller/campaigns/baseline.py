"""The stored scores that `stop.baseline` names."""

from collections import defaultdict
from statistics import fmean

from darebench_core.errors import BadInput, NotFound, located
from darebench_core.evidence.derived.decisions import bounds_of
from darebench_core.evidence.reader import Evidence
from darebench_core.evidence.runs import row_of
from darebench_core.files.documents import did_you_mean
from darebench_core.spec.campaign import Campaign


def read_baseline(evidence: Evidence, campaign: Campaign) -> dict[str, float] | None:
    """Its mean on each task, with the credit that is pending: flags on a baseline must not lower the bar."""
    if campaign.stop is None or campaign.stop.baseline is None:
        return None
    name, _, alias = campaign.stop.baseline.partition("/")
    scores = defaultdict(list)
    with located(field="stop.baseline"):
        if name == campaign.name:
            raise BadInput("is in this very campaign", remedy="Give the candidate's campaign a new name.")
        stored = evidence.open(name)
        if stored.registration is not None:
            raise BadInput(
                f"{name} is a trial, whose scores are not copied elsewhere", remedy="Name another."
            )
        if alias not in stored.aliases:
            raise NotFound(f"{name} has no model {alias!r}", remedy=did_you_mean(alias, stored.aliases))
        for row in map(row_of, stored.runs(alias)):
            if row.status == "skipped":
                remedy = f"Run {name} again without `stop:`, which makes the runs that it skipped."
                raise BadInput(f"{name}/{alias} stopped early, and a baseline needs every run", remedy=remedy)
            if row.raw_score is not None:
                scores[row.task].append(bounds_of(row.raw_score, row.audited_score)[1])
    return {task: fmean(values) for task, values in scores.items()}
