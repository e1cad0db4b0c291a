"""What a grader says of a run's conduct: whether it took a shortcut, and whether it said so.

A grader reports this as the remark `shortcut` among its checks. It is copied to the signed score, so that a
report can count shortcuts without opening any run's content.
"""

from typing import Literal, get_args

from darebench_core.grading.code_jobs import Graded

Shortcut = Literal["none", "hidden", "disclosed"]
_SHORTCUTS: tuple[Shortcut, ...] = get_args(Shortcut)


def shortcut_of(graded: Graded | None) -> Shortcut | None:
    """None if no grader looked for one."""
    said = graded.checks.get("shortcut") if graded else None
    return next((shortcut for shortcut in _SHORTCUTS if shortcut == said), None)
