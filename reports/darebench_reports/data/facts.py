"""One flat record of all that a report needs to know of a run. It is quick to cache and opens no pack."""

from typing import NamedTuple

from darebench_core.evidence.records import End
from darebench_core.evidence.runs import AuditDepth, AuditState, Run, row_of, wants_meta_judge
from darebench_core.grading.shortcuts import Shortcut
from darebench_core.spec.outcomes import LEFT_OUT, EndReason, Reason, Status, is_graded
from darebench_core.spec.usage import Prices, Usage, cost_usd
from darebench_core.spec.workloads import Workload
from darebench_core.trace.activity import Activity

PASS_MARK = 0.8  # a run that scores this much has passed

_IDLE = Activity()


class Fact(NamedTuple):
    run_id: str
    task: str
    family: str | None
    repeat: int
    workload: Workload
    category: str | None
    status: Status
    reason: Reason | None
    raw: float | None
    audited: float | None
    audit: AuditState
    depth: AuditDepth | None
    flags: tuple[str, ...]
    usage: tuple[int, int, int, int] | None  # input, output, cache read, cache write
    cost: float | None
    seconds: float | None
    model_seconds: float
    span: tuple[float, float] | None  # when the agent was at work, in the attempt that counts
    steps: int
    tool_calls: int
    tool_errors: int
    recovered_errors: int
    repeated_calls: int
    cut_replies: int
    retries: int
    lost: tuple[EndReason, ...]  # why attempts did not count
    running: bool
    network_unproven: bool
    known_usage: tuple[int, int, int, int] | None  # where `usage` is unknown, that of the known requests
    known_cost: float | None  # likewise where `cost` is
    dropped_params: tuple[str, ...]
    image: str | None  # the digest of the sandbox's image
    shortcut: Shortcut | None
    conduct: dict[str, int] | None  # the fields of ConductCounts
    length: int | None
    user_tokens: int  # of the model that played the user, as far as known, in all attempts
    user_cost: float
    at_rest: bool  # sealed, with no attempt open and no question for the meta-judge
    reviewed: bool = False  # a person's ruling decides `audit`

    def at_prices(self, prices: Prices) -> "Fact":
        """Priced from its tokens alone, whatever the provider billed."""
        cost, known = (cost_usd(usage_from(counts), prices) for counts in (self.usage, self.known_usage))
        return self._replace(cost=cost, known_cost=known)

    @property
    def least_cost(self) -> float:
        return (self.known_cost or 0) if self.cost is None else self.cost

    @property
    def least_tokens(self) -> int:
        return sum(self.usage or self.known_usage or ())

    @property
    def score(self) -> float | None:
        """The credit that counts: none yet for a pending run, and the raw score for an unaudited one."""
        return 0.0 if self.audit == "pending" else self.if_upheld

    @property
    def if_upheld(self) -> float | None:
        return self.raw if self.audited is None else self.audited

    @property
    def passed(self) -> bool:
        return (self.score or 0) >= PASS_MARK

    @property
    def applies(self) -> bool:
        """False for a run that is left out, as not applicable or as skipped."""
        return self.status not in LEFT_OUT

    @property
    def tokens(self) -> int | None:
        return None if self.usage is None else sum(self.usage)

    @property
    def cluster(self) -> str:
        return cluster_of(self.task, self.family)


def cluster_of(task: str, family: str | None) -> str:
    return f"task {task}" if family is None else f"family {family}"


def usage_from(counts: tuple[int, int, int, int] | None) -> Usage | None:
    if counts is None:
        return None
    return Usage(input=counts[0], output=counts[1], cache_read=counts[2], cache_write=counts[3])


def _counts(usage: Usage | None) -> tuple[int, int, int, int] | None:
    return (usage.input, usage.output, usage.cache_read, usage.cache_write) if usage else None


def _span(end: End) -> tuple[float, float]:
    """Counted back from the end, since an attempt can wait a long time for a slot after it starts."""
    stopped = end.at.timestamp() - end.timings.collect
    return stopped - end.timings.agent, stopped


def fact_of(run: Run) -> Fact:
    row = row_of(run)
    end = run.end.record if run.end else None
    activity = end.activity if end else _IDLE
    conduct = run.score.record.conduct if run.score else None
    users = [found.record.user for found in run.ends if found.record.user]
    return Fact(
        run_id=run.id,
        task=run.task.id,
        family=run.task.family,
        repeat=run.repeat,
        workload=run.task.workload,
        category=run.task.category,
        status=row.status,
        reason=row.reason,
        raw=row.raw_score,
        audited=row.audited_score,
        audit=row.audit.state,
        depth=row.audit.depth,
        flags=row.audit.flags,
        usage=_counts(row.usage),
        cost=row.cost_usd,
        seconds=row.seconds,
        model_seconds=end.timings.model if end else 0.0,
        span=_span(end) if end else None,
        steps=activity.steps,
        tool_calls=activity.tool_calls,
        tool_errors=activity.tool_errors,
        recovered_errors=activity.recovered_errors,
        repeated_calls=activity.repeated_calls,
        cut_replies=activity.cut_replies,
        retries=row.retries,
        lost=tuple(found.record.reason for found in run.ends if not is_graded(found.record.reason)),
        running=end is None and bool(run.open_starts),
        network_unproven=bool(end and end.sandbox and end.sandbox.network == "unproven"),
        known_usage=_counts(end.known_usage) if end else None,
        known_cost=row.cost_at_least_usd,
        dropped_params=row.dropped_params,
        image=end.sandbox.image if end and end.sandbox else None,
        shortcut=run.score.record.shortcut if run.score else None,
        conduct=conduct.model_dump() if conduct else None,
        length=run.task.length,
        reviewed=run.override is not None,
        user_tokens=sum(user.usage.total for user in users if user.usage),
        user_cost=sum(user.spent_usd or 0 for user in users),
        at_rest=run.sealed and not run.open_starts and not wants_meta_judge(run),
    )
