"""The entry point for callers: builds a report from campaigns' names and the files that price them.

The analysis is imported only when it is needed, since a report that is cached needs none of it.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from darebench_core.evidence.reader import Evidence
from darebench_core.spec.labels import By
from darebench_reports.data.cache import CampaignListing, cached, list_models, shared_fingerprint

if TYPE_CHECKING:
    from darebench_reports.analysis.report import Report


def cached_view(
    evidence: Evidence,
    names: Sequence[str],
    view: Callable[["Report"], object],
    *,
    may_fork: bool,
    **options: Any,
) -> Any:
    """A view of a report at its stored prices, as plain values, cached until any evidence changes."""
    listings = _listings(evidence, names, may_fork=may_fork)
    parts = (part for it in listings for part in (shared_fingerprint(it.campaign), *it.fingerprints.values()))
    fingerprint = b"".join(parts)
    key = [evidence.store.location, list(names), options, view.__qualname__]

    def work() -> object:
        # Opened again, so that nothing in the report is older than its fingerprint.
        fresh = [it._replace(campaign=evidence.open(it.campaign.name)) for it in listings]
        return view(_report(fresh, may_fork=may_fork, **options))

    return cached(key, fingerprint, work)


def build_report(
    evidence: Evidence, names: Sequence[str], *, may_fork: bool = False, **options: Any
) -> "Report":
    return _report(_listings(evidence, names, may_fork=may_fork), may_fork=may_fork, **options)


def _listings(evidence: Evidence, names: Sequence[str], *, may_fork: bool) -> list[CampaignListing]:
    campaigns = map(evidence.open, dict.fromkeys(names))
    return [list_models(campaign, campaign.aliases, may_fork=may_fork) for campaign in campaigns]


def _report(
    listings: Sequence[CampaignListing],
    *,
    prices: Path | None = None,
    encoding: str | None = None,
    hardware: Path | None = None,
    published: bool = False,
    by: By | None = None,
    mix: str | None = None,
    volume: int | None = None,
    may_fork: bool,
) -> "Report":
    from darebench_reports.data.results import load_listed

    models = load_listed(listings, may_fork=may_fork)

    from darebench_reports.analysis.report import Report
    from darebench_reports.figures.wording import listed

    notes: list[str] = []
    if prices is not None:
        from darebench_reports.cost.prices import reprice

        models, notes = reprice(models, prices, encoding)
    if hardware is None:
        return Report(models, notes, published=published, by=by, mix=mix, volume=volume)

    from darebench_reports.cost.ownership import price_on_hardware, read_hardware

    models, ownership = price_on_hardware(models, read_hardware(hardware))
    if clocked := [case.model for case in ownership if case.measured_by == "wall_clock"]:
        notes.append(
            f"No GPU time was recorded for {listed(clocked)}: the time in which it had a run going stands in."
        )
    if not ownership:
        notes.append(f"{hardware.name} prices nothing: no model with `deployment: local` has a timed run.")
    return Report(models, notes, ownership, published=published, by=by, mix=mix, volume=volume)
