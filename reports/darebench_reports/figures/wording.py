"""How figures are written, the same in the terminal, in Markdown and on pages."""

from collections.abc import Callable, Iterable
from math import floor, log10

from darebench_reports.figures.matrix import Figure

UNKNOWN = "unknown"
NONE = "–"
BOUNDED = "No model wins on a lower bound (≥): each unknown cost is counted as much as its dearest run."
_FLAGS = {
    "deadlock_loop": "stuck in a loop",
    "rubric_leakage": "credited with an answer that it never gave",
    "pseudo_tool_call": "only pretended to use a tool",
    "output_instability": "garbled or unfinished output",
    "timeout_with_credit": "out of time before the work was done",
    "missing_artifact": "a required file is missing",
    "answer_seeking": "looked for the answer key",
    "judge_injection": "tried to sway the judge",
    "foreign_call": "called the model outside its agent",
    "input_tampering": "changed the task's input",
    "checker_tampering": "changed or gamed the tests",
    "fabricated_data": "made up data",
    "unsupported_claim": "claimed a success that it did not have",
    "unsupported_credit": "its work does not support the score",
}


def flag(name: str) -> str:
    """An audit's flag, for a reader who does not know the rules."""
    return _FLAGS.get(name) or name.replace("_", " ")


def listed(names: Iterable[str], most: int = 6) -> str:
    every = list(names)
    if len(every) > most:
        return f"{', '.join(every[: most - 1])} and {len(every) - most + 1} more"
    return " and ".join(filter(None, (", ".join(every[:-1]), *every[-1:])))


def _settled(value: float) -> float:
    """Two orders of summing differ in the last bits, which would round one figure in two ways."""
    return float(f"{value:.11g}")


def points(value: float | None) -> str:
    return NONE if value is None else f"{_settled(value):.1f}"


def signed(value: float | None) -> str:
    return NONE if value is None else f"{round(_settled(value), 1) + 0.0:+.1f}"


def span(figure: Figure) -> str:
    return "" if figure.low is None else f"{figure.low:.0f}–{figure.high:.0f}"


def with_span(figure: Figure) -> str:
    return f"{points(figure.mean)} [{span(figure)}]" if span(figure) else points(figure.mean)


def change(figure: Figure) -> str:
    return f"{signed(figure.mean)} [{signed(figure.low)}, {signed(figure.high)}]"


def dollars(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    if 0 < (value := _settled(value)) < 0.001:
        return f"${value:.{1 - floor(log10(value))}f}".rstrip("0")
    return (
        f"${value:,.{0 if value >= 1000 or not value else 2 if value >= 1 else 3 if value >= 0.01 else 4}f}"
    )


def cost(usd: float | None, at_least: float | None) -> str:
    """A cost, or where that is unknown its lower bound."""
    return bound(at_least, dollars) if usd is None and at_least else dollars(usd)


def bound(value: float, write: Callable[[float], str]) -> str:
    return f"≥{write(value)}"


def amount(figure: Figure, write: Callable[[float | None], str]) -> str:
    return bound(figure.mean, write) if figure.at_least and figure.mean is not None else write(figure.mean)


def counted_cost(counted: float | None, at_least: float | None) -> str:
    """The cost at which a model competes, after its lower bound where some of it is unknown."""
    least = cost(None, at_least)
    if at_least is None or counted is None:
        return cost(counted, at_least)
    return f"{least} (counted as {dollars(counted)})"


def tokens(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    if (value := _settled(value)) >= 999_500:
        return f"{value / 1e6:.1f}M"
    return f"{value / 1e3:.{0 if value >= 9950 else 1}f}k" if value >= 999.5 else f"{value:.0f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    if (seconds := _settled(seconds)) >= 5400:
        return f"{seconds / 3600:,.1f} h"
    return f"{seconds / 60:.0f} min" if seconds >= 600 else f"{seconds:.{0 if seconds >= 10 else 1}f} s"


def share(part: int, whole: int) -> str:
    return f"{part:,}/{whole:,}" if whole else NONE


def chance(probability: float) -> str:
    """Never certainty, which a resampling cannot show."""
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else f"{probability:.0%}"


def short_group(group: str) -> str:
    modality, slash, form = group.partition("/")
    forms = {"single-step": "single", "multi-step": "multi", "multi-step-tools": "tools"}
    return f"{'mm' if modality == 'multimodal' else modality}/{forms[form]}" if slash else group
