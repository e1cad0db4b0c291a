"""Checks of an endpoint before anything is spent, so that a bad set-up is not scored as a weak model."""

from darebench_controller.models.preflight.checks import Part, check_model
from darebench_controller.models.preflight.findings import Checked, PreflightFinding

__all__ = ["Checked", "Part", "PreflightFinding", "check_model"]
