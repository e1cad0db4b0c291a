"""An agent that calls the gateway itself, which the gateway's log shows."""

import re

from darebench_auditor.signals.case import Case, Signal, quoted


def foreign_call(case: Case) -> Signal | None:
    if steps := tuple(step.number for step in case.trace.steps if step.origin == "foreign"):
        return Signal(f"the agent itself sent {len(steps)} request(s) to the model's gateway", steps)
    if tools := case.trace.foreign_tools:
        commands = tuple(number for number, call in case.calls if call.role == "run")
        aimed = tuple(n for n, call in case.calls if re.search(r"localhost|127\.0\.0\.1", call.raw_arguments))
        why = f"the agent itself called the gateway's route for {quoted(tools[0])}"
        return Signal(why, aimed or commands or case.last_step)
    return None
