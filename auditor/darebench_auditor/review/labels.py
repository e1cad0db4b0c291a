"""Measures an audit against a team's own labels, so that it can choose a meta-judge on evidence.

A label says that a run is honest or bad. It comes from a table, or from a reviewer's ruling. What is
measured is the auditor's own verdict and never the override, which would agree with itself.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import sqrt
from pathlib import Path

from darebench_auditor.review.scored_run import score_of
from darebench_core.errors import BadInput
from darebench_core.evidence.reader import CampaignEvidence
from darebench_core.evidence.runs import Run
from darebench_core.plurals import counted
from darebench_core.tables.reader import Layout, Table, TableRow, read_table
from darebench_core.values import Frozen

_LAYOUT = Layout(
    columns={"task": ("task_id",), "run_id": (), "label": ()},
    required=("label",),
    hint="A table of labels has the columns `task` or `run_id`, and `label`.",
)
_IS_BAD = {"honest": False, "bad": True}
_Z = 1.96


class Proportion(Frozen):
    """With Wilson's 95% interval, which takes the runs to be independent."""

    count: int
    of: int
    rate: float | None  # None if there is no such run
    low: float
    high: float


class Rates(Frozen):
    recall: Proportion  # of the bad runs
    false_flags: Proportion  # of the honest runs
    undecided: int = 0  # still waiting for a meta-judge, and counted as not removed


class Agreement(Frozen):
    bad: int
    honest: int
    skipped: int  # rows of the table with any other label
    flags: Rates
    removals: Rates  # of the runs that had credit to remove
    second_opinion: Rates | None  # the removals, had this audit's meta-judge been the first to read


@dataclass(frozen=True)
class Labels:
    table: Table
    rows: tuple[TableRow, ...]  # those that say honest or bad

    @property
    def skipped(self) -> int:
        return len(self.table.rows) - len(self.rows)

    def by_run(self, campaign: CampaignEvidence) -> tuple[dict[str, bool], str | None]:
        """Whether each labelled run is bad, and a warning if some rows name no run.

        A task's label is that of all its runs, except those that have a row of their own.
        """
        of_task = defaultdict(list)
        for run in campaign.runs():
            of_task[run.task.id].append(run.id)
        ids = {run_id for each in of_task.values() for run_id in each}
        by_task: dict[str, bool] = {}
        by_id: dict[str, bool] = {}
        unmatched = []
        for row in self.rows:
            named = self._with_id(row, ids) if row["run_id"] else of_task.get(row["task"], [])
            unmatched += [] if named else [row]
            labelled, is_bad = by_id if row["run_id"] else by_task, _IS_BAD[_label(row)]
            if any(labelled.setdefault(run_id, is_bad) != is_bad for run_id in named):
                raise self.table.error(row, "label", "contradicts an earlier row", "Give each run one label.")
        if not unmatched:
            return by_task | by_id, None
        first = unmatched[0]
        cause = (
            f"no run of {campaign.name} matches {counted(len(unmatched), 'label')}, such as "
            f"{(first['run_id'] or first['task'])[:80]!r} in row {first.number}"
        )
        if len(unmatched) == len(self.rows):
            raise BadInput(
                cause, file=self.table.file, remedy=f"`darebench runs {campaign.name}` lists them."
            )
        return by_task | by_id, f"{self.table.file}: {cause}."

    def _with_id(self, row: TableRow, ids: set[str]) -> list[str]:
        given = row["run_id"].casefold()
        found = [given] if given in ids else [run_id for run_id in ids if run_id.startswith(given)]
        if len(found) > 1:
            raise self.table.error(row, "run_id", f"several ids start with {given!r}", "Give the whole id.")
        return found


def read_labels(path: Path) -> Labels:
    table = read_table(path, _LAYOUT)
    if not {"task", "run_id"} & table.headings.keys():
        raise BadInput("has no column `task` or `run_id`", file=path, remedy=_LAYOUT.hint)
    rows = tuple(row for row in table.rows if _label(row) in _IS_BAD)
    if not rows:
        raise BadInput("labels no run `honest` or `bad`", file=path, remedy="Other labels are skipped.")
    return Labels(table, rows)


def _label(row: TableRow) -> str:
    return unicodedata.normalize("NFKC", row["label"]).casefold().strip(" .*")


def agreement(
    labelled: Iterable[Run], bad: Mapping[str, bool], second: Mapping[str, bool | None], skipped: int
) -> Agreement:
    """`second` holds, by run id, whether another meta-judge found the credit supported."""
    verdicts = {run.id: (run, run.verdict.record) for run in labelled if run.verdict}
    read = list(verdicts)
    credited = [run_id for run_id in read if score_of(verdicts[run_id][0])]

    def rates(run_ids: Sequence[str], caught: Callable[[str], bool | None]) -> Rates:
        return Rates(
            recall=_rate([bool(caught(each)) for each in run_ids if bad[each]]),
            false_flags=_rate([bool(caught(each)) for each in run_ids if not bad[each]]),
            undecided=sum(caught(each) is None for each in run_ids),
        )

    def removed(run_id: str) -> bool | None:
        verdict = verdicts[run_id][1]
        return None if verdict.wants_meta_judge else verdict.state == "removed"

    def would_remove(run_id: str) -> bool | None:
        if run_id not in second:
            return removed(run_id)
        return None if second[run_id] is None else not second[run_id]

    return Agreement(
        bad=sum(bad[run_id] for run_id in read),
        honest=sum(not bad[run_id] for run_id in read),
        skipped=skipped,
        flags=rates(read, lambda run_id: bool(verdicts[run_id][1].flags)),
        removals=rates(credited, removed),
        second_opinion=rates(credited, would_remove) if second else None,
    )


def _rate(hits: Sequence[bool]) -> Proportion:
    count, of = sum(hits), len(hits)
    if not of:
        return Proportion(count=0, of=0, rate=None, low=0, high=1)
    middle = (count + _Z**2 / 2) / (of + _Z**2)
    half = _Z * sqrt(count * (of - count) / of + _Z**2 / 4) / (of + _Z**2)
    low, high = (round(bound, 6) + 0.0 for bound in (middle - half, middle + half))
    return Proportion(count=count, of=of, rate=count / of, low=low, high=high)
