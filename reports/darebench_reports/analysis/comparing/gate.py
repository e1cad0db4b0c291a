"""Whether a comparison passes a gate for CI, and whether the data can tell."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from darebench_core.plurals import counted
from darebench_reports.analysis.comparing.comparison import Comparison, Contrast
from darebench_reports.data.task_means import OVERALL, TOTALS
from darebench_reports.stats.intervals import ALPHA

GateResult = Literal["pass", "fail", "cannot tell"]


@dataclass(frozen=True)
class GateCheck:
    candidate: str
    name: str
    result: GateResult
    finding: str
    doubt: str | None = None  # why the data cannot tell, also where the check goes by the figure as measured


def result_of(checks: Sequence[GateCheck]) -> GateResult:
    results = {check.result for check in checks}
    return "fail" if "fail" in results else "cannot tell" if "cannot tell" in results else "pass"


@dataclass(frozen=True)
class Gate:
    fail_below: float | None = None  # percent
    max_regression: float | None = None  # points
    strict: bool = False  # go by the interval, and not by the figure as measured

    @property
    def is_set(self) -> bool:
        return self.fail_below is not None or self.max_regression is not None

    def failures(self, found: Comparison) -> list[str]:
        return [check.finding for check in self.checks(found) if check.result == "fail"]

    def checks(self, found: Comparison) -> Iterator[GateCheck]:
        if not self.is_set:
            return
        missing = f"has no score for {counted(found.missing_runs, 'run')}, so it cannot be judged"
        finding = f"{found.b} {missing if found.missing_runs else 'has a score for every run that was due'}"
        yield GateCheck(found.b, "scores", "fail" if found.missing_runs else "pass", finding)
        if self.fail_below is not None:
            yield self._accuracy(found, self.fail_below)
        if (limit := self.max_regression) is None:
            return
        for group, contrast in found.groups.items():
            if group == OVERALL:
                yield self._regression(found, contrast, limit)
            elif group not in TOTALS:
                # A small cell falls by chance all the time, so it fails only when chance is ruled out.
                fails = _fall(contrast) > limit and contrast.p_value < ALPHA
                finding = _fall_in_words(found, group, limit) + (
                    ", which chance could explain" if _fall(contrast) > limit and not fails else ""
                )
                yield GateCheck(found.b, f"regression in {group}", "fail" if fails else "pass", finding)

    def _accuracy(self, found: Comparison, least: float) -> GateCheck:
        mean, low, high = (
            each or 0 for each in (found.b_accuracy.mean, found.b_accuracy.low, found.b_accuracy.high)
        )
        fails = round(mean, 9) < least
        finding = f"{found.b} scores {mean:.2f}, {'below' if fails else 'not below'} {least:g}"
        doubt = f"{found.b} may score anything from {low:.1f} to {high:.1f}" if low < least <= high else None
        return self._check(found, "accuracy", finding, doubt, fails=fails)

    def _regression(self, found: Comparison, contrast: Contrast, limit: float) -> GateCheck:
        decided = found.decision
        if decided and decided.known and decided.stopped_early and decided.margin == limit:
            result: GateResult = "pass" if decided.passed else "fail"
            return GateCheck(found.b, "regression", result, decided.sentence.removesuffix("."))
        pending = contrast.a_if_upheld - contrast.a
        low, high = (contrast.difference.low or 0) - pending, (contrast.difference.high or 0) - pending
        doubt = f"{found.b} may be anything from {low:+.1f} to {high:+.1f} points against {found.a}"
        finding, fails = _fall_in_words(found, OVERALL, limit), _fall(contrast) > limit
        return self._check(found, "regression", finding, doubt if low < -limit <= high else None, fails=fails)

    def _check(
        self, found: Comparison, name: str, finding: str, doubt: str | None, *, fails: bool
    ) -> GateCheck:
        """Where runs were skipped, a figure as measured is only that of a sample."""
        is_open = doubt and (self.strict or found.skipped_runs)
        return GateCheck(
            found.b, name, "cannot tell" if is_open else "fail" if fails else "pass", finding, doubt
        )


def _fall(contrast: Contrast) -> float:
    """Flags on the baseline must not lower the bar."""
    return round(contrast.a_if_upheld - contrast.b, 9)


def _fall_in_words(found: Comparison, group: str, limit: float) -> str:
    fall = _fall(found.groups[group])
    side, within = "below" if fall > 0 else "above", "over" if fall > limit else "within the limit of"
    return f"{found.b} is {abs(fall):.2f} points {side} {found.a} ({group}), {within} {limit:g}"
